"""The API's shapes in OpenAPI. Its words and examples are in `reference/`."""

from collections.abc import Callable, Iterable
from functools import cache
from typing import Any, TypeVar

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.utils import (
    OpenApiParameter,
    PolymorphicProxySerializer,
    extend_schema,
    extend_schema_serializer,
)
from rest_framework import serializers

from payments.api.fields import Input
from payments.api.reference.calls import describe_call

View = TypeVar("View", bound=Callable[..., Any])

_KEY = OpenApiParameter(
    "Idempotency-Key",
    {"type": "string", "pattern": "^[!-~]{1,255}$"},
    OpenApiParameter.HEADER,
    required=True,
)


class FaultSerializer(serializers.Serializer[Any]):
    field = serializers.CharField(allow_blank=True)
    cause = serializers.CharField()


class ProblemSerializer(serializers.Serializer[Any]):
    type = serializers.CharField()
    title = serializers.CharField()
    status = serializers.IntegerField()
    code = serializers.CharField()
    detail = serializers.CharField()
    errors = FaultSerializer(many=True, required=False)  # type: ignore[assignment]


class BearerScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = "payments.api.access.BearerAuthentication"
    name = "bearer"

    def get_security_definition(self, auto_schema: AutoSchema) -> dict[str, str]:
        about = "An API key from `payonce create_api_key`, or one order's `client_token`."
        return {"type": "http", "scheme": "bearer", "description": about}


class ApiSchema(AutoSchema):
    """Adds what holds for every call: its key, the form of its id, its name and its words."""

    def get_operation(self, *args: Any, **kwargs: Any) -> dict[str, Any] | None:
        if operation := super().get_operation(*args, **kwargs):
            describe_call(operation, self.view, self.method, self.path)
        return operation

    def get_override_parameters(self) -> list[Any]:
        extra = [_KEY] if self.method == "POST" else []
        if "{id}" in self.path:
            pattern = {"type": "string", "pattern": "^[0-9a-z_]+$"}
            extra.append(OpenApiParameter("id", pattern, OpenApiParameter.PATH))
        return extra

    def get_operation_id(self) -> str:
        collection = self.path.removeprefix("/api/").partition("/")[0]
        return f"{collection.replace('-', '_')}_{self.view.action}"  # type: ignore[attr-defined]


def refuse_unknown_fields(result: dict[str, Any], **_: Any) -> dict[str, Any]:
    """A post-processing hook. Every request's body is an `Input`, which refuses unknown fields."""
    for name, schema in result["components"]["schemas"].items():
        if name.endswith("Request"):
            schema["additionalProperties"] = False
    return result


# It puts `Problem` among the components. Each call's problems are listed by `describe_call`.
_PROBLEM: dict[Any, Any] = {(400, "application/problem+json"): ProblemSerializer}


def reads(summary: str, answer: Any, query: type[Input] | None = None) -> Callable[[View], View]:
    parameters = [query] if query else []
    responses = {200: answer, **_PROBLEM}
    return extend_schema(summary=summary, parameters=parameters, responses=responses)


def writes(
    summary: str, body: type[Input] | None, answer: Any, statuses: Iterable[int]
) -> Callable[[View], View]:
    responses = {**dict.fromkeys(statuses, answer), **_PROBLEM}
    return extend_schema(summary=summary, request=body, responses=responses)


def either(name: str, *answers: type[serializers.Serializer[Any]]) -> PolymorphicProxySerializer:
    return PolymorphicProxySerializer(name, list(answers), resource_type_field_name=None)


@cache
def page_of(item: type[serializers.Serializer[Any]]) -> type:
    members = {"results": item(many=True), "next": serializers.CharField(allow_null=True)}
    page = type(item.__name__.replace("Serializer", "Page"), (serializers.Serializer,), members)
    # Otherwise a `list` action would be described as an array of pages.
    return extend_schema_serializer(many=False)(page)
