"""One call's words: what it does, who may make it, its parameters, answers and examples."""

from http.client import responses
from typing import Any

from payments.api.reference.texts import Json, examples, texts

_OF_EVERY_CALL = (
    *("invalid_request", "unauthenticated", "forbidden"),
    *("rate_limited", "internal_error", "service_unavailable"),
)
_OF_EVERY_POST = (
    *("idempotency_key_missing", "idempotency_key_invalid", "idempotency_key_reused"),
    *("request_in_progress", "request_too_large", "unsupported_media_type"),
)
_REPLAYED = {
    "Idempotent-Replayed": {
        "description": "`true` if this request is a repeat, and nothing was done again.",
        "schema": {"type": "string", "enum": ["true"]},
    }
}
_RETRY_AFTER = {
    "Retry-After": {
        "description": "How many seconds to wait before you send the same request again.",
        "schema": {"type": "integer"},
    }
}


def describe_call(operation: Json, view: Any, method: str, path: str) -> None:
    name, is_post = operation["operationId"], method == "POST"
    words = texts("calls").get(name, {})
    own = {key: each for key, each in examples().items() if each.get("call") == name}
    if "description" in words:
        operation["description"] = f"{words['description']}\n\n{_access(view, is_post)}"
    _describe_parameters(operation, words, own)
    if bodies := _shown(own, "body"):
        operation["requestBody"]["content"]["application/json"]["examples"] = bodies

    answers = {int(s): each for s, each in operation["responses"].items() if s.startswith("2")}
    for status, answer in answers.items():
        answer["description"] = words.get("answers", {}).get(status, "")
        # A repeat's 200 has no example of its own, and looks like the first answer.
        fitting = {key: each for key, each in own.items() if each.get("status", 200) == status}
        answer["content"]["application/json"]["examples"] = _shown(fitting or own, "answer")
        answer |= {"headers": _REPLAYED} if is_post else {}

    codes = [*words.get("refusals", ()), *_OF_EVERY_CALL]
    codes += _OF_EVERY_POST if is_post else ()
    codes += ["not_found"] if "{id}" in path else []
    operation["responses"] |= _problems(codes)


def _access(view: Any, is_post: bool) -> str:
    scopes = [view.scope] if view.scope else ["payments", "refunds", "payouts"]
    scopes += [] if is_post else ["read"]
    said = f"**Scope:** {' or '.join(f'`{scope}`' for scope in scopes)}."
    if view.action in view.customer_actions:
        said += " The order's own `client_token` serves too, from any origin."
    if is_post:
        said += f" Its `Idempotency-Key` is remembered for {view.idempotency.retention.days} days."
    return said


def _describe_parameters(operation: Json, words: Json, own: dict[str, Json]) -> None:
    about_id = texts("groups").get(operation["tags"][0], {}).get("id", "")
    meanings = {**texts("parameters"), "id": about_id, **words.get("parameters", {})}
    # The page sends every value that it fills in, so it gets no id, which would name nothing.
    first = next(iter(own.values()), {})
    filled_in = {"Idempotency-Key": f"example-{operation['operationId']}", **first.get("query", {})}
    for parameter in operation.get("parameters", ()):
        name = parameter["name"]
        parameter |= {"description": meanings[name]} if name in meanings else {}
        parameter |= {"example": filled_in[name]} if name in filled_in else {}


def _shown(chosen: dict[str, Json], part: str) -> Json:
    return {
        name: {"summary": each["summary"], "value": each[part]}
        for name, each in chosen.items()
        if part in each
    }


def _problems(codes: list[str]) -> Json:
    problems = {}
    for status, words in texts("problems").items():
        if meanings := {code: words["codes"][code] for code in codes if code in words["codes"]}:
            lines = "\n".join(f"- `{code}`: {meaning}" for code, meaning in meanings.items())
            content = {
                "schema": {"$ref": "#/components/schemas/Problem"},
                "examples": {
                    code: {"value": _problem(status, code, meaning)}
                    for code, meaning in meanings.items()
                },
            }
            problems[str(status)] = {
                "description": f"{words['advice']}\n\n{lines}",
                "content": {"application/problem+json": content},
                **({"headers": _RETRY_AFTER} if status in (409, 429, 503) else {}),
            }
    return problems


def _problem(status: int, code: str, detail: str) -> Json:
    kind = {"type": "about:blank", "title": responses[status], "status": status}
    return {**kind, "code": code, "detail": detail}
