"""The reference's examples, sent as the served schema gives them, and the refusals that it lists.

No worker delivers events here, so the example endpoint's address is never called.
"""

import json
import re

import pytest

from payments.api.reference.texts import examples
from payments.models import SCOPES
from tests.payments.api.reading import (
    calls_of,
    checked,
    delivery_of,
    json_of,
    report,
    served_schema,
    validate,
)
from tests.payments.external.steps import Bookkeeper
from tests.support.shop import expect

ID = re.compile(r"[a-z]+_[0-9a-f]{32}")
# What no two runs have in common: ids and tokens, times, and a provider's links and secrets.
VARYING = re.compile(
    r"[0-9a-f]{32}|\d{4}-\d\d-\d\dT[\d:.]+Z|whsec_[\w+/=]+|pi_\w+_secret_\w+"
    r"|(https://pay\.wave\.com|http://127\.0\.0\.1)[^\"]+"
)


def pay(shop):
    shop.pay(shop.last["attempt"]["url"] or shop.last["attempt"]["client_secret"])


def work(shop):
    shop.settle(rounds=1)


def refuse(operation, code):
    def step(shop):
        shop.sandbox.fault("refuse", "wave", operation, code=code)
        work(shop)

    return step


def dispute(status):
    def step(shop):
        work(shop)
        shop.sandbox.dispute(shop.sandbox.movements("stripe", "charge")[0]["id"], status)
        shop.deliver()

    return step


# What customers, providers and workers do just before an example.
BEFORE = {
    "paid_order": pay,
    "failed_refund": refuse("refund", "checkout-refund-failed"),
    "refund.succeeded": work,
    "capture": pay,
    "order.disputed": dispute("open"),
    "dispute.lost": dispute("lost"),
    "dispute.won": dispute("won"),
    "failed_payout": refuse("payout", "recipient-limit-exceeded"),
    "payout.succeeded": work,
    "run_preview": lambda shop: shop.sandbox.set_balance("wave", "XOF", 350_000),
    "run_retry": refuse("payout", "recipient-limit-exceeded"),
    "finished_run": work,
}


class Reader(Bookkeeper):
    """Follows the page, and puts the ids that it was given in place of the examples'."""

    def __init__(self, sandbox):
        super().__init__(sandbox)
        self.ids, self.tried, self.last = {}, set(), None

    def own(self, text):
        return ID.sub(lambda match: self.ids[match[0]], text)

    def send(self, name, example, **options):
        method, path, call = calls_of(served_schema())[example["call"]]
        path = self.own(path.removeprefix("/api/").replace("{id}", example.get("id", "")))
        filled_in = {p["name"]: p["example"] for p in call.get("parameters", ()) if "example" in p}
        if method == "GET":
            return self.get(path, **filled_in, **options)
        body = {}
        if "requestBody" in call:
            body = json_of(call["requestBody"])["examples"][name]["value"]
            validate(body, json_of(call["requestBody"])["schema"])
        key = None if example["call"] in self.tried else filled_in["Idempotency-Key"]
        self.tried.add(example["call"])
        return self.post(path, self.own(json.dumps(body)), key=key, **options)

    def follow(self, name, example):
        """What the page shows for this example, and what the service gives."""
        if "event" in example:
            described = json_of(delivery_of(served_schema())["requestBody"])
            self.last = checked("events_list", self.get("events", type=name))["results"][0]
        else:
            response, status = self.send(name, example), example.get("status", 200)
            assert response.status_code == status, (name, response.content)
            answers = calls_of(served_schema())[example["call"]][2]["responses"]
            described, self.last = json_of(answers[str(status)]), checked(example["call"], response)
        shown = described["examples"][name]["value"]
        validate(shown, described["schema"])
        texts = [json.dumps(each, sort_keys=True) for each in (shown, self.last)]
        self.ids = dict(zip(*map(ID.findall, texts), strict=False)) | self.ids
        return [json.loads(VARYING.sub("…", text)) for text in texts]


def differences(where, shown, given):
    if isinstance(shown, list) and isinstance(given, list):
        shown, given = dict(enumerate(shown)), dict(enumerate(given))
    if isinstance(shown, dict) and isinstance(given, dict):
        for name in shown | given:
            pair = (each.get(name, "(nothing)") for each in (shown, given))
            yield from differences(f"{where}.{name}", *pair)
    elif shown != given:
        yield f"{where} shows {shown!r}, but the service gives {given!r}"


@pytest.fixture
def shop(transactional_db, sandbox):
    return Reader(sandbox)


def test_each_example_works_and_gets_the_answer_that_the_page_shows(shop):
    edits = []
    for name, example in examples().items():
        BEFORE.get(name, lambda shop: None)(shop)
        edits += differences(name, *shop.follow(name, example))
    report("payments/api/reference/examples/", edits)
    assert {each.get("call") for each in examples().values()} >= set(calls_of(served_schema()))
    assert sorted(shop.moved("charge")) == [25_000, 45_000]
    assert sorted(shop.moved("refund")) == [5000, 25_000]
    assert sorted(shop.moved("payout")) == [10_000, 20_000]

    # A key that only reads is shown less, which the schema must allow.
    token = shop.token_with("read")
    for name, example in examples().items():
        if "call" in example and calls_of(served_schema())[example["call"]][0] == "GET":
            response = shop.send(name, example, token=token)
            assert "code" not in checked(example["call"], response)


def test_what_a_client_token_is_shown_keeps_to_the_schema(shop):
    order = shop.order()
    token = order["client_token"]
    seen = checked("orders_retrieve", shop.get(f"orders/{order['id']}", token=token))
    fields = served_schema()["components"]["schemas"]["Order"]["properties"]
    hidden = {name for name in fields if "client token is not shown" in fields[name]["description"]}
    assert set(order) - set(seen) == hidden
    assert checked("checkout_create", shop.checkout(order, token=token))["attempt"]["url"]
    other = shop.checkout(shop.order(), token=token)
    assert checked("checkout_create", other)["code"] == "not_found"


def test_each_call_takes_the_scopes_that_it_names_and_no_other(shop):
    tokens = {f"`{scope}`": shop.token_with(scope) for scope in SCOPES}
    tokens["`client_token`"] = shop.order()["client_token"]
    for name, (method, path, call) in calls_of(served_schema()).items():
        access = call["description"].partition("**Scope:**")[2].partition("\n")[0]
        path, send = path[5:].replace("{id}", "none"), shop.post if method == "POST" else shop.get
        for credential, token in tokens.items():
            code = checked(name, send(path, token=token)).get("code")
            assert (code != "forbidden") == (credential in access), (name, credential)


def test_refusals_are_listed_under_their_calls(shop):
    def refused(call, code, thing=None, **body):
        path = calls_of(served_schema())[call][1][5:].replace("{id}", thing["id"] if thing else "")
        assert checked(call, shop.post(path, body))["code"] == code

    seller, paused = shop.seller(), shop.seller(payouts="paused")
    paid = shop.paid_order("wave", splits=[{"seller": seller["id"], "amount": 9000}])
    unpaid, canceled, other = shop.order(), shop.order(), shop.paid_order("wave")
    expect(shop.post(f"orders/{canceled['id']}/cancel"), 202)
    euros, cash = {"amount": 500, "currency": "EUR"}, {"reference": "new", "method": "cash"}
    share = [{"seller": seller["id"], "amount": 100}]

    refused("orders_create", "reference_conflict", reference=paid["reference"], **euros)
    refused("orders_create", "not_supported_by_provider", reference="new", splits=share, **euros)
    refused("orders_capture", "order_already_paid", paid)
    refused("orders_capture", "order_not_payable", unpaid)
    refused("orders_cancel", "order_already_paid", paid)
    refused("orders_release", "order_not_paid", unpaid)
    refused("orders_record_payment", "order_already_paid", paid, **cash)
    refused("orders_record_payment", "order_not_payable", canceled, **cash)
    wave = {"provider": "wave", "order": unpaid["id"]}
    refused("checkout_create", "order_already_paid", **wave | {"order": paid["id"]})
    refused("checkout_create", "order_not_payable", **wave | {"order": canceled["id"]})
    refused("checkout_create", "amount_mismatch", **wave, amount=1)
    refused("checkout_create", "not_supported_by_provider", **wave, flow="embedded")
    shop.sandbox.fault("refuse", "wave", "start")
    refused("checkout_create", "provider_refused", **wave)

    part = {"order": other["id"], "reference": "new"}
    refused("refunds_create", "amount_exceeds_refundable", **part, amount=30_000)
    refused("refunds_create", "not_supported_by_provider", **part, amount=100)
    refused("refunds_retry", "refund_not_failed", expect(shop.post("refunds", part), 202))
    refused("refunds_create", "reference_conflict", **part, amount=100)

    payout = {"reference": "new", "seller": seller["id"], "amount": 10_000, "currency": "XOF"}
    refused("payouts_create", "insufficient_balance", **payout)
    refused("payouts_create", "seller_paused", **payout | {"seller": paused["id"]})
    refused("payouts_retry", "payout_not_failed", expect(shop.payout(seller, 1000), 202))
    refused("adjustments_create", "not_supported_by_provider", **payout | euros, reason="Bonus")
    expect(shop.post("payout-runs", {"reference": "new", "currency": "XOF"}), 202)
    refused("payout_runs_create", "reference_conflict", reference="new", currency="EUR")

    endpoint = expect(shop.post("webhook-endpoints", {"url": "https://shop.example.com/"}), 201)
    expect(shop.post(f"webhook-endpoints/{endpoint['id']}/disable"), 200)
    event = expect(shop.get("events"), 200)["results"][0]["id"]
    refused("webhook_endpoints_rotate", "endpoint_disabled", endpoint)
    refused("webhook_endpoints_resend", "endpoint_disabled", endpoint, event=event)
