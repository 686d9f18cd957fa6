"""The API for the shop's endpoints."""

from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request

from payments.api.access import Caller
from payments.api.answers import json_answer
from payments.api.base import OTHER_KEYS, ApiViewSet
from payments.api.fields import Input, Name, OneOf
from payments.api.inputs import CursorQuery, PageQuery
from payments.api.schema import page_of, reads, writes
from payments.models import Event
from payments.representations import Time, show
from payments.services.base.errors import Invalid
from webhooks.models import Endpoint, OutboundDelivery
from webhooks.outbox.deliveries import resend
from webhooks.outbox.endpoints import create_endpoint, disable_endpoint, rotate_secret


class EndpointInput(Input):
    url = serializers.CharField(max_length=2000)


class ResendInput(Input):
    event = Name()


class DeliveryQuery(PageQuery):
    status = OneOf(OutboundDelivery.Status.values, required=False)
    cursor = serializers.IntegerField(min_value=1, max_value=2**53, required=False)


class EndpointSerializer(serializers.Serializer[Any]):
    id = serializers.CharField()
    url = serializers.CharField()
    scopes = serializers.ListField(child=serializers.CharField())
    created_at = Time()
    disabled_at = Time(allow_null=True)


class EndpointWithSecretSerializer(EndpointSerializer):
    secret = serializers.CharField()


class DeliverySerializer(serializers.Serializer[Any]):
    event = serializers.CharField(source="event.id")
    endpoint = serializers.CharField(source="endpoint_id")
    status = serializers.ChoiceField(OutboundDelivery.Status.values)
    tries = serializers.IntegerField()
    last_error = serializers.CharField(allow_blank=True)
    next_try_at = Time(source="due_at", allow_null=True)
    finished_at = Time(allow_null=True)


class ScopedCaller(Caller):
    @property
    def idempotency_caller(self) -> str:
        # A replay skips the view, and would hand a wider endpoint's secret to a narrower API key.
        return f"{super().idempotency_caller}:{','.join(sorted(self.scopes))}"


class EndpointViewSet(ApiViewSet):
    idempotency = OTHER_KEYS
    scope = ""  # each endpoint has its own

    def perform_authentication(self, request: Request) -> None:
        caller: object = request.user
        if isinstance(caller, Caller):
            request.user = ScopedCaller(**vars(caller))  # type: ignore[assignment]

    def reveals_secret(self, request: Request) -> bool:
        return request.method == "POST"

    def endpoints(self) -> QuerySet[Endpoint]:
        """To an API key, an endpoint with a scope that it lacks does not exist, but for `read`."""
        if self.caller.reads_all(self.request):
            return self.caller.merchant.endpoints.all()
        return self.caller.merchant.endpoints.filter(scopes__contained_by=self.caller.scopes)

    def endpoint(self, id: str) -> Endpoint:
        return get_object_or_404(self.endpoints(), id=id)

    @writes("Register an endpoint", EndpointInput, EndpointWithSecretSerializer, [201])
    def create(self, request: Request) -> HttpResponse:
        url, caller = self.body(EndpointInput)["url"], self.caller
        scopes = caller.event_scopes
        made = create_endpoint(caller.merchant, url=url, scopes=scopes, source=caller.name)
        return json_answer(show(EndpointWithSecretSerializer, made), 201)

    @reads("List endpoints, newest first", page_of(EndpointSerializer), CursorQuery)
    def list(self, request: Request) -> HttpResponse:
        return self.newest_first(self.endpoints(), self.query(CursorQuery), EndpointSerializer)

    @reads("Read an endpoint", EndpointSerializer)
    def retrieve(self, request: Request, id: str) -> HttpResponse:
        return json_answer(show(EndpointSerializer, self.endpoint(id)))

    @writes("Rotate an endpoint's secret", None, EndpointWithSecretSerializer, [200])
    @action(["POST"], detail=True)
    def rotate(self, request: Request, id: str) -> HttpResponse:
        self.body(Input)
        endpoint = rotate_secret(self.endpoint(id), source=self.caller.name)
        return json_answer(show(EndpointWithSecretSerializer, endpoint))

    @writes("Disable an endpoint for good", None, EndpointSerializer, [200])
    @action(["POST"], detail=True)
    def disable(self, request: Request, id: str) -> HttpResponse:
        self.body(Input)
        endpoint = disable_endpoint(self.endpoint(id), source=self.caller.name)
        return json_answer(show(EndpointSerializer, endpoint))

    @writes("Send an event to an endpoint again", ResendInput, DeliverySerializer, [202])
    @action(["POST"], detail=True)
    def resend(self, request: Request, id: str) -> HttpResponse:
        event_id, endpoint = self.body(ResendInput)["event"], self.endpoint(id)
        event = Event.objects.filter(merchant=self.caller.merchant, id=event_id).first()
        if event is None:
            raise Invalid("event", "There is no such event among those that this endpoint may see.")
        delivery = resend(event, endpoint, source=self.caller.name)
        return json_answer(show(DeliverySerializer, delivery), 202)

    @reads("List deliveries, newest first", page_of(DeliverySerializer), DeliveryQuery)
    @action(["GET"], detail=True)
    def deliveries(self, request: Request, id: str) -> HttpResponse:
        query = self.query(DeliveryQuery)
        rows = self.endpoint(id).deliveries.select_related("event").defer("event__data")
        if "status" in query:
            rows = rows.filter(status=query["status"])
        if "cursor" in query:
            rows = rows.filter(id__lt=query["cursor"])
        return self.page(rows.order_by("-id"), query, DeliverySerializer, "cursor")
