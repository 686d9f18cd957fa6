from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from rest_framework import serializers
from rest_framework.request import Request

from idempotency.subjects import attach
from payments.api import inputs
from payments.api.answers import json_answer
from payments.api.base import ApiViewSet
from payments.api.fields import Input, Name, NewReference, OneOf, Text, WholeNumber
from payments.api.schema import page_of, reads, writes
from payments.models import Adjustment, Seller
from payments.money import MAX_AMOUNT
from payments.representations import Output, Time, show
from payments.services.actions.adjustments import adjust_balance


class AdjustmentInput(Input):
    reference = NewReference()
    seller = Name()
    amount = WholeNumber(
        min_value=-MAX_AMOUNT,
        max_value=MAX_AMOUNT,
        error_messages={"invalid": "It must be a whole number of minor units: 19.99 EUR is 1999."},
    )
    currency = OneOf(inputs.CURRENCIES)
    reason = Text(max_length=500)


class AdjustmentQuery(inputs.CursorQuery):
    reference = Name(required=False)
    seller = Name(required=False)


class AdjustmentSerializer(Output[Adjustment]):
    id = serializers.CharField()
    reference = serializers.CharField()
    seller = serializers.CharField(source="seller_id")
    amount = serializers.IntegerField()
    currency = serializers.CharField()
    reason = serializers.CharField()
    created_at = Time()


class AdjustmentViewSet(ApiViewSet):
    scope = "books"

    def adjustments(self) -> QuerySet[Adjustment]:
        return Adjustment.objects.filter(merchant=self.caller.merchant)

    @writes("Adjust a seller's balance", AdjustmentInput, AdjustmentSerializer, [201, 200])
    def create(self, request: Request) -> HttpResponse:
        body = self.body(AdjustmentInput)
        seller = self.named(Seller, body.pop("seller"))
        attach(request, seller.id)
        adjustment, created = adjust_balance(seller, source=self.caller.name, **body)
        return json_answer(show(AdjustmentSerializer, adjustment), 201 if created else 200)

    @reads("List adjustments, newest first", page_of(AdjustmentSerializer), AdjustmentQuery)
    def list(self, request: Request) -> HttpResponse:
        query = self.query(AdjustmentQuery)
        return self.newest_first(self.adjustments(), query, AdjustmentSerializer)

    @reads("Read an adjustment", AdjustmentSerializer)
    def retrieve(self, request: Request, id: str) -> HttpResponse:
        return json_answer(show(AdjustmentSerializer, get_object_or_404(self.adjustments(), id=id)))
