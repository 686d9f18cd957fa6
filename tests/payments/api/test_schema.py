"""schemathesis against our own schema. No worker runs, so no made-up address is ever called."""

import uuid

import pytest
import schemathesis
from django.core.handlers.wsgi import WSGIHandler
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from tests.payments.api.reading import codes_of
from tests.payments.external.steps import Bookkeeper
from tests.support.shop import expect


def names_its_problem(context, response, case):
    if response.status_code >= 400:
        described = case.operation.definition.raw["responses"][str(response.status_code)]
        assert response.json()["code"] in codes_of(described)


CHECKS = [
    names_its_problem,
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]


@pytest.fixture
def shop(transactional_db, sandbox):
    return Bookkeeper(sandbox)


@pytest.fixture
def objects(shop):
    """One of each kind, so that made-up requests get past "not found"."""
    seller = shop.seller()
    order = shop.paid_order(splits=[{"seller": seller["id"], "amount": 9000}])
    endpoint = shop.post("webhook-endpoints", {"url": "https://shop.example.com/events"})
    return {
        "orders": order["id"],
        "sellers": seller["id"],
        "refunds": expect(shop.refund(order, amount=1000, splits=[]), 202)["id"],
        "payouts": expect(shop.payout(seller, 1000), 202)["id"],
        "payout-runs": expect(shop.post("payout-runs", {"reference": "r", "currency": "XOF"}), 202)[
            "id"
        ],
        "webhook-endpoints": expect(endpoint, 201)["id"],
        "adjustments": expect(shop.adjust(seller, 1000), 201)["id"],
        "checkout": shop.order()["id"],
    }


@pytest.mark.parametrize("mode", list(schemathesis.GenerationMode))
@pytest.mark.slow
def test_no_request_gets_a_500_or_an_answer_outside_the_schema(shop, objects, mode):
    schema = schemathesis.openapi.from_wsgi("/api/schema?format=json", WSGIHandler())
    operations = [result.ok() for result in schema.get_all_operations()]
    statuses = set()

    def send(case, real):
        kind = case.path.split("/")[2]
        headers = {"Authorization": f"Bearer {shop.token}", "Idempotency-Key": str(uuid.uuid4())}
        if real and "{id}" in case.path:
            case.path_parameters = {"id": objects[kind]}
        if real and isinstance(case.body, dict) and "order" in case.body:
            case.body["order"] = objects["checkout" if kind == "checkout" else "orders"]
        statuses.add(case.call_and_validate(headers=headers, checks=CHECKS).status_code)

    quick = settings(
        max_examples=8, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
    )
    for operation in operations:
        quick(given(operation.as_strategy(generation_mode=mode), st.booleans())(send))()
    assert len(operations) > 20
    assert {400, 404} <= statuses
