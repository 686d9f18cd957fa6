"""What each call takes."""

from typing import Any

from rest_framework import serializers

from payments.api.fields import (
    AccountName,
    Amount,
    ContactPhone,
    Country,
    DayOrMoment,
    Flag,
    Input,
    Metadata,
    Moment,
    Name,
    NewReference,
    OneOf,
    ReturnAddress,
    Text,
    WholeNumber,
)
from payments.models import EXTERNAL, Payout, Seller
from payments.money import DIGITS, MAX_AMOUNT
from payments.providers.methods import KINDS
from payments.providers.registry import account_names
from payments.states import OrderStatus, TransferStatus

CURRENCIES = sorted(DIGITS)
EVENT_TYPES = [
    *("order.paid", "order.authorized", "order.canceled", "order.disputed"),
    *("dispute.won", "dispute.lost"),
    *("refund.succeeded", "refund.failed", "payout.succeeded", "payout.failed", "seller.updated"),
]

_DAYS = "A day is one of the business's time zone."
_OPTIONAL: dict[str, Any] = {"required": False, "allow_null": True}
_OPTIONAL_TEXT: dict[str, Any] = {**_OPTIONAL, "allow_blank": True}


class CustomerInput(Input):
    email = serializers.EmailField(max_length=254, **_OPTIONAL_TEXT)
    phone = ContactPhone(max_length=100, help_text="As the customer typed it.", **_OPTIONAL_TEXT)
    name = Text(max_length=200, **_OPTIONAL_TEXT)


class SplitInput(Input):
    seller = Name(help_text="Its id or reference.")
    amount = Amount()


class OrderSplitInput(SplitInput):
    commission = WholeNumber(
        min_value=0,
        max_value=MAX_AMOUNT,
        help_text="An amount in the minor unit, in place of `commission_bps`.",
        **_OPTIONAL,
    )


def _splits(help_text: str, each: type[Input] = SplitInput) -> serializers.ListSerializer[Any]:
    return serializers.ListSerializer(
        child=each(), max_length=100, help_text=help_text, **_OPTIONAL
    )


def payout_description() -> Text:
    help_text = "For the seller, where the provider has a field for it. It is cut to fit."
    return Text(max_length=Payout.LONGEST_DESCRIPTION, help_text=help_text, **_OPTIONAL_TEXT)


class OrderInput(Input):
    reference = NewReference(help_text="Your own name for the order, used once for ever.")
    amount = Amount()
    currency = OneOf(CURRENCIES)
    customer = CustomerInput(**_OPTIONAL)
    country = Country(help_text="Where the customer pays from, such as SN.", **_OPTIONAL_TEXT)
    providers = serializers.ListField(
        child=AccountName(),
        min_length=1,
        max_length=100,
        help_text="The only accounts at which it may be paid. By default, any that can take it.",
        **_OPTIONAL,
    )
    description = Text(max_length=500, **_OPTIONAL_TEXT)
    capture = OneOf(["automatic", "manual"], required=False)
    return_url = ReturnAddress(max_length=2000, **_OPTIONAL_TEXT)
    expires_at = Moment(**_OPTIONAL)
    metadata = Metadata(**_OPTIONAL)
    splits = _splits("Sellers' gross parts. The merchant gets the rest.", OrderSplitInput)
    commission_bps = WholeNumber(min_value=0, max_value=10_000, required=False)
    hold = Flag(required=False, help_text="Keep the sellers' shares until they are released.")


class CheckoutInput(Input):
    order = Name(help_text="Its id or reference.")
    provider = AccountName()
    flow = OneOf(["hosted", "embedded"], **_OPTIONAL)
    method = OneOf(KINDS, help_text="Has the provider offer only this, if it can.", **_OPTIONAL)
    amount = Amount(required=False, help_text="Only checked against the order's.")
    customer = CustomerInput(help_text="Fills in what the order lacks.", **_OPTIONAL)


class CaptureInput(Input):
    amount = Amount(required=False, help_text="By default, all that is authorised.")


class ReleaseInput(Input):
    seller = Name(required=False, help_text="By default, every seller of the order.")


class RefundInput(Input):
    order = Name(help_text="Its id or reference.")
    reference = NewReference(help_text="Your own name for the refund, used once for ever.")
    amount = Amount(required=False, help_text="By default, all that is left.")
    reason = Text(max_length=500, **_OPTIONAL_TEXT)
    splits = _splits("Whose share it comes from. The rest comes from the merchant's own part.")
    external = Flag(required=False, help_text="Repaid by other means: book it, send nothing.")
    destination = serializers.DictField(
        child=Text(max_length=100),
        help_text="Repay by a payout, where the provider cannot refund this amount. "
        "It needs the `payouts` scope too.",
        **_OPTIONAL,
    )
    repaid_by = Name(
        help_text="With `external`, if the seller who collected the payment repaid the customer. "
        "It needs the `books` scope too.",
        **_OPTIONAL,
    )


class SellerChangeInput(Input):
    name = Text(max_length=200, required=False)
    provider = AccountName(required=False)
    destination = serializers.DictField(child=Text(max_length=100), required=False)
    payouts = OneOf(Seller.Payouts.values, required=False)


class SellerInput(SellerChangeInput):
    reference = NewReference(help_text="Your own name for the seller.")
    name = Text(max_length=200)
    provider = AccountName()
    destination = serializers.DictField(child=Text(max_length=100))


class PayoutInput(Input):
    reference = NewReference(help_text="Your own name for the payout, used once for ever.")
    seller = Name(help_text="Its id or reference.")
    amount = Amount()
    currency = OneOf(CURRENCIES)
    description = payout_description()
    external = Flag(required=False, help_text="Paid by hand: book it, send nothing.")


class PageQuery(Input):
    limit = serializers.IntegerField(min_value=1, max_value=500, default=100)
    created_from = DayOrMoment(required=False, help_text=f"The first day or time. {_DAYS}")
    created_to = DayOrMoment(required=False, help_text=f"The last day or time, included. {_DAYS}")


class CursorQuery(PageQuery):
    cursor = Name(required=False, help_text="From `next`.")


class ListQuery(CursorQuery):
    reference = Name(required=False)
    provider = OneOf([*account_names(), EXTERNAL], required=False)


class OrderQuery(ListQuery):
    status = OneOf(OrderStatus.values, required=False)
    seller = Name(required=False, help_text="Its id or reference.")


class TransferQuery(ListQuery):
    status = OneOf(TransferStatus.values, required=False)
    seller = Name(required=False, help_text="Its id or reference.")
    order = Name(required=False, help_text="Its id or reference.")


class PayoutQuery(TransferQuery):
    run = Name(required=False, help_text="A payout run's id.")


class EventQuery(PageQuery):
    order = Name(required=False)
    type = OneOf(EVENT_TYPES, required=False)
    after = Name(required=False, allow_blank=True, help_text="The last event id that you handled.")
