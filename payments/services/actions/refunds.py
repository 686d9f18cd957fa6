"""Asking for a refund. It is accepted at once, with its amount reserved, and sent by a worker."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.db import transaction

from payments.models import Case, Order, Payment, Refund, Seller, Transfer
from payments.models.erasure import ERASED
from payments.reasons import IN_DOUBT, Failure
from payments.sentences import Sentence, label, money
from payments.services.actions.orders import Part, resolve_parts
from payments.services.apply import change_refund, give_refund, goes_to, restate_payment
from payments.services.base import references
from payments.services.base.cases import FAILURE_CASES, close_cases, close_cases_of
from payments.services.base.errors import Invalid, Refusal, too_much
from payments.services.base.installation import not_supported
from payments.services.base.locks import lock_name, lock_order, lock_payment
from payments.services.dispatch import foresee_wait
from payments.services.intents import outgoing, refund_limits
from payments.services.splits import (
    claw_back,
    parts_of_refund,
    refundable,
    set_against_share,
    what_is_left,
)
from payments.states import PaymentStatus, TransferStatus

_UNPAID = Sentence("refund.order_unpaid", "The order is %(status)s, so there is nothing to refund.")
_NO_ORDER = Sentence(
    "refund.no_order", "This payment belongs to no order. Refund it at the provider."
)
_OVERTAKEN = Sentence("refund.overtaken", "Another refund was made since this page was opened.")
_NOT_FAILED = Sentence(
    "refund.not_failed", "Only a refund that was asked for, and has failed for good, has a retry."
)
_ALREADY_MADE = Sentence(
    "refund.already_made",
    "Another refund is, or may be, the same money. If it is still owed, refund anew.",
)
_DESTINATION_ERASED = Sentence(
    "refund.destination_erased", "Its destination was erased with the customer. Refund anew."
)
_RETRIED = Sentence("refund.retried", "Retried as %(id)s.")
_REPLACED = Sentence("refund.replaced", "Replaced by %(id)s.")
_NEEDS_AMOUNT = Sentence(
    "refund.needs_amount",
    "Give the amount along with the sellers' parts: without it, all is refunded.",
    plain="Give it along with `splits`: without it, all is refunded.",
)
_TOO_MUCH = Sentence(
    "refund.too_much", "%(amount)s is more than is left to refund. %(left)s", plain="%(left)s"
)
_NOT_BOTH = Sentence(
    "refund.external_and_sent", "An external refund is never sent, so it has no destination."
)
_NOT_THE_COLLECTOR = Sentence(
    "refund.not_the_collector",
    "Only the seller who collected this payment can have repaid it, in an external refund.",
)


@transaction.atomic(savepoint=False)
def refund_order(
    order: Order,
    *,
    reference: str,
    source: str,
    amount: int | None = None,
    reason: str = "",
    splits: Sequence[Part] | None = None,
    external: bool = False,
    destination: Mapping[str, str] | None = None,
    repaid_by: str = "",
) -> tuple[Refund, bool]:
    """The refund with this reference, and whether it is new."""
    named = _named_parts(order, splits)
    refund_id = outgoing.refund_id(order.merchant, reference)
    lock_name(refund_id)
    order = lock_order(order.id)
    payment = order.payments.filter(role=Payment.Role.KEPT, status=PaymentStatus.SUCCEEDED).first()
    way = _way_back(payment, external, destination, repaid_by) if payment else {}
    digest = references.digest(order.id, amount, reason, named, external, *way.values())

    if existing := Refund.objects.filter(id=refund_id).first():
        if payment and existing.origin == Transfer.Origin.FOUND:
            same = existing.payment_id == payment.id and amount in (None, existing.amount)
            if same and not external and _goes_to(existing, way.get("destination")):
                existing.payment = payment
                give_refund(
                    existing,
                    named,
                    source,
                    reference=reference,
                    request_digest=digest,
                    origin=Transfer.Origin.REQUESTED,
                    reason=reason,
                )
        references.require_same_request(existing, digest)
        return existing, False
    if payment is None:
        raise too_much(_UNPAID(status=label("status", order.status)))
    origin = Transfer.Origin.EXTERNAL if external else Transfer.Origin.REQUESTED
    refund = _reserve(
        payment,
        order,
        reference,
        amount,
        named,
        source,
        origin,
        reason=reason,
        request_digest=digest,
        **way,
    )
    return refund, True


@transaction.atomic(savepoint=False)
def refund_payment(
    payment: Payment,
    *,
    by: str,
    reason: str,
    refunds_seen: int,
    amount: int | None = None,
    splits: Sequence[Part] | None = None,
    external: bool = False,
    destination: Mapping[str, str] | None = None,
    repaid_by: str = "",
) -> Refund:
    """A person's refund of any payment of an order, a surplus or a wrong amount included.

    `refunds_seen` is how many refunds their page showed, so that a stale page moves nothing.
    """
    payment = lock_payment(payment)
    if payment.order is None:
        raise Refusal("order_not_payable", _NO_ORDER())
    earlier = sorted(payment.refunds.values_list("id", flat=True))
    if len(earlier) != refunds_seen:
        raise Refusal("stale_page", _OVERTAKEN())
    named = _named_parts(payment.order, splits)
    way = _way_back(payment, external, destination, repaid_by)
    digest = references.digest(earlier, amount, external, *way.values())
    reference = f"{outgoing.STAFF_PREFIX}{payment.id}:{digest[:12]}"
    origin = Transfer.Origin.EXTERNAL if external else Transfer.Origin.REQUESTED
    return _reserve(
        payment,
        payment.order,
        reference,
        amount,
        named,
        by,
        origin,
        reason=reason,
        request_digest=digest,
        **way,
    )


@transaction.atomic(savepoint=False)
def retry_refund(refund: Refund, source: str) -> tuple[Refund, bool]:
    """The one successor of a failed refund, from the same shares, and whether it is new."""
    payment = lock_payment(refund.payment)
    refund = payment.refunds.get(id=refund.id)
    if successor := Refund.objects.filter(retry_of=refund).first():
        return successor, False
    if refund.reserved or payment.order is None or not refund.was_asked_for:
        raise Refusal("refund_not_failed", _NOT_FAILED())
    replaced = refund.failure_code in (Failure.MERGED, *IN_DOUBT)
    if replaced or any(earlier.reserved for earlier in refund.earlier_tries()):
        raise Refusal("refund_already_made", _ALREADY_MADE())
    if ERASED in (refund.destination or {}).values():
        raise not_supported(_DESTINATION_ERASED())
    reference, digest = outgoing.retry_reference(refund.id), references.digest(refund.id)
    named = dict(refund.clawbacks.values_list("split__seller_id", "amount"))
    automatic = refund.origin == Transfer.Origin.AUTOMATIC
    origin = Transfer.Origin.AUTOMATIC if automatic else Transfer.Origin.REQUESTED
    refund_id = outgoing.refund_id(payment.order.merchant, reference)
    fields = {"reason": refund.reason, "request_digest": digest, "retry_of": refund}
    if forgotten := payment.refunds.filter(id=refund_id).first():
        give_refund(forgotten, named, source, reference=reference, origin=origin, **fields)
    terms: dict[str, Any] = {**fields, "destination": refund.destination}
    successor = forgotten or _reserve(
        payment, payment.order, reference, refund.amount, named, source, origin, **terms
    )
    close_cases(refund.id, *FAILURE_CASES, resolution=_RETRIED(id=successor.id), by=source)
    return successor, forgotten is None


def _named_parts(order: Order, splits: Sequence[Part] | None) -> dict[str, int] | None:
    if splits is None:
        return None
    return {seller.id: amount for seller, amount in resolve_parts(order.merchant, splits).items()}


def _way_back(
    payment: Payment, external: bool, destination: Mapping[str, str] | None, repaid_by: str
) -> dict[str, Any]:
    """The refund's fields that say how its money goes back.

    An ordinary refund has none, so a repeat still matches a digest that an older release stored.
    """
    if destination is not None and external:
        raise Invalid("destination", _NOT_BOTH())
    if repaid_by:
        collector = Seller.objects.filter(id=payment.collected_by_id or "").first()
        if not (external and collector and repaid_by in (collector.id, collector.reference)):
            raise Invalid("repaid_by", _NOT_THE_COLLECTOR())
        return {"repaid_by_id": collector.id}
    if destination is None:
        return {}
    return {"destination": refund_limits.clean_destination(payment, destination)}


def _goes_to(found: Refund, destination: Mapping[str, str] | None) -> bool:
    if destination is None or found.destination is None:
        return destination == found.destination
    return goes_to(destination, found.destination)


def _reserve(
    payment: Payment,
    order: Order,
    reference: str,
    amount: int | None,
    named: dict[str, int] | None,
    source: str,
    origin: str,
    **fields: Any,
) -> Refund:
    external = origin == Transfer.Origin.EXTERNAL
    left = refundable(payment) if payment.status == PaymentStatus.SUCCEEDED else 0
    if amount is None and named and sum(named.values()) != left:
        raise Invalid("amount", _NEEDS_AMOUNT())
    amount = amount or left
    if not 0 < amount <= left:
        limit, asked = what_is_left(payment, left), money(amount, payment.currency)
        raise too_much(_TOO_MUCH(amount=asked, left=limit) if left > 0 else limit)
    parts = parts_of_refund(payment, order, amount, left, named)
    if not external:
        refund_limits.check_refund(payment, amount, fields.get("destination"))
    refund = outgoing.add_refund(payment, order, reference, amount, source, origin=origin, **fields)
    claw_back(refund, parts)
    if refund.repaid_by_id:
        set_against_share(order, refund.repaid_by_id, amount)
    failed = payment.refunds.filter(reserved=False)
    made_good = failed if amount == left else failed.filter(amount=amount)
    close_cases_of(made_good, Case.Kind.FAILED_REFUND, resolution=_REPLACED(id=refund.id))
    if external:
        change_refund(refund, TransferStatus.SUCCEEDED, source)
    else:
        restate_payment(payment, source)
        foresee_wait(refund)
    return refund
