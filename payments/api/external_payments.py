from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from rest_framework.request import Request

from idempotency.subjects import attach
from payments.api.answers import json_answer
from payments.api.base import ApiViewSet
from payments.api.fields import Input, Name, NewReference, OneOf
from payments.api.schema import writes
from payments.models import Order, Payment
from payments.representations import OrderSerializer, show, with_order_details
from payments.services.actions.external import record_payment


class ExternalPaymentInput(Input):
    reference = NewReference()
    method = OneOf(Payment.ExternalMethod.values)
    collected_by = Name(required=False, allow_null=True)


class ExternalPaymentViewSet(ApiViewSet):
    scope = "books"

    @writes(
        "Book a payment outside any provider", ExternalPaymentInput, OrderSerializer, [201, 200]
    )
    def record_payment(self, request: Request, id: str) -> HttpResponse:
        body = self.body(ExternalPaymentInput)
        orders = Order.objects.filter(merchant=self.caller.merchant)
        order = get_object_or_404(orders, id=id)
        attach(request, order.id)
        _, created = record_payment(order, source=self.caller.name, **body)
        paid = with_order_details(orders).get(id=id)
        return json_answer(show(OrderSerializer, paid), 201 if created else 200)
