"""A payout run, and its preview, as the shop sees them."""

from typing import Any
from urllib.parse import urlencode

from django.conf import settings
from rest_framework import serializers

from payments.models import Merchant, PayoutRun, RunLine
from payments.reasons import WaitingFor
from payments.representations import Output, Time, show
from payments.services.actions.runs.making import run_id
from payments.services.actions.runs.plan import Planned
from payments.services.actions.runs.preview import preview_page, preview_run
from payments.services.actions.runs.progress import Tally, progress_of
from payments.services.base.signs import is_recovering
from payments.services.dispatch import Funding

Json = dict[str, Any]


class TallySerializer(Output[Tally]):
    count = serializers.IntegerField()
    amount = serializers.IntegerField()


class GroupSerializer(TallySerializer):
    reason = serializers.CharField()


class PlannedSerializer(Output[Planned | RunLine]):
    seller = serializers.CharField(source="seller.id")
    seller_reference = serializers.CharField(source="seller.reference")
    available = serializers.IntegerField()
    amount = serializers.IntegerField()
    reason = serializers.SerializerMethodField()

    def get_reason(self, line: Planned | RunLine) -> str | None:
        return str(line.reason) or None


class RunLineSerializer(PlannedSerializer):
    payout = serializers.CharField(allow_null=True)
    status = serializers.CharField(allow_null=True)
    not_retried = serializers.CharField(allow_blank=True)


class RunSummarySerializer(Output[PayoutRun]):
    id = serializers.CharField()
    reference = serializers.CharField()
    status = serializers.ChoiceField(PayoutRun.Status.values)
    currency = serializers.CharField()
    minimum = serializers.IntegerField()
    description = serializers.CharField(allow_blank=True)
    created_at = Time()


class RunSerializer(RunSummarySerializer):
    waiting_for = serializers.CharField(allow_null=True)
    sellers_done = serializers.IntegerField()
    sellers_to_come = serializers.IntegerField()
    pending = TallySerializer()
    succeeded = TallySerializer()
    failed = TallySerializer()
    to_retry = TallySerializer()
    waiting = GroupSerializer(many=True)
    left_out = GroupSerializer(many=True)


class NeedSerializer(Output[Funding]):
    provider = serializers.CharField()
    count = serializers.IntegerField()
    amount = serializers.IntegerField()
    waiting = serializers.IntegerField()
    fees = serializers.IntegerField()
    balance = serializers.IntegerField(allow_null=True)
    shortfall = serializers.IntegerField(allow_null=True)
    balance_error = serializers.CharField(source="unread", allow_blank=True)


class RunPreviewSerializer(serializers.Serializer[Any]):
    preview = serializers.BooleanField()
    reference = serializers.CharField()
    currency = serializers.CharField()
    minimum = serializers.IntegerField()
    existing_run = serializers.CharField(allow_null=True)
    count = serializers.IntegerField()
    amount = serializers.IntegerField()
    left_out = GroupSerializer(many=True)
    accounts = NeedSerializer(many=True)
    results = PlannedSerializer(many=True)
    next = serializers.CharField(allow_null=True)


def show_run(run: PayoutRun) -> Json:
    progress = progress_of(run)
    return {
        **show(RunSummarySerializer, run),
        "waiting_for": WaitingFor.RECOVERY if run.due_at and is_recovering() else None,
        "sellers_done": progress.sellers_done,
        "sellers_to_come": progress.sellers_to_come,
        **{status: show(TallySerializer, each) for status, each in progress.payouts.items()},
        "to_retry": show(TallySerializer, progress.to_retry),
        "waiting": _groups(progress.waiting),
        "left_out": _groups(progress.left_out),
    }


def show_preview(merchant: Merchant, reference: str, currency: str, minimum: int) -> Json:
    preview = preview_run(merchant, currency, minimum)
    existing = PayoutRun.objects.filter(id=run_id(merchant, reference))
    terms = {"currency": currency, "minimum": minimum}
    return {
        "preview": True,
        "reference": reference,
        **terms,
        "existing_run": existing.values_list("id", flat=True).first(),
        **show(TallySerializer, preview.paid),
        "left_out": _groups(preview.left_out),
        "accounts": [show(NeedSerializer, need) for need in preview.accounts],
        **show_preview_page(merchant, {**terms, "limit": 100}),
    }


def show_preview_page(merchant: Merchant, query: Json) -> Json:
    page, last = preview_page(
        merchant,
        query["currency"],
        query["minimum"],
        limit=query["limit"],
        after=query.get("cursor", ""),
        left_out=query.get("left_out"),
    )
    onward = urlencode({**query, "cursor": last})
    return {
        "results": [show(PlannedSerializer, each) for each in page],
        "next": f"{settings.PAYONCE_PUBLIC_URL}/api/payout-runs/preview?{onward}" if last else None,
    }


def _groups(tallies: dict[str, Tally]) -> list[Json]:
    return [{"reason": str(name), **show(TallySerializer, each)} for name, each in tallies.items()]
