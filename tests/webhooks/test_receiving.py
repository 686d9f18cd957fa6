import json
from types import SimpleNamespace

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from hypothesis import given
from hypothesis import strategies as st

from idempotency.models import RequestKey
from payments.providers.facts import Notification
from tests.support.shop import expect
from tests.webhooks.steps import post_webhook, signature, statuses
from webhooks.inbox.receiving import is_too_deep, receive
from webhooks.models import InboundDelivery

pytestmark = pytest.mark.django_db


def intent_event(**fields):
    intent = {"id": "pi_1", "status": "succeeded", **fields}
    return {"id": "evt_1", "type": "payment_intent.succeeded", "data": {"object": intent}}


def test_a_webhook_costs_one_statement_and_wakes_its_providers_queue(
    transactional_db, django_assert_num_queries, wakeups
):
    with django_assert_num_queries(1):
        response = post_webhook("stripe", intent_event(), **{"Idempotency-Key": "theirs"})

    assert (response.status_code, list(response.cookies)) == (200, [])
    assert wakeups == [("webhooks.process", InboundDelivery.objects.get().id, "stripe")]
    assert not RequestKey.objects.exists()


def test_a_webhook_is_stored_whatever_an_adapter_takes_for_its_marker(wakeups):
    notification = Notification(event_id="1", event_type="paid", subject="payment", marker="CMD-1")
    adapter = SimpleNamespace(name="stripe", read_webhook=lambda *_: notification)

    receive(adapter, b"{}", {})

    assert statuses() == ["due"]


def test_a_webhook_is_stored_while_the_broker_is_down(transactional_db, monkeypatch):
    def refuse(*arguments, **options):
        raise ConnectionRefusedError

    monkeypatch.setattr("config.celery.app.send_task", refuse)

    expect(post_webhook("stripe", intent_event()), 200)
    assert statuses() == ["due"]


def test_an_address_with_a_final_slash_takes_the_webhook(transactional_db, wakeups):
    body = json.dumps(intent_event()).encode()
    headers = signature("stripe", body)
    expect(Client().post("/webhooks/stripe/", body, "application/json", headers=headers), 200)
    assert statuses() == ["due"]


def test_an_event_of_no_interest_wakes_nobody(transactional_db, wakeups):
    for _ in range(2):
        expect(post_webhook("paystack", {"event": "subscription.create"}), 200)

    assert (statuses(), wakeups) == (["processed"], [])


def test_two_providers_may_use_the_same_event_id():
    post_webhook("stripe", intent_event())
    post_webhook("wave", intent_event())

    assert InboundDelivery.objects.count() == 2


@pytest.mark.parametrize("provider", ["stripe", "paystack", "flutterwave", "wave"])
def test_a_wrong_signature_stores_nothing(provider):
    problem = expect(post_webhook(provider, intent_event(), "wrong"), 400, "invalid_request")

    assert "signature" in problem["detail"]
    assert statuses() == []


def test_both_secrets_serve_during_a_rotation_and_only_the_new_one_after(settings):
    def answers(secrets):
        stripe = {**settings.PAYONCE_PROVIDERS["stripe"], "webhook_secret": secrets}
        settings.PAYONCE_PROVIDERS = {"stripe": stripe}
        return [post_webhook("stripe", intent_event(), s).status_code for s in ("old", "new")]

    assert answers("new, old") == [200, 200]
    assert answers("new") == [400, 200]


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        pytest.param(b"", 400, "not a JSON object", id="empty"),
        pytest.param(b"[]", 400, "not a JSON object", id="list"),
        pytest.param(b'{"a":"\xff"}', 400, "not a JSON object", id="not UTF-8"),
        pytest.param(b'"' + b'{\\"' * 300_000, 400, "not a JSON object", id="endless string"),
        pytest.param(b'{"a":' * 33 + b"1" + b"}" * 33, 400, "32 levels", id="deep"),
        pytest.param(b"[" * 1_000_000, 400, "32 levels", id="very deep"),
        pytest.param(b"{}".ljust(2**20 + 1), 413, "1 MiB", id="large"),
    ],
)
def test_a_bad_body_is_refused_with_its_cause(body, status, cause):
    assert cause in expect(post_webhook("stripe", body), status)["detail"]
    assert statuses() == []


@pytest.mark.parametrize(
    "body",
    [
        pytest.param(b'{"a":' * 32 + b"1" + b"}" * 32, id="32 levels"),
        pytest.param(b"{}".ljust(2**20), id="1 MiB"),
        pytest.param(rb'{"id":"a\u0000","type":"\ud800","name":"\u0000\udfff"}', id="NUL"),
        pytest.param(b'{"a":NaN,"b":1e999}', id="odd numbers"),
    ],
)
def test_an_odd_but_authentic_body_is_stored(body):
    expect(post_webhook("stripe", body), 200)
    assert statuses() == ["processed"]


@given(st.integers(1, 40), st.text('[]{}"\\é'))
def test_brackets_inside_strings_are_not_nesting(depth, text):
    value = text
    for level in range(depth):
        value = {text: value} if level % 2 else [text, value]

    assert is_too_deep(json.dumps(value, ensure_ascii=False).encode()) == (depth > 32)


def test_an_unknown_or_disabled_provider_is_not_found(settings):
    settings.PAYONCE_PROVIDERS = {"stripe": settings.PAYONCE_PROVIDERS["stripe"]}

    expect(Client().post("/webhooks/paypal"), 404, "not_found")
    expect(Client().post("/webhooks/wave"), 404, "not_found")
    expect(Client().get("/webhooks/stripe"), 405, "method_not_allowed")


def test_without_the_database_the_provider_is_told_to_retry(
    transactional_db, monkeypatch, tmp_path
):
    connection.close()
    with monkeypatch.context() as patch:
        patch.setitem(connection.settings_dict, "HOST", str(tmp_path))
        response = post_webhook("stripe", intent_event())

    expect(response, 503, "service_unavailable")
    assert response["Retry-After"]
    expect(post_webhook("stripe", intent_event()), 200)


@pytest.mark.parametrize(
    ("provider", "event"),
    [
        ("stripe", intent_event(client_secret="pi_1_secret_HUSH", amount=7350)),
        ("flutterwave", {"data": {"card": {"token": "flw-t1nf-HUSH"}, "amount": 7350}}),
        ("flutterwave", {"entity": {"card_tokens": [{"embedtoken": "HUSH"}]}, "amount": 7350}),
        ("paystack", {"data": {"authorization": {"authorization_code": "HUSH"}, "amount": 7350}}),
    ],
)
def test_card_tokens_and_client_secrets_are_not_stored(provider, event):
    expect(post_webhook(provider, event), 200)

    stored = str(InboundDelivery.objects.values().get())
    assert "HUSH" not in stored
    assert '"amount": 7350' in stored


def test_no_order_is_looked_for_while_none_has_been_erased(shop):
    with CaptureQueriesContext(connection) as queries:
        expect(post_webhook("stripe", {"id": "evt_1", "type": "x.y", "data": {"object": {}}}), 200)
    (statement,) = [each["sql"] for each in queries]
    assert not any(f"payments_{name}" in statement for name in ("order", "payment", "refund"))
