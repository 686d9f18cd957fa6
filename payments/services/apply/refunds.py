"""Applying refunds: ours, and those made in a provider's dashboard."""

from datetime import datetime

from django.db import transaction
from django.db.models import Value
from django.db.models.functions import Greatest, Now

from payments.models import Case, Dispute, Event, Payment, Refund, Split, Transfer
from payments.providers.facts import PayoutFact, RefundFact
from payments.reasons import NEVER_SHOWN, Failure
from payments.sentences import Sentence, account
from payments.services.apply import transfers
from payments.services.apply.assignments import is_another_systems
from payments.services.apply.disputes import pair_refund_with_dispute
from payments.services.apply.found import note_forgotten
from payments.services.apply.observation import Observation, find_payment
from payments.services.apply.repayments import restate_payment
from payments.services.base import clock
from payments.services.base.cases import close_cases, open_case
from payments.services.base.events import record_event
from payments.services.base.history import note_status
from payments.services.base.locks import lock_payment
from payments.services.base.references import RESERVED_PREFIX
from payments.services.intents.outgoing import STAFF_PREFIX
from payments.services.splits import refundable
from payments.states import OperationStatus, TransferStatus

_NO_PAYMENT = Sentence(
    "refund.no_payment", "Refund %(id)s at %(provider)s is of a payment that we cannot find."
)
_PAYMENT_FOUND = Sentence("refund.payment_found", "Its payment is found.")
_NO_REQUEST = Sentence("refund.no_request", "%(refund)s matches no request that we have on record.")
_PAST_LIMIT = Sentence(
    "refund.found_past_limit",
    "%(refund)s was made at the provider, and is more than was left to refund.",
)
_IN_PROPORTION = Sentence(
    "refund.found_shared",
    "%(refund)s was made at the provider, so it is taken from each share in proportion.",
)


def apply_refund(fact: RefundFact, seen: Observation) -> None:
    payment = payment_of(fact, seen.provider.name)
    if payment is None:
        detail = _NO_PAYMENT(id=fact.id, provider=account(seen.provider.name))
        open_case(Case.Kind.UNMATCHED, seen.row_id(Refund, fact.id), detail, order_id=None)
        return
    payment = lock_payment(payment)
    refund = (
        payment.refunds.filter(provider_id=fact.id).first()
        or _ours(payment, fact, seen)
        or record_found_refund(payment, fact, seen)
    )
    if transfers.is_news(refund, fact, seen):
        change_refund(
            refund,
            fact.status,
            seen.source,
            failure_code=fact.failure_code,
            may_revive=fact.may_revive and fact.status == "failed",
            provider_time=fact.occurred_at,
        )


def news_among(facts: list[RefundFact], payment: Payment, seen: Observation) -> list[RefundFact]:
    """The listed refunds that differ from our rows. The rest are marked as seen, all at once.

    Each refund lists all the earlier ones, so applying each would queue n² turns on one order.
    """
    if not facts:
        return []
    with transaction.atomic():
        refunds = lock_payment(payment).refunds
        ours = set(refunds.values_list("provider_id", "status", "amount", "currency"))
        news = [
            f for f in facts if f.attention or (f.id, f.status, f.amount, f.currency) not in ours
        ]
        same = refunds.filter(provider_id__in=[fact.id for fact in facts if fact not in news])
        same.update(seen_at=Greatest("seen_at", Value(seen.at)))
    return news


def payment_of(fact: RefundFact, provider: str) -> Payment | None:
    if payment := find_payment(provider, fact.payment_id):
        return payment
    # Flutterwave can name a transaction that it has never told us of.
    refunds = Refund.objects.filter(provider=provider, destination__isnull=True)
    known = refunds.filter(provider_id=fact.id).first()
    if known is None and fact.marker:
        known = refunds.filter(id=Refund.id_for(fact.marker)).first()
    return known.payment if known else None


def change_refund(
    refund: Refund,
    status: str,
    source: str,
    *,
    failure_code: str = "",
    may_revive: bool = False,
    provider_time: datetime | None = None,
) -> None:
    """Apply a status to a refund whose payment is locked."""
    was_pending = refund.status == TransferStatus.PENDING
    if not transfers.change_status(
        refund,
        status,
        source,
        failure_code=failure_code,
        may_revive=may_revive,
        provider_time=provider_time,
    ):
        return
    _conclude(refund, source, tell_staff=was_pending)


def make_failure_final(refund: Refund, source: str) -> None:
    """Release a revivable refund, whose payment is locked, on a person's word."""
    refund.reserved, refund.due_at = False, None
    refund.doubt = refund.doubt or Transfer.Doubt.GIVEN_UP
    refund.failed_at = refund.failed_at or clock.now()
    refund.save()
    _conclude(refund, source, tell_staff=True)


def merge_found_refund(twin: Refund, into_id: str, source: str) -> None:
    """As `merge_found_payout`, under the payment's lock."""
    change_refund(twin, TransferStatus.FAILED, source, failure_code=Failure.MERGED)
    transfers.forget_twin(twin, into_id, source)


def _conclude(refund: Refund, source: str, *, tell_staff: bool) -> None:
    if not refund.reserved:
        # The shop is told of its own refunds, and decides. Nobody else would hear of these.
        ours = refund.retry_of_id or refund.reference.startswith(STAFF_PREFIX)
        ours = ours or refund.failure_code == Failure.LOST_IN_RESTORE
        if tell_staff and ours and refund.failure_code != Failure.WITHDRAWN:
            transfers.report_failure(Case.Kind.FAILED_REFUND, refund)
        # A dispute that this refund stood for counts again, and is read again.
        Dispute.objects.filter(repaid_by=refund).update(repaid_by=None, reserved=True, due_at=Now())
    restate_payment(refund.payment, source)
    if refund.status_for_shop != TransferStatus.PENDING and not _is_old_news(refund):
        record_event(refund.status, refund, refund.reversals)


def _is_old_news(refund: Refund) -> bool:
    """A success that failed and revived is still the last thing that the shop has heard of it."""
    if refund.status != TransferStatus.SUCCEEDED or not refund.reversals or not refund.order_id:
        return False
    told = Event.objects.filter(order=refund.order_id, data__id=refund.id).order_by("written")
    return told.values_list("type", flat=True).last() == "refund.succeeded"


def _ours(payment: Payment, fact: RefundFact, seen: Observation) -> Refund | None:
    waiting = Refund.objects.filter(
        provider=payment.provider, provider_id="", destination__isnull=True
    ).exclude(origin=Transfer.Origin.EXTERNAL)
    if fact.marker:
        refund = waiting.filter(id=Refund.id_for(fact.marker)).first()
    elif not seen.provider.rules.partial_refunds:
        # Such a provider keeps no marker, but a payment can have only the one refund.
        mine = waiting.filter(payment=payment)
        refund = mine.filter(status=TransferStatus.PENDING).first() or (
            mine.filter(failure_code__in=NEVER_SHOWN).first()
        )
    else:
        return None
    if refund is None:
        return None
    if refund.payment_id != payment.id or not transfers.same_amount(refund, fact):
        transfers.contest(refund, fact)
        return None
    refund.payment = payment
    transfers.adopt(refund, fact)
    return refund


def record_found_refund(
    payment: Payment, fact: RefundFact | PayoutFact, seen: Observation, **fields: object
) -> Refund:
    """Record a refund that we did not ask for, or that a database restore made us forget."""
    forgotten = fact.marker and not Refund.objects.filter(id=Refund.id_for(fact.marker)).exists()
    in_kind = fact.currency == payment.currency
    # Our unsent refunds give way to it: the next decision drops those that no longer fit.
    unsent = payment.refunds.filter(operations__status=OperationStatus.QUEUED)
    left = refundable(payment) + sum(refund.amount for refund in unsent)
    refund_id = Refund.id_for(fact.marker) if forgotten else seen.row_id(Refund, fact.id)
    refund = payment.refunds.create(
        id=refund_id,
        merchant=payment.order.merchant if payment.order else None,
        order=payment.order,
        reference=f"{RESERVED_PREFIX}found:{refund_id}",
        origin=Transfer.Origin.FOUND,
        provider=payment.provider,
        provider_id=fact.id,
        amount=fact.amount,
        currency=fact.currency,
        doubt=Transfer.Doubt.FORGOTTEN if forgotten else "",
        surfaced_at=clock.now(),
        **fields,
    )
    note_status(refund, seen.source, fact.id)
    close_cases(seen.row_id(Refund, fact.id), Case.Kind.UNMATCHED, resolution=_PAYMENT_FOUND())
    is_ours = not is_another_systems(payment)
    if forgotten and is_ours:
        note_forgotten(refund.id, fact.occurred_at)
    is_dispute = isinstance(fact, RefundFact) and pair_refund_with_dispute(refund, fact, seen)
    restate_payment(payment, seen.source)
    if is_dispute or not is_ours:
        return refund
    doubt = None
    if fact.marker or not in_kind:
        doubt = _NO_REQUEST
    elif fact.amount > left and fact.status != "failed":
        doubt = _PAST_LIMIT
    elif fact.amount < left and _is_shared(payment):
        doubt = _IN_PROPORTION
    if doubt:
        detail = doubt(refund=transfers.describe(refund))
        occasion = refund.doubt or "found"
        open_case(
            Case.Kind.UNMATCHED, refund.id, detail, order_id=refund.order_id, occasion=occasion
        )
    return refund


def _is_shared(payment: Payment) -> bool:
    kept = payment.role == Payment.Role.KEPT
    return kept and Split.objects.filter(order=payment.order_id).exists()
