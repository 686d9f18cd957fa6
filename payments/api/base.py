"""What every view of the API shares."""

from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Any, cast
from urllib.parse import urlencode

from django.conf import settings
from django.db.models import Model, Q, QuerySet
from django.http import HttpResponse, JsonResponse
from rest_framework.exceptions import UnsupportedMediaType
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.renderers import BaseRenderer, JSONRenderer
from rest_framework.request import Request
from rest_framework.serializers import Serializer
from rest_framework.viewsets import ViewSet

from idempotency.policy import Policy
from payments import filters
from payments.api.access import BearerAuthentication, Caller, HasScope, RateLimit
from payments.api.answers import answer_error, json_answer
from payments.api.fields import Input
from payments.api.parsing import MAX_BODY_BYTES, StrictJsonParser, TooLarge
from payments.api.secrecy import without_secrets
from payments.models import Order, Seller, Transfer
from payments.reading import reading
from payments.representations import shared, show
from payments.services.base.errors import Invalid
from payments.services.base.references import Named, find

MONEY_KEYS = Policy(required=True, retention=timedelta(days=30))
OTHER_KEYS = Policy(required=True, retention=timedelta(days=7))


class AlwaysJson(DefaultContentNegotiation):
    def select_renderer(self, request: Any, renderers: Any, format_suffix: Any = None) -> Any:
        return renderers[0], renderers[0].media_type


class ApiViewSet(ViewSet):
    authentication_classes = [BearerAuthentication]
    permission_classes = [HasScope]
    throttle_classes = [RateLimit]
    parser_classes = [StrictJsonParser]
    renderer_classes: Sequence[type[BaseRenderer]] = [JSONRenderer]
    content_negotiation_class = AlwaysJson
    metadata_class = None
    lookup_url_kwarg = "id"
    lookup_value_regex = "[0-9a-z_]+"

    idempotency = MONEY_KEYS
    scope = "payments"
    customer_actions: Sequence[str] = ()

    @property
    def caller(self) -> Caller:
        return cast(Caller, self.request.user)

    def get_exception_handler(self) -> Callable[..., Any]:
        return answer_error

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        if int(request.META.get("CONTENT_LENGTH") or 0) > MAX_BODY_BYTES:
            raise TooLarge
        super().initial(request, *args, **kwargs)

    def finalize_response(self, request: Request, response: Any, *args: Any, **kwargs: Any) -> Any:
        is_answer = isinstance(response, JsonResponse) and response.status_code < 300
        if is_answer and self.caller.may_not_see_tokens and not self.reveals_secret(request):
            response = json_answer(without_secrets(response.content), response.status_code)
        return super().finalize_response(request, response, *args, **kwargs)

    def reveals_secret(self, request: Request) -> bool:
        """Whether this call's purpose is to hand the caller a secret of its own."""
        return False

    def body(self, shape: type[Input]) -> dict[str, Any]:
        # An `amount` put in the query by mistake must not be ignored.
        if self.request.META.get("QUERY_STRING"):
            self.query(Input)
        try:
            data = self.request.data
        except UnsupportedMediaType as error:
            advice = "Content-Type: Send JSON, as `application/json`."
            raise UnsupportedMediaType(self.request.content_type, advice) from error
        return dict(shared(shape).run_validation(data or {}))

    def query(self, shape: type[Input]) -> dict[str, Any]:
        for name, values in self.request.query_params.lists():
            if len(values) > 1:
                raise Invalid(name[:100], "It is given twice.")
        return dict(shared(shape).run_validation(self.request.query_params.dict()))

    def named(self, model: type[Named], name: str) -> Named:
        """The caller's order or seller with this id or reference."""
        rows = model.objects.filter(merchant=self.caller.merchant).select_related("merchant")
        return find(rows, name, str(model._meta.model_name))

    def newest_first(
        self, rows: QuerySet[Any], query: dict[str, Any], shape: type[Serializer[Any]]
    ) -> HttpResponse:
        """A page of a filtered list, from the row that `cursor` names."""
        # Before the filters: that row's status may have changed since the last page.
        if "cursor" in query:
            at = rows.filter(id=query["cursor"]).values_list("created_at", flat=True).first()
            if at is None:
                raise Invalid("cursor", "It is not from this list. Follow `next` as it is given.")
            earlier = Q(created_at__lt=at) | Q(id__lt=query["cursor"])
            rows = rows.filter(earlier, created_at__lte=at)
        rows = rows.filter(self._filters(rows.model, query))
        return self.page(rows.order_by("-created_at", "-id"), query, shape, "cursor")

    def _filters(self, model: type[Model], query: dict[str, Any]) -> Q:
        where = Q(reference=query["reference"]) if "reference" in query else Q()
        if status := query.get("status"):
            where &= Transfer.shown_as(status) if issubclass(model, Transfer) else Q(status=status)
        if "provider" in query:
            where &= filters.at_provider(model, query["provider"])
        if "run" in query:
            where &= Q(run=query["run"])
        if "order" in query:
            where &= Q(order=self.named(Order, query["order"]))
        if "seller" in query:
            where &= filters.of_sellers(model, [self.named(Seller, query["seller"]).id])
        return where

    def page(
        self, rows: QuerySet[Any], query: dict[str, Any], shape: type[Serializer[Any]], cursor: str
    ) -> HttpResponse:
        first, last = query.get("created_from"), query.get("created_to")
        if first and last and filters.moment_to(last) < filters.moment_from(first):
            raise Invalid("created_to", "It is before `created_from`.")
        with reading():
            found = list(rows.filter(filters.in_period(first, last))[: query["limit"] + 1])
        results, following = found[: query["limit"]], None
        if len(found) > len(results):
            onward = urlencode({**query, cursor: results[-1].id})
            following = f"{settings.PAYONCE_PUBLIC_URL}{self.request.path}?{onward}"
        return json_answer({"results": [show(shape, row) for row in results], "next": following})
