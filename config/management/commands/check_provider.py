import secrets
from argparse import ArgumentTypeError
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError, CommandParser

from config.provider_check import choices
from config.provider_check.assumptions import Report, Verdict
from config.provider_check.plan import LEAST_AMOUNT, Plan, make_plan
from config.provider_check.run import Run
from config.provider_check.saving import saving
from config.provider_check.service import require_service
from config.provider_check.steps import check
from config.provider_check.terminal import Stop, Terminal
from config.provider_check.witnesses import FakeCustomer, Person, is_fake
from payments.providers.interface import Provider
from payments.providers.registry import enabled_providers
from payments.services.actions.repeats import check_merchant
from payments.services.base import clock

WAIT_SECONDS, PAY_WAIT_SECONDS, FAKE_WAIT_SECONDS = 120, 900, 10
MOST_SECONDS, MOST_AMOUNT = 86_400, 1_000_000
FALSE, UNFINISHED = 1, 2


class Command(BaseCommand):
    help = (
        "Try what PayOnce assumes of a provider on your own account, with small amounts.\n"
        "It runs beside the service. It exits with 1 if an assumption is false, and otherwise "
        "with 2 if it could not finish."
    )

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("account", metavar="ACCOUNT", help="such as stripe or wave_ci")
        add("--live", action="store_true", help="allow a live key, which moves real money")
        add("--currency", default="", metavar="CODE")
        add(
            "--amount",
            type=_amount,
            default=LEAST_AMOUNT,
            help="the least to refund and to pay out, in minor units (default: %(default)s)",
        )
        payout = parser.add_mutually_exclusive_group()
        payout.add_argument(
            "--destination",
            action="append",
            default=[],
            metavar="FIELD=VALUE",
            help="where the payout goes: once for each field, or as the API's JSON object",
        )
        payout.add_argument("--no-payout", action="store_true", help="make no payout")
        add("--name", default="PayOnce check", help="of the destination's holder")
        add("--email", default="", help="the payer's")
        add(
            "--wait",
            type=_seconds,
            metavar="SECONDS",
            help=f"for each webhook, list and transfer (default: at least {WAIT_SECONDS})",
        )
        add(
            "--pay-wait",
            type=_seconds,
            metavar="SECONDS",
            help=f"for you to answer or to pay (default: {PAY_WAIT_SECONDS})",
        )
        add("--save", type=Path, metavar="FILE", help="write the exchanges, less what is private")

    def handle(self, *args: Any, **options: Any) -> None:
        terminal = Terminal(self._say, options["pay_wait"] or PAY_WAIT_SECONDS)
        run, stop = None, ""
        try:
            with terminal.catching_interruptions():
                run = _prepare(terminal, options)
                with saving(run, options["save"]) if options["save"] else nullcontext():
                    check(run)
        except Stop as error:
            stop = str(error)
        if run and (refuted := run.report.those(Verdict.FALSE)):
            raise CommandError(f"False: {'; '.join(refuted)}. {stop}".strip(), returncode=FALSE)
        if stop or run is None:
            raise CommandError(stop, returncode=UNFINISHED)
        held, untested = map(run.report.those, (Verdict.HOLDS, Verdict.NOT_TESTABLE))
        self._say(f"{len(held)} assumptions hold, and {len(untested)} could not be tested.")

    def _say(self, line: str) -> None:
        self.stdout.write(line)
        self.stdout.flush()


def _prepare(terminal: Terminal, options: dict[str, Any]) -> Run:
    """Everything that can be refused or asked before the provider is called."""
    provider = _account(options["account"])
    if provider.live and not options["live"]:
        raise Stop(f"The key of {provider.name} is live, so real money would move. Add --live.")
    if not (0 < len(payee := options["name"].strip()) <= 100 and payee.isprintable()):
        raise Stop("--name takes 1 to 100 printable characters.")
    fake = is_fake(provider)
    asked = None if fake else terminal
    require_service(terminal, may_ask=not fake)
    plan = _plan(provider, options, asked)
    email = choices.choose_email(provider, options["email"], asked)
    terminal.say(f"Checking {provider.name}. {plan.describe()}")
    if provider.live:
        choices.confirm_the_most(plan, terminal)
    elif asked and not asked.confirm("This is a test key. You will be asked to pay. Go on?"):
        raise Stop("Nothing was checked.")
    # Recovery counts on a list being whole after this long, so a list is given no less.
    wait = FAKE_WAIT_SECONDS if fake else max(WAIT_SECONDS, settings.PAYONCE_LIST_LAG_SECONDS)
    now = clock.now()
    return Run(
        provider=provider,
        plan=plan,
        merchant=check_merchant(),
        reference=f"check-{now:%Y%m%d-%H%M%S}-{secrets.token_hex(3)}",
        began_at=now,
        email=email,
        payee=payee,
        wait_seconds=options["wait"] or wait,
        pay_wait_seconds=options["pay_wait"] or (FAKE_WAIT_SECONDS if fake else PAY_WAIT_SECONDS),
        terminal=terminal,
        witness=FakeCustomer(provider, plan) if fake else Person(terminal, plan),
        report=Report(provider.rules, terminal.say),
    )


def _account(name: str) -> Provider:
    accounts = enabled_providers()
    if provider := accounts.get(name.strip().lower()):
        return provider
    raise Stop(f"{name!r} is no account with a key. Those are: {', '.join(accounts) or 'none'}.")


def _plan(provider: Provider, options: dict[str, Any], asked: Terminal | None) -> Plan:
    currency = choices.choose_currency(provider, options["currency"], asked)
    destination = {}
    if not options["no_payout"]:
        destination = choices.choose_destination(provider, currency, options["destination"], asked)
    return make_plan(provider.rules, currency, destination, options["amount"])


def _seconds(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) <= MOST_SECONDS:
            return float(text)
    raise ArgumentTypeError(f"give a number of seconds above 0, and up to {MOST_SECONDS}")


def _amount(text: str) -> int:
    with suppress(ValueError):
        if 0 < int(text) <= MOST_AMOUNT:
            return int(text)
    raise ArgumentTypeError(f"give a whole number of minor units, from 1 to {MOST_AMOUNT}")
