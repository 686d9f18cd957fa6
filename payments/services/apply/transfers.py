"""What applying a refund and applying a payout have in common."""

from datetime import datetime

from django.db.models.functions import Now

from payments.models import Case, Payout, Refund
from payments.money import format_amount
from payments.providers.facts import PayoutFact, RefundFact
from payments.services.apply.observation import Observation
from payments.services.base import clock
from payments.services.base.cases import close_cases, open_case
from payments.services.base.history import move
from payments.services.intents import operations
from payments.services.ledger import book_payout, book_repayment, reverse_outflow
from payments.states import OperationStatus, TransferStatus

NEVER_HAPPENED, WITHDRAWN = "never_happened", "withdrawn"
PAID_MEANWHILE, POSSIBLE_DUPLICATE, MERGED = "paid_meanwhile", "possible_duplicate", "merged"
# Failures on a person's word, not the provider's: the money may yet turn up.
GIVEN_UP = (NEVER_HAPPENED, WITHDRAWN)
# The occasion of the case on money that bears a marker of ours, but has no row.
FORGOTTEN = "forgotten"


def describe(transfer: Refund | Payout) -> str:
    amount = format_amount(transfer.amount, transfer.currency, "en")
    return f"The {transfer._meta.model_name} of {amount} at {transfer.provider}"


def same_amount(transfer: Refund | Payout, fact: RefundFact | PayoutFact) -> bool:
    return (transfer.amount, transfer.currency) == (fact.amount, fact.currency)


def adopt(transfer: Refund | Payout, provider_id: str) -> None:
    """The provider's object is ours, so there is nothing left to send."""
    transfer.provider_id = provider_id
    transfer.save(update_fields=["provider_id"])
    operations.end(transfer.operations.all(), OperationStatus.ACCEPTED)


def contest(transfer: Refund | Payout, fact: RefundFact | PayoutFact) -> None:
    """The provider holds our marker on other terms. Sending under it could only do harm."""
    operations.unresolved(transfer.operations.all()).update(key_spent=True, due_at=Now())
    report_other_terms(transfer, fact)


def report_other_terms(transfer: Refund | Payout, fact: RefundFact | PayoutFact) -> None:
    theirs = format_amount(fact.amount, fact.currency, "en")
    detail = f"{describe(transfer)} is reported on other terms: {theirs}, as {fact.id}."
    open_case(Case.Kind.WRONG_AMOUNT, transfer.id, detail, order_id=transfer.order_id)


def is_news(transfer: Refund | Payout, fact: RefundFact | PayoutFact, seen: Observation) -> bool:
    """Note the observation, and say whether its status may be applied."""
    if not same_amount(transfer, fact):
        report_other_terms(transfer, fact)
        return False
    if not seen.is_news_for(transfer):
        return False
    transfer.seen_at = seen.at
    if transfer.status == TransferStatus.PENDING and transfer.due_at is None:
        transfer.due_at = seen.at + clock.back_off(0)
    transfer.save(update_fields=["seen_at", "due_at"])
    if fact.attention:
        detail = f"{describe(transfer)}: {fact.attention}"
        open_case(
            Case.Kind.ATTENTION,
            transfer.id,
            detail,
            order_id=transfer.order_id,
            occasion=fact.status,
        )
    return True


def change_status(
    transfer: Refund | Payout,
    status: str,
    source: str,
    *,
    failure_code: str = "",
    may_revive: bool = False,
    provider_time: datetime | None = None,
) -> bool:
    """Apply a status to a locked transfer, with its posting and any case that it calls for."""
    before = transfer.status
    # The provider has it after all, and may try it again.
    revivable = may_revive and transfer.failure_code in GIVEN_UP
    if (status == before and not revivable) or (before, status) == ("succeeded", "pending"):
        return False
    failed = status == TransferStatus.FAILED
    if before == TransferStatus.SUCCEEDED:
        reverse_outflow(transfer, provider_time)
    elif before == TransferStatus.FAILED and not failed:
        transfer.reversals += 1
    was_released = not transfer.reserved
    transfer.reserved = may_revive or not failed
    transfer.failure_code = (failure_code or "failed") if failed else ""
    unfinished = may_revive or status == TransferStatus.PENDING
    transfer.due_at = clock.now() + clock.back_off(0) if unfinished else None
    if not move(transfer, status, source, transfer.failure_code):
        transfer.save()

    if status == TransferStatus.SUCCEEDED:
        if isinstance(transfer, Refund):
            book_repayment(transfer, provider_time)
        else:
            book_payout(transfer, provider_time)
    if before == TransferStatus.PENDING:
        close_cases(transfer.id, Case.Kind.ATTENTION, resolution=f"It has since {status}.")
    if failed and (before == TransferStatus.SUCCEEDED or may_revive):
        held = " The provider may try again, so the amount stays reserved." if may_revive else ""
        _open(Case.Kind.LATE_FAILURE, transfer, f"failed late: {transfer.failure_code}.{held}")
    if was_released:
        _open(Case.Kind.TURNED_UP, transfer, "had been given up as failed, and has turned up.")
    elif before == TransferStatus.FAILED:
        close_cases(transfer.id, Case.Kind.LATE_FAILURE, resolution="The provider tried again.")
    return True


def _open(kind: Case.Kind, transfer: Refund | Payout, news: str) -> None:
    detail = f"{describe(transfer)} {news}"
    open_case(kind, transfer.id, detail, order_id=transfer.order_id, occasion=transfer.reversals)
