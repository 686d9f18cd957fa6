from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from rest_framework.decorators import action
from rest_framework.request import Request

from idempotency.subjects import attach
from payments.api import inputs
from payments.api.answers import json_answer
from payments.api.base import OTHER_KEYS, ApiViewSet
from payments.api.fields import Input
from payments.api.schema import page_of, reads, writes
from payments.models import Payout, Seller
from payments.representations import PayoutSerializer, SellerSerializer, show, with_transfer_details
from payments.services.actions.external import record_payout
from payments.services.actions.payouts import pay_seller, retry_payout
from payments.services.actions.sellers import create_seller, update_seller


class SellerViewSet(ApiViewSet):
    scope = "payouts"
    idempotency = OTHER_KEYS

    def sellers(self) -> QuerySet[Seller]:
        return Seller.objects.filter(merchant=self.caller.merchant).prefetch_related("balances")

    @writes("Create a seller", inputs.SellerInput, SellerSerializer, [201, 200])
    def create(self, request: Request) -> HttpResponse:
        seller, created = create_seller(self.caller.merchant, **self.body(inputs.SellerInput))
        attach(request, seller.id)
        return json_answer(show(SellerSerializer, seller), 201 if created else 200)

    @reads("List sellers, newest first", page_of(SellerSerializer), inputs.ListQuery)
    def list(self, request: Request) -> HttpResponse:
        return self.newest_first(self.sellers(), self.query(inputs.ListQuery), SellerSerializer)

    @reads("Read a seller", SellerSerializer)
    def retrieve(self, request: Request, id: str) -> HttpResponse:
        return json_answer(show(SellerSerializer, get_object_or_404(self.sellers(), id=id)))

    @writes("Change a seller", inputs.SellerChangeInput, SellerSerializer, [200])
    def change(self, request: Request, id: str) -> HttpResponse:
        attach(request, get_object_or_404(self.sellers(), id=id).id)
        seller = update_seller(id, self.caller.name, **self.body(inputs.SellerChangeInput))
        return json_answer(show(SellerSerializer, seller))


class PayoutViewSet(ApiViewSet):
    scope = "payouts"

    def payouts(self) -> QuerySet[Payout]:
        payouts = Payout.objects.filter(merchant=self.caller.merchant)
        return with_transfer_details(payouts)

    @writes("Pay a seller", inputs.PayoutInput, PayoutSerializer, [202, 200])
    def create(self, request: Request) -> HttpResponse:
        body = self.body(inputs.PayoutInput)
        seller = self.named(Seller, body.pop("seller"))
        attach(request, seller.id)
        pay = record_payout if body.pop("external", False) else pay_seller
        payout, created = pay(seller, source=self.caller.name, **body)
        return json_answer(show(PayoutSerializer, payout), 202 if created else 200)

    @reads("List payouts, newest first", page_of(PayoutSerializer), inputs.PayoutQuery)
    def list(self, request: Request) -> HttpResponse:
        return self.newest_first(self.payouts(), self.query(inputs.PayoutQuery), PayoutSerializer)

    @reads("Read a payout", PayoutSerializer)
    def retrieve(self, request: Request, id: str) -> HttpResponse:
        return json_answer(show(PayoutSerializer, get_object_or_404(self.payouts(), id=id)))

    @writes("Retry a failed payout", None, PayoutSerializer, [202])
    @action(["POST"], detail=True)
    def retry(self, request: Request, id: str) -> HttpResponse:
        self.body(Input)
        payout = get_object_or_404(self.payouts(), id=id)
        attach(request, payout.order_id or payout.id)
        successor, _ = retry_payout(payout, self.caller.name)
        return json_answer(show(PayoutSerializer, successor), 202)
