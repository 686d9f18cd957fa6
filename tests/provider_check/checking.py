"""Running the check, and reading what it said."""

import contextlib
import io
import os
import sys
from unittest import mock

from django.core.management import CommandError, call_command

from config.provider_check.assumptions import Assumption, Verdict
from payments.models import Event
from tests.payments.books.reading import assert_true_books, succeeds, yesterday


class Screen(io.StringIO):
    """`react(line)` is called as each line is printed, and what it returns is typed."""

    def __init__(self, react, keyboard):
        super().__init__()
        self.react, self.keyboard = react, keyboard

    def write(self, text):
        if self.react and (answer := self.react(text)) is not None:
            os.write(self.keyboard, f"{answer}\n".encode())
        return super().write(text)


class Result:
    def __init__(self, status, output):
        self.status, self.output = status, output
        self.lines = {}
        for line in output.splitlines():
            claim, _, evidence = line[14:].partition(": ")
            if line[:14].strip() in set(Verdict):
                self.lines[Assumption(claim)] = (line[:14].strip(), evidence)

    def those(self, verdict):
        return {claim for claim, (said, _) in self.lines.items() if said == verdict}

    def says(self, claim, verdict, words=""):
        assert self.lines[claim][0] == verdict, self.output
        assert words in self.lines[claim][1], self.output


def check(*arguments, status=0, react=None):
    """Standard input is a pipe, which is at its end unless somebody reacts."""
    reading, writing = os.pipe()
    screen, exit_status = Screen(react, writing), 0
    with contextlib.ExitStack() as stack:
        stack.enter_context(mock.patch.object(sys, "stdin", stack.enter_context(open(reading))))
        stack.callback(os.close, writing) if react else os.close(writing)
        try:
            call_command("check_provider", *map(str, arguments), stdout=screen)
            output = screen.getvalue()
        except CommandError as error:
            exit_status, output = error.returncode, f"{screen.getvalue()}{error}"
    assert exit_status == status, output
    return Result(exit_status, output)


def at(words, act):
    """A reaction that acts once, at the first line with these words, and types nothing."""
    waiting = [act]

    def react(line):
        if words in line and waiting:
            waiting.pop()()

    return react


def payable_links(shop):
    return [link for link in shop.sandbox.links() if link["status"] == "open"]


def assert_clean(shop, account):
    succeeds("reconcile", "--provider", account, "--from", yesterday())
    assert_true_books(shop.sandbox)
    assert shop.cases() == []
    assert not Event.objects.filter(merchant=shop.merchant).exists()
