"""Sending a stored request again, and counting what it made."""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from config.provider_check.assumptions import Finding, false, holds, not_testable
from config.provider_check.balances import change_since, costs_of, is_about, is_quiet, read_balance
from config.provider_check.lists import listed, searched
from config.provider_check.run import Run
from payments.models import Attempt, Operation, Payout, Refund
from payments.providers.facts import LinkFact, PayoutFact, RecipientFact, RefundFact
from payments.providers.interface import Unavailable
from payments.providers.outcomes import Accepted, Outcome, Refused
from payments.providers.recording import Exchange, listening
from payments.providers.requests import CreateRecipient
from payments.services.actions.api_keys import COMMAND_LINE
from payments.services.actions.repeats import book_second_transfer, repeat_send
from payments.services.base.errors import Refusal
from payments.services.intents import operations
from payments.services.sync import fetch_transfer, observe
from payments.states import TransferStatus


class Repeat(NamedTuple):
    outcome: Outcome | None
    # Why nothing can be learnt from it. A repeat that the provider never judged proves nothing.
    doubt: str

    @property
    def fact(self) -> object:
        return self.outcome.fact if isinstance(self.outcome, Accepted) else None


def _repeat(run: Run, operation: Operation) -> Repeat:
    run.terminal.stop_if_interrupted()
    exchanges: list[Exchange] = []
    try:
        with listening(exchanges.append):
            outcome = repeat_send(operation, by=COMMAND_LINE)
    except (Refusal, Unavailable) as error:
        return Repeat(None, str(error))
    if isinstance(outcome, Accepted | Refused):
        return Repeat(outcome, "")
    # An adapter takes "duplicate" for an unknown outcome, as it does a timeout.
    was_judged = any(each.method != "GET" and each.status in (400, 409, 422) for each in exchanges)
    return Repeat(outcome, "" if was_judged else f"the repeat got no answer ({outcome.reason})")


def repeat_start(run: Run, attempt: Attempt) -> Finding:
    repeat = _repeat(run, Operation.objects.get(id=attempt.marker))
    if repeat.doubt:
        return not_testable(repeat.doubt)
    if not isinstance(repeat.fact, LinkFact):
        return holds("the repeat was turned down")
    if (repeat.fact.id, repeat.fact.url) == (attempt.provider_id, attempt.url):
        return holds("the repeat gave back the same link")
    return false("the repeat made a second link, which nobody was given")


def repeat_close(run: Run, closing: Operation) -> Finding:
    repeat = _repeat(run, closing)
    if repeat.doubt:
        return not_testable(repeat.doubt)
    return holds("the repeat was answered, and the link was closed after it")


def repeat_recipient(run: Run, payout: Refund | Payout) -> Finding:
    repeat = _repeat(run, payout.operations.get(kind=CreateRecipient.kind))
    if repeat.doubt:
        return not_testable(repeat.doubt)
    if not isinstance(repeat.fact, RecipientFact):
        return false("the repeat was turned down")
    if isinstance(payout, Payout) and repeat.fact.id == payout.recipient:
        return holds("the repeat gave back the same code")
    return false("the repeat made a second recipient")


def repeat_transfer(
    run: Run, transfer: Refund | Payout, lag_seconds: float | None, balance_follows: bool
) -> Finding:
    """`lag_seconds` and `balance_follows` tell how the list and the balance showed the first."""
    before = read_balance(run)
    repeat = _repeat(run, transfer.operations.get(kind__in=operations.MOVES_MONEY))
    if repeat.outcome is None:
        return not_testable(repeat.doubt)
    run.terminal.pause(lag_seconds or 0)
    is_listed, extra = _count(run, transfer, repeat.fact)
    if extra:
        second = extra[0]
        run.wait_for(lambda: _has_ended(second))
        amount = run.plan.in_words(second.amount)
        return false(
            f"the provider made it twice. The second, {second.provider_id} for {amount}, "
            f"is booked too ({second.status}). A resend is not safe on this account"
        )
    change = change_since(run, before)
    if before and change and change < 0 and is_quiet(run, before):
        fell = f"the balance fell by {run.plan.in_words(-change)} after the repeat"
        # One that was slow to show the first may be showing that.
        if balance_follows and any(is_about(change, cost) for cost in costs_of(transfer)):
            return false(
                f"{fell}, so money moved twice. "
                "No list shows the second yet: `payonce reconcile` books it once one does"
            )
        return not_testable(f"{fell}, and no list shows why")
    if repeat.doubt:
        return not_testable(repeat.doubt)
    # A payment that is refunded whole can be refunded only once, which is all that is assumed.
    is_whole = isinstance(transfer, Refund) and not run.provider.rules.partial_refunds
    if isinstance(repeat.outcome, Refused) and not is_whole:
        return not_testable(f"the repeat was refused for another cause ({repeat.outcome.message})")
    evidence = ["the list has it once"] if is_listed else []
    evidence += ["the balance did not move again"] if balance_follows and change == 0 else []
    if not evidence:
        return not_testable("neither the list nor the balance could count what moved")
    return holds(f"after the repeat, {' and '.join(evidence)}")


def _count(
    run: Run, transfer: Refund | Payout, reply: object
) -> tuple[bool, list[Refund | Payout]]:
    """Whether the list has the first, and whatever else its request has made, once booked."""
    seen = observe(transfer.provider, COMMAND_LINE)
    rows: list[RefundFact | PayoutFact] = []
    found: list[RefundFact | PayoutFact] = []
    with suppress(Unavailable):
        rows = listed(run, transfer)
    with suppress(Unavailable):
        found = searched(transfer)
    same = [fact for fact in rows if fact.id == transfer.provider_id]
    others = [fact for fact in (*rows, *found) if fact.id != transfer.provider_id]
    # Where a refund has no id of its own, a second shows only as a second row.
    if isinstance(transfer, Refund) and not run.provider.rules.partial_refunds:
        others += [replace(fact, id=f"{fact.id}:repeat") for fact in same[1:]]
    made = {fact.id for fact in others}
    if isinstance(reply, RefundFact | PayoutFact) and reply.id != transfer.provider_id:
        made.add(reply.id)  # the repeat itself has booked it
    for fact in others:
        book_second_transfer(transfer, fact, seen, by=COMMAND_LINE)
    booked = type(transfer).objects.filter(provider=transfer.provider, provider_id__in=made)
    return bool(same), list(booked)


def _has_ended(transfer: Refund | Payout) -> bool:
    if transfer.status == TransferStatus.PENDING:
        fetch_transfer(transfer, COMMAND_LINE)
        transfer.refresh_from_db()
    return transfer.status != TransferStatus.PENDING
