"""What applying a refund and applying a payout have in common."""

from collections.abc import Mapping
from datetime import datetime

from django.db.models.functions import Now

from payments.models import Case, Payout, Refund, Transfer
from payments.providers.facts import PayoutFact, RefundFact
from payments.reasons import NEVER_SHOWN, REPLACED
from payments.sentences import Said, Sentence, account, label, money, quoted
from payments.services.apply.assignments import follow_assignment, is_another_systems
from payments.services.apply.found import note_forgotten
from payments.services.apply.observation import Observation
from payments.services.base import clock
from payments.services.base.cases import FAILURE_CASES, close_cases, open_case
from payments.services.base.history import move
from payments.services.intents import operations
from payments.services.ledger import book_payout, book_repayment, reverse_outflow
from payments.states import OperationStatus, TransferStatus

_TRANSFER = Sentence("transfer.described", "The %(kind)s of %(amount)s at %(provider)s")
_OTHER_TERMS = Sentence(
    "transfer.other_terms", "%(transfer)s is reported on other terms: %(amount)s, as %(id)s."
)
_ATTENTION = Sentence(
    "transfer.attention", "%(transfer)s needs attention: %(news)s", plain="%(transfer)s: %(news)s"
)
_HAS_SINCE = Sentence("transfer.has_since", "It has since %(status)s.")
_TRIED_AGAIN = Sentence("transfer.tried_again", "The provider tried again.")
_FAILED = Sentence("transfer.failed", "%(transfer)s failed: %(cause)s.")
_FAILED_LATE = Sentence("transfer.failed_late", "%(transfer)s failed late: %(cause)s.")
_MAY_REVIVE = Sentence(
    "transfer.may_revive",
    "%(transfer)s failed late: %(cause)s. "
    "The provider may try again, so the amount stays reserved.",
)
_TURNED_UP = Sentence(
    "transfer.turned_up", "%(transfer)s had been given up as failed, and has turned up."
)
_MERGED = Sentence("decision.merged", "It is %(id)s.")


def describe(transfer: Refund | Payout) -> Said:
    return _TRANSFER(
        kind=label("kind", str(transfer._meta.model_name)),
        amount=money(transfer.amount, transfer.currency),
        provider=account(transfer.provider),
    )


def same_amount(transfer: Refund | Payout, fact: RefundFact | PayoutFact) -> bool:
    return (transfer.amount, transfer.currency) == (fact.amount, fact.currency)


def goes_to(destination: Mapping[str, str], reported: Mapping[str, str]) -> bool:
    """Whether nothing that the provider tells of a destination contradicts ours."""
    return all(reported[key] == value for key, value in destination.items() if key in reported)


def has_terms(payout: Refund | Payout, fact: PayoutFact) -> bool:
    # A recipient code is not compared where the account itself is told: a code can be reissued.
    ours = payout.destination or {}
    if payout.recipient and not ours.keys() & fact.destination.keys():
        ours = {"recipient": payout.recipient}
    return same_amount(payout, fact) and goes_to(ours, fact.destination)


def is_unsent(transfer: Refund | Payout) -> bool:
    """Whether, by our records, it is pending and no request for its money has ever left."""
    sent = transfer.operations.filter(kind__in=operations.MOVES_MONEY, sends__gt=0)
    return transfer.status == TransferStatus.PENDING and not sent.exists()


def adopt(transfer: Refund | Payout, fact: RefundFact | PayoutFact) -> None:
    """The provider's object is ours, so there is nothing left to send."""
    if fact.marker and is_unsent(transfer):
        note_forgotten(transfer.id, fact.occurred_at)
        # It may replace one that was asked before it, and that is waiting in the backup.
        transfer.doubt, transfer.surfaced_at = Transfer.Doubt.FORGOTTEN, transfer.created_at
    transfer.provider_id = fact.id
    transfer.save(update_fields=["provider_id", "doubt", "surfaced_at"])
    operations.end(transfer.operations.all(), OperationStatus.ACCEPTED)


def forget_twin(twin: Refund | Payout, into_id: str, source: str) -> None:
    """Free the provider's id of a found transfer that has just been failed as `merged`."""
    type(twin).objects.filter(id=twin.id).update(provider_id="", reserved=False, due_at=None)
    kinds = (Case.Kind.UNMATCHED, Case.Kind.LATE_FAILURE)
    close_cases(twin.id, *kinds, resolution=_MERGED(id=into_id), by=source)


def contest(transfer: Refund | Payout, fact: RefundFact | PayoutFact) -> None:
    """The provider holds our marker on other terms. Sending under it could only do harm."""
    operations.unresolved(transfer.operations.all()).update(key_spent=True, due_at=Now())
    report_other_terms(transfer, fact)


def report_other_terms(transfer: Refund | Payout, fact: RefundFact | PayoutFact) -> None:
    theirs = money(fact.amount, fact.currency)
    detail = _OTHER_TERMS(transfer=describe(transfer), amount=theirs, id=fact.id)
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
    if fact.attention and not is_another_systems(transfer):
        detail = _ATTENTION(transfer=describe(transfer), news=quoted(fact.attention))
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
    # We had given it up, but the provider has it after all, and may try it again.
    revivable = may_revive and transfer.failure_code in NEVER_SHOWN
    if (status == before and not revivable) or (before, status) == ("succeeded", "pending"):
        return False
    failed, was_released = status == TransferStatus.FAILED, not transfer.reserved
    if before == TransferStatus.SUCCEEDED:
        reverse_outflow(transfer, provider_time)
    elif before == TransferStatus.FAILED:
        transfer.reversals += 1
        transfer.surfaced_at = clock.now()
    transfer.reserved = may_revive or not failed
    transfer.failure_code = (failure_code or "failed") if failed else ""
    transfer.failed_at = None if transfer.reserved else clock.now()
    if transfer.doubt != Transfer.Doubt.FORGOTTEN:
        transfer.doubt = Transfer.Doubt.GIVEN_UP if transfer.failure_code in NEVER_SHOWN else ""
    unfinished = may_revive or status == TransferStatus.PENDING
    transfer.due_at = clock.now() + clock.back_off(0) if unfinished else None
    if not move(transfer, status, source, transfer.failure_code):
        transfer.save()

    if status == TransferStatus.SUCCEEDED:
        if isinstance(transfer, Refund):
            book_repayment(transfer, provider_time)
        else:
            book_payout(transfer, provider_time)
    follow_assignment(transfer)
    if not is_another_systems(transfer):
        _update_cases(transfer, before, was_released=was_released)
    return True


def _update_cases(transfer: Refund | Payout, before: str, *, was_released: bool) -> None:
    if before == TransferStatus.PENDING:
        resolution = _HAS_SINCE(status=label("status", transfer.status))
        close_cases(transfer.id, Case.Kind.ATTENTION, resolution=resolution)
    elif before == TransferStatus.FAILED:
        close_cases(transfer.id, *FAILURE_CASES, resolution=_TRIED_AGAIN())
    if transfer.may_revive:
        _open(Case.Kind.LATE_FAILURE, transfer, _MAY_REVIVE)
    elif before == TransferStatus.SUCCEEDED:
        _open(Case.Kind.LATE_FAILURE, transfer, _FAILED_LATE)
    if was_released:
        _open(Case.Kind.TURNED_UP, transfer, _TURNED_UP)


def report_failure(kind: Case.Kind, transfer: Refund | Payout) -> None:
    """Tell staff of a debt that a failure has left unpaid."""
    if transfer.failure_code not in REPLACED:
        _open(kind, transfer, _FAILED)


def _open(kind: Case.Kind, transfer: Refund | Payout, news: Sentence) -> None:
    detail = news(transfer=describe(transfer), cause=label("failure", transfer.failure_code))
    open_case(kind, transfer.id, detail, order_id=transfer.order_id, occasion=transfer.reversals)
