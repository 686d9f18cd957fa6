"""What each call takes. Each field is described for users in `reference/`."""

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

_OPTIONAL: dict[str, Any] = {"required": False, "allow_null": True}
_OPTIONAL_TEXT: dict[str, Any] = {**_OPTIONAL, "allow_blank": True}


class CustomerInput(Input):
    email = serializers.EmailField(max_length=254, **_OPTIONAL_TEXT)
    phone = ContactPhone(max_length=100, **_OPTIONAL_TEXT)
    name = Text(max_length=200, **_OPTIONAL_TEXT)


class SplitInput(Input):
    seller = Name()
    amount = Amount()


class OrderSplitInput(SplitInput):
    commission = WholeNumber(min_value=0, max_value=MAX_AMOUNT, **_OPTIONAL)


def _splits(each: type[Input]) -> serializers.ListSerializer[Any]:
    return serializers.ListSerializer(child=each(), max_length=100, **_OPTIONAL)


def payout_description() -> Text:
    return Text(max_length=Payout.LONGEST_DESCRIPTION, **_OPTIONAL_TEXT)


class OrderInput(Input):
    reference = NewReference()
    amount = Amount()
    currency = OneOf(CURRENCIES)
    customer = CustomerInput(**_OPTIONAL)
    country = Country(**_OPTIONAL_TEXT)
    providers = serializers.ListField(
        child=AccountName(), min_length=1, max_length=100, **_OPTIONAL
    )
    description = Text(max_length=500, **_OPTIONAL_TEXT)
    capture = OneOf(["automatic", "manual"], required=False)
    return_url = ReturnAddress(max_length=2000, **_OPTIONAL_TEXT)
    expires_at = Moment(**_OPTIONAL)
    metadata = Metadata(**_OPTIONAL)
    splits = _splits(OrderSplitInput)
    commission_bps = WholeNumber(min_value=0, max_value=10_000, required=False)
    hold = Flag(required=False)


class CheckoutInput(Input):
    order = Name()
    provider = AccountName()
    flow = OneOf(["hosted", "embedded"], **_OPTIONAL)
    method = OneOf(KINDS, **_OPTIONAL)
    amount = Amount(required=False)
    customer = CustomerInput(**_OPTIONAL)


class CaptureInput(Input):
    amount = Amount(required=False)


class ReleaseInput(Input):
    seller = Name(required=False)


class RefundInput(Input):
    order = Name()
    reference = NewReference()
    amount = Amount(required=False)
    reason = Text(max_length=500, **_OPTIONAL_TEXT)
    splits = _splits(SplitInput)
    external = Flag(required=False)
    destination = serializers.DictField(child=Text(max_length=100), **_OPTIONAL)
    repaid_by = Name(**_OPTIONAL)


class SellerChangeInput(Input):
    name = Text(max_length=200, required=False)
    provider = AccountName(required=False)
    destination = serializers.DictField(child=Text(max_length=100), required=False)
    payouts = OneOf(Seller.Payouts.values, required=False)


class SellerInput(SellerChangeInput):
    reference = NewReference()
    name = Text(max_length=200)
    provider = AccountName()
    destination = serializers.DictField(child=Text(max_length=100))


class PayoutInput(Input):
    reference = NewReference()
    seller = Name()
    amount = Amount()
    currency = OneOf(CURRENCIES)
    description = payout_description()
    external = Flag(required=False)


class PageQuery(Input):
    limit = serializers.IntegerField(min_value=1, max_value=500, default=100)
    created_from = DayOrMoment(required=False)
    created_to = DayOrMoment(required=False)


class CursorQuery(PageQuery):
    cursor = Name(required=False)


class ListQuery(CursorQuery):
    reference = Name(required=False)
    provider = OneOf([*account_names(), EXTERNAL], required=False)


class OrderQuery(ListQuery):
    status = OneOf(OrderStatus.values, required=False)
    seller = Name(required=False)


class TransferQuery(ListQuery):
    status = OneOf(TransferStatus.values, required=False)
    seller = Name(required=False)
    order = Name(required=False)


class PayoutQuery(TransferQuery):
    run = Name(required=False)


class EventQuery(PageQuery):
    order = Name(required=False)
    type = OneOf(EVENT_TYPES, required=False)
    after = Name(required=False, allow_blank=True)
