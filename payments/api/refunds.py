from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from rest_framework.decorators import action
from rest_framework.exceptions import PermissionDenied
from rest_framework.request import Request

from idempotency.subjects import attach
from payments.api import inputs
from payments.api.answers import json_answer
from payments.api.base import ApiViewSet
from payments.api.fields import Input
from payments.api.schema import page_of, reads, writes
from payments.models import Order, Refund
from payments.representations import RefundSerializer, show, with_transfer_details
from payments.services.actions.refunds import refund_order, retry_refund


class RefundViewSet(ApiViewSet):
    scope = "refunds"

    def refunds(self) -> QuerySet[Refund]:
        refunds = Refund.objects.filter(merchant=self.caller.merchant).select_related("payment")
        return with_transfer_details(refunds)

    @writes("Refund an order", inputs.RefundInput, RefundSerializer, [202, 200])
    def create(self, request: Request) -> HttpResponse:
        body = self.body(inputs.RefundInput)
        if "destination" in body:
            self._require_too("payouts", "destination")
        if "repaid_by" in body:
            self._require_too("books", "repaid_by")
        order = self.named(Order, body.pop("order"))
        attach(request, order.id)
        refund, created = refund_order(order, source=self.caller.name, **body)
        return json_answer(show(RefundSerializer, refund), 202 if created else 200)

    @reads("List refunds, newest first", page_of(RefundSerializer), inputs.TransferQuery)
    def list(self, request: Request) -> HttpResponse:
        return self.newest_first(self.refunds(), self.query(inputs.TransferQuery), RefundSerializer)

    @reads("Read a refund", RefundSerializer)
    def retrieve(self, request: Request, id: str) -> HttpResponse:
        return json_answer(show(RefundSerializer, get_object_or_404(self.refunds(), id=id)))

    @writes("Retry a failed refund", None, RefundSerializer, [202])
    @action(["POST"], detail=True)
    def retry(self, request: Request, id: str) -> HttpResponse:
        self.body(Input)
        refund = get_object_or_404(self.refunds(), id=id)
        if refund.by_payout:
            self._require_too("payouts", "destination")
        attach(request, refund.order_id or refund.id)
        successor, _ = retry_refund(refund, self.caller.name)
        return json_answer(show(RefundSerializer, successor), 202)

    def _require_too(self, scope: str, field: str) -> None:
        if scope not in self.caller.scopes:
            raise PermissionDenied(f"A refund with `{field}` needs the `{scope}` scope too.")
