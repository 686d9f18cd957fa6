"""Approval by a second person: the amount above which it is needed, and giving it."""

from collections.abc import Sequence
from typing import TypeVar

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery, Sum
from django.db.models.functions import Coalesce

from payments.models import Adjustment, Approval, ApprovalLimit, Operation, Payout, Refund, Transfer
from payments.reasons import WaitingFor
from payments.sentences import Said, Sentence, money, quoted
from payments.services.base.errors import Refusal
from payments.services.base.history import note
from payments.services.base.locks import lock_name
from payments.services.base.queue import reconsider
from payments.services.intents import operations
from payments.services.intents.requesters import requester_of
from payments.states import TransferStatus

LIMITS_SUBJECT_ID = "approval limits"

Sent = TypeVar("Sent", Refund, Payout)

_NO_LIMIT = Sentence("approval.no_limit", "no limit")
_LIMIT_SET = Sentence("approval.limit_set", "%(currency)s: from %(old)s to %(new)s. %(reason)s")
_NOT_WAITING = Sentence("approval.not_waiting", "It is no longer waiting for approval.")
_OWN = Sentence("approval.own_request", "You asked for it, so another person must approve it.")
_OWN_ADJUSTMENT = Sentence(
    "approval.own_adjustment",
    "It pays an adjustment that you booked, so another person must approve it.",
)


@transaction.atomic
def set_approval_limit(currency: str, amount: int | None, *, by: str, reason: str) -> None:
    """With None, payouts in this currency need no approval. It applies to unsent ones too."""
    lock_name(LIMITS_SUBJECT_ID)
    limits = ApprovalLimit.objects.filter(currency=currency)
    old = limits.values_list("amount", flat=True).first()
    if amount is None:
        limits.delete()
    else:
        limits.update_or_create(currency=currency, defaults={"amount": amount})

    def shown(limit: int | None) -> Said | dict[str, object]:
        return _NO_LIMIT() if limit is None else money(limit, currency)

    detail = _LIMIT_SET(currency=currency, old=shown(old), new=shown(amount), reason=quoted(reason))
    what = "staff.set_approval_limit"
    note(what, subject_id=LIMITS_SUBJECT_ID, order_id=None, source=by, detail=detail)
    calls = Operation.objects.filter(kind__in=operations.PAYS_OUT, parameters__currency=currency)
    # They keep their reason until they are decided again, since the new limit may hold them too.
    reconsider(calls)


def awaiting_approval(transfers: QuerySet[Sent]) -> QuerySet[Sent]:
    calls = Operation.objects.filter(waiting_for=WaitingFor.APPROVAL)
    return transfers.filter(id__in=calls.values(str(transfers.model._meta.model_name)))


def not_asked_by(user: User, transfers: QuerySet[Sent]) -> QuerySet[Sent]:
    """A quick first cut. `may_approve` also looks at the tries before each."""
    others = transfers.filter(~Exists(Approval.objects.filter(pk=OuterRef("id"), asked_by=user)))
    return others.exclude(_pays_adjustment_of(user)) if transfers.model is Payout else others


def may_approve(user: User, transfer: Refund | Payout) -> bool:
    return requester_of(transfer) != user.pk


def _pays_adjustment_of(user: User) -> Q:
    """The payouts that carry an adjustment which this user booked.

    Without this, one person could book a bonus, wait for the weekly run, and approve its payout.
    An adjustment counts until that much has reached the seller since.
    """
    theirs = {"seller": OuterRef("seller"), "currency": OuterRef("currency")}
    since = Payout.objects.filter(
        **theirs, status=TransferStatus.SUCCEEDED, created_at__gte=OuterRef("created_at")
    )
    paid = since.values("seller").annotate(total=Sum("amount")).values("total")
    unpaid = Adjustment.objects.filter(
        Exists(Approval.objects.filter(pk=OuterRef("id"), asked_by=user)),
        **theirs,
        created_at__lte=OuterRef("created_at"),
        amount__gt=Coalesce(Subquery(paid), 0),
    )
    # Where a member of staff named the amount, two people have seen it already.
    by_staff = Exists(Approval.objects.filter(pk=OuterRef("id"), asked_by__isnull=False))
    return Q(Exists(unpaid)) & ~Q(by_staff, origin=Transfer.Origin.REQUESTED, run=None)


@transaction.atomic
def approve(transfers: Sequence[Refund | Payout], *, by: User, reason: str) -> None:
    """All of them or, if one no longer waits or is the approver's own, none.

    A transfer's amount and destination never change, so its id says exactly what is approved.
    """
    ids = {transfer.id for transfer in transfers}
    calls = Operation.objects.filter(Q(payout__in=ids) | Q(refund__in=ids))
    waiting = calls.filter(waiting_for=WaitingFor.APPROVAL).order_by("id")
    # Not the sellers' locks, for which customers' payments would wait.
    held = [call for call in waiting.select_for_update(no_key=True) if operations.is_unsent(call)]
    if {call.subject_id for call in held} != ids:
        raise Refusal("stale_page", _NOT_WAITING())
    if not all(may_approve(by, transfer) for transfer in transfers):
        raise Refusal("own_request", _OWN())
    if Payout.objects.filter(_pays_adjustment_of(by), id__in=ids).exists():
        raise Refusal("own_request", _OWN_ADJUSTMENT())
    Approval.objects.bulk_create(
        [Approval(transfer_id=transfer_id, approved_by=by) for transfer_id in ids],
        update_conflicts=True,
        unique_fields=["transfer_id"],
        update_fields=["approved_by"],
    )
    for call in held:
        subject = {"subject_id": call.subject_id, "source": by.get_username(), "detail": reason}
        note("staff.approve", order_id=call.order_id, **subject)
    operations.release(calls, WaitingFor.APPROVAL)
