from django.db.models import Q, QuerySet
from django.http import HttpResponse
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
from payments.api.fields import Flag, Input, Name, NewReference, OneOf, WholeNumber
from payments.api.run_answers import (
    PlannedSerializer,
    RunLineSerializer,
    RunPreviewSerializer,
    RunSerializer,
    RunSummarySerializer,
    show_preview_page,
    show_run,
)
from payments.api.schema import either, page_of, reads, writes
from payments.models import PayoutRun
from payments.money import MAX_AMOUNT
from payments.services.actions.runs.making import retry_run, start_run
from payments.services.actions.runs.progress import with_payouts, with_status


class RunInput(Input):
    reference = NewReference()
    currency = OneOf(inputs.CURRENCIES)
    minimum = WholeNumber(min_value=0, max_value=MAX_AMOUNT, required=False)
    description = inputs.payout_description()
    preview = Flag(required=False)


class RunQuery(inputs.CursorQuery):
    reference = Name(required=False)
    status = OneOf(PayoutRun.Status.values, required=False)


class LineQuery(Input):
    limit = serializers.IntegerField(min_value=1, max_value=500, default=100)
    left_out = serializers.BooleanField(required=False)
    cursor = serializers.IntegerField(min_value=1, max_value=2**53, required=False)


class PreviewQuery(Input):
    currency = OneOf(inputs.CURRENCIES)
    minimum = serializers.IntegerField(min_value=0, max_value=MAX_AMOUNT, default=0)
    limit = serializers.IntegerField(min_value=1, max_value=500, default=100)
    left_out = serializers.BooleanField(required=False)
    cursor = Name(required=False)


class PayoutRunViewSet(ApiViewSet):
    scope = "payouts"

    def runs(self) -> QuerySet[PayoutRun]:
        return with_status(PayoutRun.objects.filter(merchant=self.caller.merchant))

    @writes(
        "Pay every scheduled seller, or preview that",
        RunInput,
        either("RunOrPreview", RunSerializer, RunPreviewSerializer),
        [202, 200],
    )
    def create(self, request: Request) -> HttpResponse:
        body = {"minimum": 0, **self.body(RunInput)}
        if body.pop("preview", False):
            # It reads the providers' balances, so it waits until the key's transaction has ended.
            terms = {name: body[name] for name in ("reference", "currency", "minimum")}
            argument = {"merchant": self.caller.merchant.pk, **terms}
            return finish_later(request, finishers.PREVIEW_RUN, argument)
        run, created = start_run(self.caller.merchant, source=self.caller.name, **body)
        attach(request, run.id)
        return json_answer(show_run(self.runs().get(id=run.id)), 202 if created else 200)

    @reads("List payout runs, newest first", page_of(RunSummarySerializer), RunQuery)
    def list(self, request: Request) -> HttpResponse:
        return self.newest_first(self.runs(), self.query(RunQuery), RunSummarySerializer)

    @reads("Read a payout run, with its progress", RunSerializer)
    def retrieve(self, request: Request, id: str) -> HttpResponse:
        return json_answer(show_run(get_object_or_404(self.runs(), id=id)))

    @reads("List what a run would pay each seller now", page_of(PlannedSerializer), PreviewQuery)
    @action(["GET"], detail=False)
    def preview(self, request: Request) -> HttpResponse:
        return json_answer(show_preview_page(self.caller.merchant, self.query(PreviewQuery)))

    @reads("List what a run did about each seller", page_of(RunLineSerializer), LineQuery)
    @action(["GET"], detail=True)
    def sellers(self, request: Request, id: str) -> HttpResponse:
        query = self.query(LineQuery)
        lines = get_object_or_404(self.runs(), id=id).lines.filter(id__gt=query.get("cursor", 0))
        if "left_out" in query:
            lines = lines.filter(Q(amount=0) if query["left_out"] else Q(amount__gt=0))
        return self.page(with_payouts(lines).order_by("id"), query, RunLineSerializer, "cursor")

    @writes("Retry each of a run's failed payouts once", None, RunSerializer, [202])
    @action(["POST"], detail=True)
    def retry(self, request: Request, id: str) -> HttpResponse:
        self.body(Input)
        attach(request, id)
        retry_run(get_object_or_404(self.runs(), id=id), self.caller.name)
        return json_answer(show_run(self.runs().get(id=id)), 202)
