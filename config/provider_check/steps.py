"""The order of a check. A unit is confirmed before more money moves in it."""

from config.provider_check import leftovers, links, transfers
from config.provider_check.assumptions import Assumption, false, holds, not_testable
from config.provider_check.balances import fetch_balance
from config.provider_check.lists import check_dispute_list
from config.provider_check.run import Run
from config.provider_check.terminal import Stop
from payments.models import Seller
from payments.providers.http import Unauthorized
from payments.providers.interface import Unavailable
from payments.services.actions.sellers import create_seller
from payments.services.base.errors import Invalid, Refusal
from payments.services.base.installation import connect


def check(run: Run) -> None:
    """Gives every assumption its line, however it ends. Raises `Stop` if it could not finish."""
    try:
        _take_steps(run)
    except (Invalid, Refusal, Unavailable) as error:
        raise Stop(f"The check cannot go on: {error}") from None
    finally:
        leftovers.tidy(run)
        run.report.finish()
        for line in leftovers.what_is_left(run):
            run.terminal.say(line)


def _take_steps(run: Run) -> None:
    _check_access(run)
    leftovers.tidy(run)
    seller = _make_seller(run)
    payment = links.check_payment(run, seller)
    links.check_closing(run)
    # First, because a refund that is paid twice would be taken from the seller's share too.
    transfers.check_payout(run, seller)
    if run.plan.needs_second_payment:
        payment = links.take_payment_to_refund(run)
    transfers.check_refund(run, payment)
    check_dispute_list(run)


def _check_access(run: Run) -> None:
    try:
        connect(run.provider.name).check_credentials()
    except Unauthorized as error:
        run.require(Assumption.KEY, false(str(error)))
    run.report.add(Assumption.KEY, holds(f"it is a {'live' if run.provider.live else 'test'} key"))
    try:
        available = run.plan.in_words(fetch_balance(run).available)
        run.report.add(Assumption.BALANCE, holds(f"{available} is available"))
    except Unavailable as error:
        run.report.add(Assumption.BALANCE, not_testable(str(error)))


def _make_seller(run: Run) -> Seller | None:
    """A new one each time, so that no earlier check bears on its balance."""
    if not run.plan.destination:
        return None
    return create_seller(
        run.merchant,
        reference=run.reference,
        name=run.payee,
        provider=run.provider.name,
        destination=run.plan.destination,
    )[0]
