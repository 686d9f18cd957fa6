"""What a transfer draws on: the available balance or, while that is still pending, one charge."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from payments.providers.documents import Document
from payments.providers.interface import Unavailable
from payments.providers.owners import payout_text
from payments.providers.requests import SendPayout
from payments.providers.stripe.objects import MARKER
from payments.providers.stripe.sdk import Call

if TYPE_CHECKING:
    from stripe.params import TransferCreateParams

# Stripe states no limit. The tag is read back from this many characters.
_LONGEST_DESCRIPTION = 200


def create(request: SendPayout, charge_id: str = "") -> Call:
    params: TransferCreateParams = {
        "amount": request.amount,
        "currency": request.currency.lower(),
        "destination": request.destination["account"],
    }
    if charge_id:
        # Stripe puts all of a charge's transfers in one group, and refuses any other.
        params["source_transaction"] = charge_id
    else:
        params["transfer_group"] = request.key  # the only field of ours that a list can filter on
    params["metadata"] = {MARKER: request.key}
    if text := payout_text(request, _LONGEST_DESCRIPTION):
        params["description"] = text
    return lambda v1: v1.transfers.create(params, {"idempotency_key": request.idempotency_key})


def group_of(intent: Document) -> str:
    """The group of the transfers that draw on this payment."""
    named = intent.child("latest_charge").label("transfer_group")
    return named or f"group_{intent.required('id')}"


def can_draw_on(charge: Document, request: SendPayout, group: Iterable[Document]) -> bool:
    """Whether the charge, as settled, has this much left after its refunds and other transfers."""
    booking = charge.child("balance_transaction")
    if not booking.fields:
        raise Unavailable("Stripe has not yet booked the payment that this payout draws on")
    if booking.currency() != request.currency:
        return False
    # Reversed ones too: nothing says that a reversal gives the charge its room back.
    taken = sum(
        transfer.number("amount")
        for transfer in group
        if transfer.id_of("source_transaction") == charge.required("id")
    )
    return request.amount <= booking.number("amount") - charge.number("amount_refunded") - taken
