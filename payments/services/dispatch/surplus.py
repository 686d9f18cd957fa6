"""Whether a surplus payment may go back without a person's word."""

from django.db.models import Q

from payments.models import Case, Payment, Refund, Transfer
from payments.providers.interface import LookUpNotAllowed
from payments.services.sync import fetch_disputes, fetch_payment, search_refunds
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
    fact = fetch_payment(kept.provider, kept.provider_id, source)
    if fact is None or fact.status != "succeeded":
        return False
    if fact.touched:
        fetch_disputes(kept, source)
    try:
        search_refunds(kept, source)
    except LookUpNotAllowed:
        return False
    # What the shop asked us to refund before the surplus was known was not meant for it.
    suspect = Q(origin=Transfer.Origin.FOUND) | Q(created_at__gte=refund.payment.created_at)
    disputes = Case.objects.filter(order_id=kept.order_id, kind=Case.Kind.DISPUTE)
    unexplained = fact.touched and not kept.refunds.exclude(provider_id="").exists()
    return not (
        unexplained or kept.refunds.filter(suspect, reserved=True).exists() or disputes.exists()
    )
