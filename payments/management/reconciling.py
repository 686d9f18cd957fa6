"""What a command prints while it reconciles."""

import time

from django.core.management.base import OutputWrapper

from payments.services.sync import Comparison


class Report:
    def __init__(self, output: OutputWrapper, progress_seconds: float) -> None:
        self._output, self._progress_seconds = output, progress_seconds
        self._next_progress = time.monotonic() + progress_seconds

    def progress(self, comparison: Comparison) -> None:
        if time.monotonic() >= self._next_progress:
            self._next_progress = time.monotonic() + self._progress_seconds
            self.say(f"{comparison.provider} {comparison.kind}: {comparison.listed} so far...")

    def verdict(self, comparison: Comparison) -> None:
        verdict = "agrees"
        if comparison.not_checked:
            verdict = f"not checked: {comparison.not_checked}"
        elif comparison.differences:
            verdict = "differs"
        counts = f"{comparison.listed} listed, {comparison.applied} resolved"
        self.say(f"{comparison.provider} {comparison.kind}: {counts}, {verdict}")

    def say(self, line: str) -> None:
        self._output.write(line)
        self._output.flush()
