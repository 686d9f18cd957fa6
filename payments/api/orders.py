from dataclasses import asdict
from typing import Any

from django.db.models import QuerySet
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request

from idempotency.finishers import finish_later
from idempotency.subjects import attach
from payments import finishers
from payments.api import inputs
from payments.api.answers import json_answer
from payments.api.base import ApiViewSet
from payments.api.fields import Input
from payments.api.schema import page_of, reads, writes
from payments.models import Order
from payments.representations import (
    AttemptSerializer,
    CustomerOrderSerializer,
    OrderSerializer,
    show,
    with_order_details,
)
from payments.services.actions.captures import capture_order
from payments.services.actions.checkout import begin_checkout
from payments.services.actions.orders import create_order, refuse_if_paid, release_order
from payments.services.base import references
from payments.services.base.errors import Invalid


class CheckoutSerializer(serializers.Serializer[Any]):
    order = OrderSerializer()
    attempt = AttemptSerializer(allow_null=True)


class OrderViewSet(ApiViewSet):
    customer_actions = ["retrieve"]

    def orders(self) -> QuerySet[Order]:
        orders = Order.objects.filter(merchant=self.caller.merchant)
        return orders.filter(id=self.caller.order_id) if self.caller.order_id else orders

    @writes("Create an order", inputs.OrderInput, OrderSerializer, [201, 200])
    def create(self, request: Request) -> HttpResponse:
        order, created = create_order(self.caller.merchant, **self.body(inputs.OrderInput))
        attach(request, order.id, finishers.ORDER, {"order": order.id})
        return json_answer(show(OrderSerializer, order), 201 if created else 200)

    @reads("List orders, newest first", page_of(OrderSerializer), inputs.OrderQuery)
    def list(self, request: Request) -> HttpResponse:
        query = self.query(inputs.OrderQuery)
        return self.newest_first(with_order_details(self.orders()), query, OrderSerializer)

    @reads("Read an order", OrderSerializer)
    def retrieve(self, request: Request, id: str) -> HttpResponse:
        order = get_object_or_404(with_order_details(self.orders()), id=id)
        shape = CustomerOrderSerializer if self.caller.order_id else OrderSerializer
        return json_answer(show(shape, order))

    @writes("Capture an authorised order", inputs.CaptureInput, OrderSerializer, [202])
    @action(["POST"], detail=True)
    def capture(self, request: Request, id: str) -> HttpResponse:
        order = capture_order(self._subject(id).id, **self.body(inputs.CaptureInput))
        return json_answer(show(OrderSerializer, order), 202)

    @writes("Cancel an order", None, OrderSerializer, [202])
    @action(["POST"], detail=True)
    def cancel(self, request: Request, id: str) -> HttpResponse:
        self.body(Input)
        refuse_if_paid(self._subject(id))
        return finish_later(request, finishers.CANCEL, {"order": id})

    @writes("Release held shares", inputs.ReleaseInput, OrderSerializer, [200])
    @action(["POST"], detail=True)
    def release(self, request: Request, id: str) -> HttpResponse:
        body = self.body(inputs.ReleaseInput)
        order = release_order(self._subject(id).id, self.caller.name, **body)
        return json_answer(show(OrderSerializer, order))

    def _subject(self, order_id: str) -> Order:
        order = get_object_or_404(self.orders(), id=order_id)
        attach(self.request, order.id)
        return order


class CheckoutViewSet(ApiViewSet):
    customer_actions = ["create"]

    @writes("Get a way to pay an order", inputs.CheckoutInput, CheckoutSerializer, [200])
    def create(self, request: Request) -> HttpResponse:
        body, caller = self.body(inputs.CheckoutInput), self.caller
        try:
            order = references.lock_order_named(caller.merchant, body.pop("order"), caller.order_id)
        except Invalid as error:
            if caller.order_id:
                raise Http404 from error
            raise
        view = {"order": order.id, "customer": bool(caller.order_id)}
        attach(request, order.id, finishers.CHECKOUT, view)
        checkout = begin_checkout(order, **body)
        argument = {**view, "checkout": asdict(checkout)}
        return finish_later(request, finishers.CHECKOUT, argument, queue=checkout.provider)
