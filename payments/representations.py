"""The objects as the shop sees them, in API answers and in events alike.

Each field is described for users in payments/api/reference/objects.yaml.
"""

from collections.abc import Callable, Iterable
from datetime import UTC
from functools import cache, cached_property
from operator import attrgetter
from typing import Any, TypeVar

from django.db.models import Exists, OuterRef, Prefetch, QuerySet, Subquery
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from payments.models import (
    EXTERNAL,
    Attempt,
    Case,
    Operation,
    Order,
    Payment,
    Payout,
    Refund,
    Seller,
    Split,
    Transfer,
)
from payments.states import PAID, AttemptStatus, OrderStatus, TransferStatus

Row = TypeVar("Row")
Sent = TypeVar("Sent", Refund, Payout)


class Output(serializers.Serializer[Row]):
    """Reads attributes directly. DRF's own way, which also tries keys and calls, is far slower."""

    def to_representation(self, instance: Row) -> dict[str, Any]:
        return {
            name: None if (value := read(instance)) is None else write(value)
            for name, read, write in self._plan
        }

    @cached_property
    def _plan(self) -> list[tuple[str, Callable[[Row], Any], Callable[[Any], Any]]]:
        return [
            (
                name,
                field.get_attribute
                if field.source == "*" or isinstance(field, Rows)
                else attrgetter(str(field.source)),
                field.to_representation,
            )
            for name, field in self.fields.items()
        ]


class Time(serializers.DateTimeField):
    def to_representation(self, value: Any) -> str:
        return str(value.astimezone(UTC).isoformat()).replace("+00:00", "Z")


class OptionalMethod(serializers.SerializerMethodField):
    """One that some callers are not shown. The schema takes any read-only field for required."""

    def __init__(self) -> None:
        super().__init__(required=False)
        self.read_only = False


class Rows(serializers.ListSerializer[Any]):
    """A list of an order's rows, which the function `read` gives."""

    def __init__(self, read: Callable[[Order], Iterable[Any]], **options: Any) -> None:
        super().__init__(**options)
        self._read = read

    def get_attribute(self, instance: Order) -> Any:
        return self._read(instance)


def _splits_of(order: Order) -> Iterable[Split]:
    loaded: list[Split] | None = getattr(order, "loaded_splits", None)
    if loaded is None and order.may_have_splits:
        return order.splits.select_related("seller")
    return loaded or ()


class AttemptSerializer(Output[Attempt]):
    id = serializers.CharField()
    provider = serializers.CharField()
    flow = serializers.CharField()
    status = serializers.ChoiceField(AttemptStatus.values)
    url = serializers.SerializerMethodField()
    client_secret = serializers.SerializerMethodField()
    failure_code = serializers.CharField(allow_blank=True)
    created_at = Time()

    # A link that we left may still take money, so it is shown to nobody.
    def get_url(self, attempt: Attempt) -> str | None:
        return attempt.url or None if attempt.is_offered else None

    def get_client_secret(self, attempt: Attempt) -> str | None:
        return attempt.client_secret or None if attempt.is_offered else None


class CustomerSerializer(Output[Order]):
    email = serializers.CharField(source="customer_email", allow_blank=True)
    phone = serializers.CharField(source="customer_phone", allow_blank=True)
    name = serializers.CharField(source="customer_name", allow_blank=True)


class SplitSerializer(Output[Split]):
    seller = serializers.CharField(source="seller_id")
    seller_reference = serializers.CharField(source="seller.reference")
    amount = serializers.IntegerField()
    commission = serializers.IntegerField()
    net = serializers.IntegerField()
    refunded = serializers.IntegerField()
    released = serializers.BooleanField()


class ExternalPaymentSerializer(Output[Payment]):
    id = serializers.CharField()
    reference = serializers.CharField()
    method = serializers.CharField()
    collected_by = serializers.CharField(source="collected_by_id", allow_null=True)
    created_at = Time()


class CustomerOrderSerializer(Output[Order]):
    """An order as its own `client_token` may see it."""

    id = serializers.CharField()
    reference = serializers.CharField()
    status = serializers.ChoiceField(OrderStatus.values)
    amount = serializers.IntegerField()
    currency = serializers.CharField()
    amount_paid = serializers.IntegerField()
    amount_refunded = serializers.IntegerField()
    amount_disputed = serializers.IntegerField()
    capture = serializers.CharField()
    description = serializers.CharField(allow_blank=True)
    customer = CustomerSerializer(source="*")
    country = serializers.CharField(allow_blank=True)
    providers = serializers.ListField(child=serializers.CharField())
    return_url = serializers.CharField(allow_blank=True)
    expires_at = Time(allow_null=True)
    attempts = Rows(Order.all_attempts, child=AttemptSerializer())
    pay_url = serializers.CharField(required=False)
    client_token = serializers.CharField(required=False)
    created_at = Time()


class OrderSerializer(CustomerOrderSerializer):
    """A `client_token` sees an order without its metadata, commission, hold and splits."""

    metadata = serializers.DictField(required=False)
    commission_bps = serializers.IntegerField(required=False)
    hold = serializers.BooleanField(required=False)
    splits = Rows(_splits_of, child=SplitSerializer(), required=False)
    external_payment = OptionalMethod()

    @extend_schema_field(ExternalPaymentSerializer(allow_null=True))
    def get_external_payment(self, order: Order) -> dict[str, Any] | None:
        payments = getattr(order, "loaded_external", None)
        if payments is None and order.status in PAID:
            payments = order.payments.filter(provider=EXTERNAL)
        return show(ExternalPaymentSerializer, payments[0]) if payments else None


def with_order_details(orders: QuerySet[Order]) -> QuerySet[Order]:
    return orders.select_related("merchant").prefetch_related(  # type: ignore[no-redef]
        Prefetch("attempts", to_attr="loaded_attempts"),
        Prefetch("splits", Split.objects.select_related("seller"), to_attr="loaded_splits"),
        Prefetch("payments", Payment.objects.filter(provider=EXTERNAL), to_attr="loaded_external"),
    )


class TransferSerializer(Output[Any]):
    id = serializers.CharField()
    reference = serializers.CharField()
    status = serializers.ChoiceField(TransferStatus.values, source="status_for_shop")
    amount = serializers.IntegerField()
    currency = serializers.CharField()
    provider = serializers.CharField()
    origin = serializers.ChoiceField(Transfer.Origin.values)
    order = serializers.CharField(source="order_id", allow_null=True)
    needs_review = serializers.SerializerMethodField()
    waiting_for = serializers.SerializerMethodField()
    failure_code = serializers.SerializerMethodField()
    retry_of = serializers.CharField(source="retry_of_id", allow_null=True)
    external = serializers.SerializerMethodField()
    created_at = Time()

    def get_external(self, transfer: Transfer) -> bool:
        return transfer.origin == Transfer.Origin.EXTERNAL

    def get_needs_review(self, transfer: Transfer) -> bool:
        known: bool | None = getattr(transfer, "has_open_case", None)
        return _open_cases(transfer.id).exists() if known is None else known

    def get_failure_code(self, transfer: Transfer) -> str | None:
        return transfer.failure_code if transfer.status_for_shop == TransferStatus.FAILED else None

    def get_waiting_for(self, transfer: Refund | Payout) -> str | None:
        if transfer.status != TransferStatus.PENDING:
            return None
        if hasattr(transfer, "wait"):
            return transfer.wait or None
        return _waits(type(transfer), transfer.id).first()


def _open_cases(subject_id: object) -> QuerySet[Case]:
    return Case.objects.filter(subject_id=subject_id, closed_at=None)


def _waits(model: type[Transfer], transfer_id: object) -> QuerySet[Operation, str]:
    operations = Operation.objects.filter(**{str(model._meta.model_name): transfer_id})
    return operations.exclude(waiting_for="").values_list("waiting_for", flat=True)


def with_transfer_details(transfers: QuerySet[Sent]) -> QuerySet[Sent]:
    """So that `needs_review` and `waiting_for` cost no query for each row of a list."""
    return transfers.annotate(
        has_open_case=Exists(_open_cases(OuterRef("id"))),
        wait=Subquery(_waits(transfers.model, OuterRef("id"))[:1]),
    )


class RefundSerializer(TransferSerializer):
    reason = serializers.CharField(allow_blank=True)
    destination = serializers.DictField(child=serializers.CharField(), allow_null=True)
    repaid_by = serializers.CharField(source="repaid_by_id", allow_null=True)
    surplus = serializers.SerializerMethodField()

    def get_surplus(self, refund: Refund) -> bool:
        return refund.payment.role != Payment.Role.KEPT


class PayoutSerializer(TransferSerializer):
    seller = serializers.CharField(source="seller_id", allow_null=True)
    run = serializers.CharField(source="run_id", allow_null=True)
    description = serializers.CharField(allow_blank=True)
    destination = serializers.DictField(child=serializers.CharField())


class SellerSerializer(Output[Seller]):
    id = serializers.CharField()
    reference = serializers.CharField()
    name = serializers.CharField()
    provider = serializers.CharField()
    destination = serializers.DictField(child=serializers.CharField())
    payouts = serializers.ChoiceField(Seller.Payouts.values)
    balances = serializers.SerializerMethodField()
    held = serializers.SerializerMethodField()
    created_at = Time()

    def get_balances(self, seller: Seller) -> dict[str, int]:
        return {balance.currency: balance.available for balance in seller.balances.all()}

    def get_held(self, seller: Seller) -> dict[str, int]:
        return {balance.currency: balance.held for balance in seller.balances.all()}


class EventSerializer(Output[Any]):
    id = serializers.CharField()
    type = serializers.CharField()
    created_at = Time()
    data = serializers.DictField()  # type: ignore[assignment]


@cache
def shared(serializer: type[serializers.Serializer[Any]]) -> serializers.Serializer[Any]:
    """One instance per class: building its fields costs more than the rest of a request."""
    return serializer()


def show(serializer: type[serializers.Serializer[Any]], instance: object) -> dict[str, Any]:
    return shared(serializer).to_representation(instance)
