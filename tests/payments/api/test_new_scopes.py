"""`read` and `books`. The routes are walked, so a call that is added later is held to this too."""

import re

import pytest
from django.test import Client
from django.urls import URLResolver, get_resolver

from payments.api.base import ApiViewSet
from payments.models import ApiKey, Attempt, Order
from tests.payments.api.test_access import run
from tests.payments.runs.steps import ask, earn
from tests.support.shop import Shop, expect

HOOK = {"url": "https://shop.example.com/events"}
# What a GET must be given, by the end of its path.
QUERIES = {"preview": {"currency": "XOF"}, "statement": {"currency": "XOF"}}


def routes(patterns=None, start=""):
    """The path, with ID for an id, and the methods of each call."""
    for each in get_resolver().url_patterns if patterns is None else patterns:
        path = start + re.sub(r"\(\?P<.*?\)|<.*?>", "ID", str(each.pattern)).strip("^$")
        if isinstance(each, URLResolver):
            yield from routes(each.url_patterns, path)
        elif path.startswith("api/") and path not in ("api/schema", "api/docs"):
            assert issubclass(each.callback.cls, ApiViewSet), path
            yield path.removeprefix("api/"), set(each.callback.actions)


@pytest.fixture
def secrets(shop):
    """Makes one of everything, and returns what a reader must never see."""
    endpoint = expect(shop.post("webhook-endpoints", HOOK), 201)
    seller, unpaid = shop.seller(payouts="scheduled"), shop.order()
    shop.link(unpaid)
    expect(shop.checkout(shop.order(), flow="embedded"), 200)
    order = earn(shop, (seller, 9000), metadata={"secret": "kept", "share": unpaid["pay_url"]})
    expect(shop.refund(order, amount=1000, splits=[]), 202)
    expect(ask(shop), 202)
    shop.settle(rounds=1)
    return {
        endpoint["secret"],
        *(token for o in Order.objects.all() for token in (o.page_token, o.client_token[-32:])),
        *(text for a in Attempt.objects.all() for text in (a.url, a.client_secret) if text),
    }


@pytest.mark.parametrize(
    "scopes",
    [["read"], pytest.param(["read", "refunds", "payouts", "books"], marks=pytest.mark.slow)],
)
def test_read_gets_every_call_and_no_secret(shop, secrets, scopes):
    reader, answers = Shop(shop.sandbox, scopes=scopes), {}
    for path in (path for path, methods in routes() if "get" in methods):
        collection = path.partition("/")[0]
        listed = expect(reader.get(collection), 200)["results"] if "ID" in path else [{"id": ""}]
        for row in listed:
            query = QUERIES.get(path.rpartition("/")[2], {})
            response = reader.get(path.replace("ID", row["id"]), **query)
            answers[path] = expect(response, 200)
            assert [secret for secret in secrets if secret in response.text] == [], path

    assert len(answers) >= 16
    assert reader.events() == shop.events() != []
    assert answers["orders"]["results"][0]["metadata"]["secret"] == "kept"
    stranger = Shop(shop.sandbox, "Other", scopes=scopes)
    expect(stranger.get(f"orders/{answers['orders/ID']['id']}"), 404)


def test_read_changes_nothing_and_gets_no_replay(shop):
    body = {"reference": "r", "amount": 5000, "currency": "XOF"}
    order = expect(shop.post("orders", body, key="one"), 201)
    expect(shop.post("webhook-endpoints", HOOK, key="one"), 201)
    reader = Shop(shop.sandbox, scopes=["read"])

    expect(reader.post("orders", body, key="one"), 403, "forbidden")
    expect(reader.post("webhook-endpoints", HOOK, key="one"), 403, "forbidden")
    headers = {"Authorization": f"Bearer {reader.token}", "Idempotency-Key": "one"}
    for path, _ in routes():
        for method in ("POST", "PUT", "PATCH", "DELETE"):
            address = f"/api/{path.replace('ID', order['id'])}"
            response = Client().generic(method, address, "{}", "application/json", headers=headers)
            assert response.status_code == 403, (method, path)


def test_read_adds_no_power_to_a_keys_other_scopes(shop):
    wider = expect(shop.post("webhook-endpoints", HOOK), 201)
    mixed = Shop(shop.sandbox, scopes=["read", "refunds"])
    expect(mixed.get(f"webhook-endpoints/{wider['id']}"), 200)
    expect(mixed.post(f"webhook-endpoints/{wider['id']}/rotate"), 404)
    own = expect(mixed.post("webhook-endpoints", {"url": f"{HOOK['url']}/2"}), 201)
    assert (own["scopes"], bool(own["secret"])) == (["refunds"], True)

    order = shop.order()
    assert Shop(shop.sandbox, scopes=["read", "payments"]).read(order) == order


def test_a_key_gets_a_new_scope_only_by_asking_for_it(db):
    run("create_api_key", "--merchant", "Plain")
    run("create_api_key", "--merchant", "Accounts", "--scopes", "books,read")
    scopes = list(ApiKey.objects.order_by("id").values_list("scopes", flat=True))
    assert scopes == [["payments", "refunds"], ["read", "books"]]
