"""A use-case's no, in the operator's words and language."""

from django.utils.translation import gettext_lazy as _

from backoffice.base.secrecy import safe_text
from payments.providers.interface import LookUpNotAllowed, Unavailable
from payments.services.base.errors import Invalid, Refusal

BY_CODE = {
    "stale_page": _("Things have changed since this page was opened, so nothing was done."),
    "amount_exceeds_refundable": _(
        "That is more than is left to refund, from the payment or from the share that it would "
        "come from. Pending refunds and open disputes count."
    ),
    "not_supported_by_provider": _(
        "The provider cannot do this for this amount or currency, or it is not set up."
    ),
    "order_already_paid": _("The order is paid. Only a refund can undo that."),
    "order_not_payable": _("This payment belongs to no order. Refund it at the provider."),
    "payment_in_progress": _(
        "A payment for this order is in progress, so it stays as it is. Try again in a few minutes."
    ),
    "provider_unavailable": _(
        "The provider cannot say whether the customer has paid, so the order stays as it is. "
        "Try again later."
    ),
    "still_pending": _(
        "The request cannot be finished yet: its provider is not answering, or a payment is in "
        "progress. PayOnce keeps trying."
    ),
    "cooling_off": _("It is too early: the provider may still be working on it."),
    "not_decidable": _("This call needs no decision: it is repeated until its outcome is known."),
    "amount_mismatch": _(
        "That one has another amount, currency, payment or destination, or was made for another "
        "request."
    ),
    "reference_conflict": _("That one already belongs to another refund or payout."),
    "money_reserved": _("Its money is still reserved. Resolve the refund or the payout first."),
    "customer_still_owed": _(
        "The customer is still owed this. Refund it from the order's page or, if they were "
        "repaid another way, have finance book that there."
    ),
    "seller_still_owed": _(
        "The seller is still owed this. Retry the payout, or change the seller to be paid on "
        "request."
    ),
    "recovery_under_way": _("This case closes when finance ends the recovery."),
    "dispute_open": _("The provider shows that this dispute is still open."),
    "lists_unchecked": _(
        "Some of the providers' lists have not been checked. Read them again, or tick the box to "
        "go on without them."
    ),
    "refund_not_failed": _("Only a refund that has failed for good can be retried."),
    "refund_already_made": _("Another refund is, or may be, the same money."),
    "payout_not_failed": _("Only a failed payout can be retried."),
    "payout_already_made": _("Its money reached the seller as another payout."),
    "seller_paused": _("This seller's payouts are paused. Change that first."),
    "insufficient_balance": _("The seller's available balance is too low for this payout."),
    "endpoint_disabled": _("This endpoint is disabled, so it receives nothing."),
}

BY_FIELD = {
    "provider_id": _("The provider has no refund or payout with this reference."),
    "splits": _("The sellers' parts add up to more than the refund."),
}


def explain(error: Refusal | Invalid | Unavailable) -> str:
    if isinstance(error, Refusal):
        return str(BY_CODE.get(error.code, error.detail))
    if isinstance(error, Invalid):
        fallback = _("This was not accepted: %(cause)s") % {"cause": error.cause}
        return str(BY_FIELD.get(error.field, fallback))
    if isinstance(error, LookUpNotAllowed):
        message = _("The provider does not allow this look-up. See its dashboard. (%(cause)s)")
    else:
        message = _("The provider gave no answer that can be trusted. Try again later. (%(cause)s)")
    return message % {"cause": safe_text(str(error))}
