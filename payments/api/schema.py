"""How the API describes itself in OpenAPI."""

from collections.abc import Callable, Iterable
from functools import cache
from typing import Any, TypeVar

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.utils import (
    OpenApiParameter,
    OpenApiResponse,
    PolymorphicProxySerializer,
    extend_schema,
    extend_schema_serializer,
)
from rest_framework import serializers

from payments.api.fields import Input

View = TypeVar("View", bound=Callable[..., Any])

_ERRORS = {
    400: "Malformed. Mend it; the same key serves.",
    401: "No valid API key or client token.",
    403: "Not allowed to this key or token.",
    404: "No such object.",
    413: "The body is larger than 256 KiB.",
    429: "Too many requests. Retry after `Retry-After`.",
    503: "Retry with the same key after `Retry-After`.",
}
_POST_ERRORS = {
    409: "With `Retry-After`, retry with the same key. Without it, this is the answer.",
    415: "The body is not `application/json`.",
    422: "The key was used for another request.",
}
_KEY = OpenApiParameter(
    "Idempotency-Key",
    {"type": "string", "pattern": "^[!-~]{1,255}$"},
    OpenApiParameter.HEADER,
    required=True,
    description="A new random value for each thing you mean to do, and the same on every retry.",
)


class FaultSerializer(serializers.Serializer[Any]):
    field = serializers.CharField(allow_blank=True)
    cause = serializers.CharField()


class ProblemSerializer(serializers.Serializer[Any]):
    type = serializers.CharField()
    title = serializers.CharField()
    status = serializers.IntegerField()
    code = serializers.CharField(help_text="Stable: branch on this.")
    detail = serializers.CharField(help_text="What to do.")
    errors = FaultSerializer(many=True, required=False)  # type: ignore[assignment]


class BearerScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = "payments.api.access.BearerAuthentication"
    name = "bearer"

    def get_security_definition(self, auto_schema: AutoSchema) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer", "description": "An API key or a client token."}


class ApiSchema(AutoSchema):
    """Adds what holds for every call: its key, the form of its id, and its name."""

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


def _problems(errors: dict[int, str]) -> dict[Any, Any]:
    return {
        (status, "application/problem+json"): OpenApiResponse(ProblemSerializer, meaning)
        for status, meaning in errors.items()
    }


def reads(summary: str, answer: Any, query: type[Input] | None = None) -> Callable[[View], View]:
    parameters = [query] if query else []
    responses = {200: answer, **_problems(_ERRORS)}
    return extend_schema(summary=summary, parameters=parameters, responses=responses)


def writes(
    summary: str, body: type[Input] | None, answer: Any, statuses: Iterable[int]
) -> Callable[[View], View]:
    responses = {**dict.fromkeys(statuses, answer), **_problems(_ERRORS | _POST_ERRORS)}
    return extend_schema(summary=summary, request=body, responses=responses)


def either(name: str, *answers: type[serializers.Serializer[Any]]) -> PolymorphicProxySerializer:
    return PolymorphicProxySerializer(name, list(answers), resource_type_field_name=None)


@cache
def page_of(item: type[serializers.Serializer[Any]]) -> type:
    members = {"results": item(many=True), "next": serializers.CharField(allow_null=True)}
    page = type(item.__name__.replace("Serializer", "Page"), (serializers.Serializer,), members)
    # Otherwise a `list` action would be described as an array of pages.
    return extend_schema_serializer(many=False)(page)
