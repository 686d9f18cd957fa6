"""Whether a surplus payment may go back without a person's word."""

from datetime import timedelta

from django.db.models import Q

from payments.models import Case, Payment, Refund, Transfer
from payments.providers.interface import LookUpNotAllowed
from payments.services import checking
from payments.services.settling import settle
from payments.states import PaymentStatus


def kept_payment_is_intact(refund: Refund, source: str) -> bool:
    """False if someone may already have made up for the surplus out of the payment we keep.

    Refunding the surplus as well would then leave the shop with nothing.
    """
    kept = Payment.objects.filter(
        order_id=refund.order_id, role=Payment.Role.KEPT, status=PaymentStatus.SUCCEEDED
    ).first()
    if kept is None:
        return True
    fact = checking.check_payment(kept.provider, kept.provider_id, source)
    checking.check_disputes(kept, source)
    try:
        _check_refunds(kept, source)
    except LookUpNotAllowed:
        return False
    # What the shop asked us to refund before the surplus was known was not meant for it.
    suspect = Q(origin=Transfer.Origin.FOUND) | Q(created_at__gte=refund.payment.created_at)
    disputes = Case.objects.filter(order_id=kept.order_id, kind=Case.Kind.DISPUTE)
    return (
        fact is not None
        and fact.status == "succeeded"
        and not kept.refunds.filter(suspect, reserved=True).exists()
        and not disputes.exists()
    )


def _check_refunds(payment: Payment, source: str) -> None:
    try:
        checking.check_refunds(payment, source)
    except LookUpNotAllowed:
        seen = checking.sighting(payment.provider, source)
        since = (payment.occurred_at or payment.created_at) - timedelta(minutes=5)
        for fact in seen.provider.list_refunds(since, seen.at + timedelta(minutes=5)):
            if fact.payment_id in (payment.provider_id, payment.alias):
                settle(fact, seen)
