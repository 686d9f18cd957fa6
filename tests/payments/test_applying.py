import itertools

import pytest
from django.core.checks import run_checks

from payments.models import Order, Posting
from payments.services.sync.fetch import fetch_attempt, fetch_order
from tests.support.shop import PROVIDERS, at_once, expect, in_background


@pytest.mark.parametrize("provider", PROVIDERS)
def test_an_order_is_paid_paid_out_and_refunded(shop, provider):
    seller = shop.seller(provider, payouts="automatic")
    splits = [{"seller": seller["id"], "amount": 25_000}]
    order = shop.paid_order(provider, splits=splits, commission_bps=1000)
    assert (order["status"], order["amount_paid"]) == ("paid", 25_000)
    shop.settle()
    expect(shop.refund(order), 202)
    shop.settle()

    moved = [shop.moved(kind) for kind in ("charge", "payout", "refund")]
    assert moved == [[25_000], [22_500], [25_000]]
    assert shop.events(order) == ["order.paid", "payout.succeeded", "refund.succeeded"]
    assert shop.ledger() == {f"provider:{provider}": -22_500, f"seller:{seller['id']}": 22_500}
    assert shop.cases() == []


@pytest.mark.parametrize(
    ("provider", "currency"), [("stripe", "EUR"), ("paystack", "GHS"), ("flutterwave", "GHS")]
)
def test_cents_survive_a_payment_a_payout_and_a_refund(shop, provider, currency):
    seller = shop.seller(provider, payouts="automatic")
    splits = [{"seller": seller["id"], "amount": 1999}]
    order = shop.paid_order(provider, 1999, currency, splits=splits)
    shop.work()
    expect(shop.refund(order), 202)
    shop.settle()

    books = [(m["kind"], m["amount"], m["currency"]) for m in shop.sandbox.movements()]
    assert sorted(books) == [(kind, 1999, currency) for kind in ("charge", "payout", "refund")]


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_decline_leaves_the_order_payable(shop, provider):
    order = shop.order()
    url = shop.link(order, provider)
    shop.pay(url, "declined")
    shop.settle()
    assert shop.read(order)["status"] == "open"

    assert shop.link(order, provider) == url
    shop.pay(url)
    assert shop.events(order) == ["order.paid"]


@pytest.mark.parametrize("provider", PROVIDERS)
def test_polling_finds_a_payment_whose_webhook_is_lost(shop, provider):
    order = shop.order()
    url = shop.link(order, provider)
    shop.settle()
    assert shop.read(order)["attempts"][0]["status"] == "open"

    shop.sandbox.pay(url)
    shop.pass_time(minutes=10)
    shop.work()
    assert shop.read(order)["status"] == "paid"


def test_polling_backs_off_and_ends(shop):
    shop.link(shop.order(), "paystack")
    shop.settle(10, seconds=10)
    assert len(shop.sandbox.calls(operation="read")) == 4
    shop.settle(5, days=1)
    assert len(shop.sandbox.calls(operation="read")) == 4 + 3


@pytest.mark.parametrize("provider", PROVIDERS)
def test_many_witnesses_make_one_transition(shop, provider):
    order = shop.order()
    shop.sandbox.pay(shop.link(order, provider))
    webhooks = shop.webhooks()
    row = Order.objects.get()
    attempt = row.attempts.get()

    at_once(
        lambda: shop.deliver(webhooks),
        lambda: shop.deliver(webhooks),
        lambda: fetch_attempt(attempt, "poll"),
        lambda: fetch_order(row, "operator"),
    )
    assert shop.events(order) == ["order.paid"]
    assert row.history.filter(what="order.paid").count() == Posting.objects.count() == 1


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_stale_reply_does_not_undo_a_payment(shop, provider):
    order = shop.order()
    url = shop.link(order, provider)
    attempt = Order.objects.get().attempts.get()
    shop.sandbox.fault("hold", operation="read", when="after")
    with in_background(lambda: fetch_attempt(attempt, "poll")) as poll:
        shop.sandbox.wait_held()
        shop.pay(url)
        shop.sandbox.release()
        assert poll.result().payments == ()

    order = shop.read(order)
    assert (order["status"], order["attempts"][0]["status"]) == ("paid", "succeeded")


@pytest.mark.parametrize("provider", ["stripe", "paystack", "flutterwave"])
def test_the_order_of_webhooks_does_not_matter(shop, provider):
    for sequence in itertools.permutations(range(3)):
        order = shop.order()
        url = shop.link(order, provider)
        steps = []
        for outcome in ("declined", "paid"):
            shop.sandbox.pay(url, outcome)
            steps.append(shop.webhooks())
        shop.sandbox.dashboard_refund(url, 10_000)
        steps.append(shop.webhooks())

        rows = [row for step in sequence for row in steps[step]]
        not_yet = [row for row, done in zip(rows, shop.deliver(rows), strict=True) if not done]
        assert all(shop.deliver(not_yet))
        shop.settle(1)
        order = shop.read(order)
        assert (order["status"], order["amount_refunded"]) == ("partially_refunded", 10_000)
        assert shop.events(order) == ["order.paid", "refund.succeeded"]
    assert shop.ledger() == {f"provider:{provider}": 90_000, "sales": -90_000}
    assert shop.cases() == []


@pytest.mark.parametrize("provider", PROVIDERS)
@pytest.mark.parametrize("terms", [{"amount": 24_000}, {"currency": "XAF"}])
def test_a_payment_on_other_terms_is_a_case_and_fulfils_nothing(shop, provider, terms):
    order = shop.order()
    shop.pay(shop.link(order, provider), **terms)
    shop.settle()

    assert (shop.read(order)["status"], shop.events(order)) == ("open", [])
    assert shop.cases() == ["wrong_amount"]
    amount = terms.get("amount", 25_000)
    books = shop.ledger(terms.get("currency", "XOF"))
    assert books == {f"provider:{provider}": amount, "unmatched": -amount}


@pytest.mark.parametrize("provider", ["stripe", "paystack", "flutterwave"])
def test_a_payment_that_we_never_started_is_booked_and_is_a_case(shop, provider):
    shop.sandbox.stray_payment(provider, 7000, "XOF")
    shop.settle()
    assert shop.ledger() == {f"provider:{provider}": 7000, "unmatched": -7000}
    assert shop.cases() == ["unmatched"]


@pytest.mark.parametrize("provider", ["stripe", "paystack", "flutterwave"])
def test_the_providers_fee_is_a_posting_of_its_own(shop, provider):
    shop.sandbox.configure(fee_bps=200)
    assert shop.paid_order(provider)["amount_paid"] == 25_000
    assert shop.ledger() == {f"provider:{provider}": 24_500, "fees": 500, "sales": -25_000}


def test_a_fee_that_the_customer_pays_on_top_is_no_wrong_amount(shop):
    shop.sandbox.configure(fee_bps=200, customer_pays_fee=True)
    assert shop.paid_order("paystack")["status"] == "paid"
    assert shop.ledger() == {"provider:paystack": 25_000, "sales": -25_000}


def test_a_live_key_is_never_used_on_a_database_of_test_payments(shop, settings):
    shop.paid_order()
    stripe = {**settings.PAYONCE_PROVIDERS["stripe"], "secret_key": "sk_live_made_up"}
    settings.PAYONCE_PROVIDERS = {**settings.PAYONCE_PROVIDERS, "stripe": stripe}
    calls = len(shop.sandbox.calls())

    expect(shop.checkout(shop.order()), 503, "provider_unavailable")
    assert len(shop.sandbox.calls()) == calls
    assert {"payments.E001", "payments.E002"} <= {e.id for e in run_checks(databases=["default"])}
