"""The schema as the service serves it, and whether an answer keeps to it."""

import functools

import jsonschema
import pytest
from django.test import Client


@functools.cache
def served_schema():
    return Client().get("/api/schema", {"format": "json"}).json()


def calls_of(schema):
    """{operationId: (method, path, operation)}"""
    return {
        operation["operationId"]: (method.upper(), path, operation)
        for path, operations in schema["paths"].items()
        for method, operation in operations.items()
    }


def delivery_of(schema):
    (request,) = schema["paths"]["/api/webhook-endpoints"]["post"]["callbacks"]["event"].values()
    return request["post"]


def json_of(body_or_answer):
    return body_or_answer["content"]["application/json"]


def codes_of(answer):
    return list(answer["content"]["application/problem+json"]["examples"])


def report(where, edits):
    if edits := list(dict.fromkeys(edits)):
        pytest.fail(f"In {where}:\n\n" + "\n".join(edits), pytrace=False)


def validate(value, shape):
    whole = {**_strict(shape), "components": _strict_components()}
    jsonschema.Draft7Validator(whole).validate(value)


def checked(call, response):
    """The answer's JSON, once its status, type, shape and problem code are among the call's."""
    answers = calls_of(served_schema())[call][2]["responses"]
    assert str(response.status_code) in answers, (call, response.content)
    described = answers[str(response.status_code)]
    validate(response.json(), described["content"][response["Content-Type"]]["schema"])
    if response.status_code >= 400:
        code = response.json()["code"]
        assert code in codes_of(described), f"calls.yaml, {call}: add {code} to `refusals`"
    return response.json()


@functools.cache
def _strict_components():
    return _strict(served_schema()["components"])


def _strict(node):
    """OpenAPI 3.0 as JSON Schema, in which a field that is not described is a fault."""
    if isinstance(node, list):
        return [_strict(each) for each in node]
    if not isinstance(node, dict):
        return node
    node = {name: _strict(each) for name, each in node.items()}
    node |= {"additionalProperties": False} if "properties" in node else {}
    return {"anyOf": [node, {"type": "null"}]} if node.get("nullable") else node
