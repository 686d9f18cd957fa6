import re
from typing import Any
from urllib.parse import urlencode

from django.conf import settings
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.utils import translation
from rest_framework import serializers
from rest_framework.fields import empty
from rest_framework.request import Request

from payments.api.answers import json_answer
from payments.api.base import ApiViewSet
from payments.api.fields import DayOrMoment, Input, Name, OneOf
from payments.api.inputs import CURRENCIES
from payments.api.schema import reads
from payments.filters import moment_from, moment_to
from payments.models import Seller, StatementLine
from payments.representations import Output, Time, show
from payments.services.base.errors import Invalid
from payments.services.splits import describe_line, reference_on, statement_of


class StatementQuery(Input):
    currency = OneOf(CURRENCIES, required=False)
    to = DayOrMoment(required=False)
    language = OneOf(list(dict(settings.LANGUAGES)), default="en")
    limit = serializers.IntegerField(min_value=1, max_value=500, default=100)
    cursor = Name(required=False)

    def get_fields(self) -> dict[str, Any]:
        # Python allows no attribute of this name.
        first = DayOrMoment(required=False)
        return {"from": first, **super().get_fields()}

    def run_validation(self, data: Any = empty) -> Any:
        """A form that is left blank sends `from=&to=`."""
        return super().run_validation({name: text for name, text in data.items() if text})


class StatementLineSerializer(Output[StatementLine]):
    number = serializers.IntegerField()
    created_at = Time(source="booked_at")
    type = serializers.ChoiceField(StatementLine.Kind.values, source="kind")
    description = serializers.SerializerMethodField()
    amount = serializers.IntegerField()
    balance = serializers.IntegerField()
    held = serializers.IntegerField()
    gross = serializers.IntegerField(allow_null=True)
    commission = serializers.IntegerField(allow_null=True)
    order = serializers.CharField(source="order_id", allow_null=True)
    order_reference = serializers.CharField(allow_null=True)
    subject = serializers.CharField(source="subject_id")
    reference = serializers.SerializerMethodField()

    def get_description(self, line: StatementLine) -> str:
        return describe_line(line)

    def get_reference(self, line: StatementLine) -> str | None:
        return reference_on(line) or None


class StatementSerializer(serializers.Serializer[Any]):
    seller = serializers.CharField()
    currency = serializers.CharField()
    opening = serializers.IntegerField()
    closing = serializers.IntegerField()
    opening_held = serializers.IntegerField()
    closing_held = serializers.IntegerField()
    results = StatementLineSerializer(many=True)
    next = serializers.CharField(allow_null=True)


class StatementViewSet(ApiViewSet):
    scope = "payouts"

    @reads("Read a seller's statement, oldest line first", StatementSerializer, StatementQuery)
    def statement(self, request: Request, id: str) -> HttpResponse:
        seller = get_object_or_404(Seller, merchant=self.caller.merchant, id=id)
        query = self.query(StatementQuery)
        first, last = query.get("from"), query.get("to")
        if first and last and moment_to(last) < moment_from(first):
            raise Invalid("to", "It is before `from`.")
        currency = query.get("currency") or _only_currency(seller)
        after, up_to = _read_cursor(query["cursor"]) if "cursor" in query else (0, None)
        statement = statement_of(seller, currency, first, last, up_to=up_to)
        lines, following = statement.page(after, query["limit"]), None
        if lines and lines[-1].number < statement.closing.number:
            # It names the last line too, so that a sale between two pages changes neither.
            cursor = f"{lines[-1].number}-{statement.closing.number}"
            onward = urlencode({**query, "currency": currency, "cursor": cursor})
            following = f"{settings.PAYONCE_PUBLIC_URL}{request.path}?{onward}"
        with translation.override(query["language"]):
            results = [show(StatementLineSerializer, line) for line in lines]
        return json_answer(
            {
                "seller": seller.id,
                "currency": currency,
                "opening": statement.opening.balance,
                "closing": statement.closing.balance,
                "opening_held": statement.opening.held,
                "closing_held": statement.closing.held,
                "results": results,
                "next": following,
            }
        )


def _only_currency(seller: Seller) -> str:
    codes = sorted(seller.balances.values_list("currency", flat=True))
    if len(codes) != 1:
        has = f"balances in {', '.join(codes)}" if codes else "no balance yet"
        raise Invalid("currency", f"It is required, because this seller has {has}.")
    return codes[0]


def _read_cursor(cursor: str) -> tuple[int, int]:
    if not (match := re.fullmatch("([0-9]{1,15})-([0-9]{1,15})", cursor)):
        raise Invalid("cursor", "It is not from this statement. Follow `next` as it is given.")
    return int(match[1]), int(match[2])
