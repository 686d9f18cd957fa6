"""An order paid outside any provider."""

from datetime import UTC, datetime, timedelta
from functools import partial

import pytest

from payments.models import Payment, Payout
from tests.payments.books.reading import assert_true_books, reconciled
from tests.payments.external.steps import PHONE, field_of
from tests.payments.page.reading import path_of
from tests.payments.steps import balance, shared
from tests.support.shop import PROVIDERS, at_once, expect


def test_it_pays_the_order_once_with_no_provider(shop, sandbox):
    order, other = shop.order(), shop.order()
    paid = expect(shop.cash(order, reference="receipt-7"), 201)
    assert (paid["status"], paid["amount_paid"]) == ("paid", 25_000)
    assert paid["external_payment"].items() >= {"reference": "receipt-7", "method": "cash"}.items()
    assert expect(shop.cash(order, reference="receipt-7", method=" Cash"), 200) == paid
    expect(shop.cash(order, reference="receipt-7", method="other"), 409, "reference_conflict")
    expect(shop.cash(other, reference="receipt-7"), 409, "reference_conflict")
    expect(shop.cash(order), 409, "order_already_paid")
    expect(shop.checkout(order), 409, "order_already_paid")
    shop.settle()

    (event,) = expect(shop.get("events"), 200)["results"]
    assert (event["type"], event["data"]) == ("order.paid", paid)
    assert shop.ledger() == {"external": 25_000, "sales": -25_000}
    assert sandbox.calls() == []
    reconciled()
    assert_true_books(sandbox)
    assert shop.cases() == []


def test_bad_input_names_its_field_and_leaves_the_order_open(shop):
    order = shop.order()
    assert field_of(shop.cash(order, method="cheque")) == "method"
    assert field_of(shop.cash(order, collected_by="nobody")) == "collected_by"
    assert field_of(shop.cash(order, amount=100)) == "amount"
    body, path = {"reference": "r", "method": "cash"}, f"orders/{order['id']}/payments"
    for token in (shop.token_with("payments", "refunds", "payouts"), order["client_token"]):
        expect(shop.post(path, body, token=token), 403)
    expect(shop.post("orders/ord_0/payments", body), 404)
    assert (shop.read(order)["status"], shop.read(order)["external_payment"]) == ("open", None)


@pytest.mark.parametrize("provider", ["wave", "stripe"])
def test_its_link_is_closed(shop, sandbox, provider):
    order = shop.order()
    url = shop.link(order, provider)
    assert expect(shop.cash(order), 201)["attempts"][0]["url"] is None
    shop.work()
    assert sandbox.pay(url).status_code == 409


@pytest.mark.parametrize("provider", PROVIDERS)
def test_an_online_payment_that_we_hear_of_later_goes_back_by_itself(shop, sandbox, provider):
    order = shop.order()
    sandbox.pay(shop.link(order, provider))
    expect(shop.cash(order), 201)
    shop.settle()
    assert shop.moved("refund") == [25_000]
    assert shop.events(order) == ["order.paid", "refund.succeeded"]
    assert (shop.read(order)["status"], shop.cases()) == ("paid", [])
    assert shop.ledger() == {"external": 25_000, "sales": -25_000}


def test_a_surplus_stays_if_the_cash_has_been_handed_back_for_it(shop, sandbox):
    order = shop.order()
    url = shop.link(order, "paystack")
    expect(shop.cash(order), 201)
    shop.pay(url)
    expect(shop.refund(order, external=True), 202)
    shop.settle()
    assert shop.moved("refund") == []
    assert "surplus" in shop.cases()


def test_an_authorisation_is_either_first_or_lifted(shop, sandbox):
    held = shop.paid_order(capture="manual")
    assert "Capture it" in expect(shop.cash(held), 409, "order_already_paid")["detail"]

    order = shop.order(capture="manual")
    sandbox.pay(shop.link(order))
    expect(shop.cash(order), 201)
    shop.settle()
    assert Payment.objects.get(order=order["id"], provider="stripe").status == "canceled"
    expect(shop.post(f"orders/{order['id']}/capture"), 409, "order_already_paid")
    assert (shop.events(order), shop.moved("charge")) == (["order.paid"], [])


def test_an_order_past_its_time_takes_it_only_until_it_is_cancelled(shop):
    soon = (datetime.now(UTC) + timedelta(hours=1)).isoformat()
    in_time, late = shop.order(expires_at=soon), shop.order(expires_at=soon)
    shop.pass_time(hours=2)
    expect(shop.cash(in_time), 201)
    shop.work()
    expect(shop.cash(late), 409, "order_not_payable")
    assert (shop.events(in_time), shop.events(late)) == (["order.paid"], ["order.canceled"])


@pytest.mark.parametrize("round_", range(3))
@pytest.mark.parametrize("rival", ["cash", "online", "cancellation", "expiry"])
def test_whatever_races_with_it_the_order_ends_once(shop, sandbox, rival, round_):
    order = shop.order(expires_at=(datetime.now(UTC) + timedelta(hours=1)).isoformat())
    url = shop.link(order, "wave")
    if rival == "online":
        sandbox.pay(url)
    if rival == "expiry":
        shop.pass_time(hours=2)
    other = {
        "cash": partial(shop.cash, order),
        "online": shop.deliver,
        "cancellation": partial(shop.post, f"orders/{order['id']}/cancel"),
        "expiry": shop.work,
    }[rival]
    answer, _ = at_once(partial(shop.cash, order), other)
    shop.settle(1)

    (ending,) = [event for event in shop.events(order) if event.startswith("order.")]
    assert answer.status_code in (201, 409)
    assert ending == "order.paid" or answer.status_code == 409
    held = shop.ledger().get("external", 0) + sum(shop.moved("charge")) - sum(shop.moved("refund"))
    assert held == (25_000 if ending == "order.paid" else 0)
    assert_true_books(sandbox)


@pytest.mark.parametrize(("share", "hold"), [(20_000, False), (20_000, True), (0, False)])
def test_a_collector_owes_the_rest_and_the_commission_and_is_paid_nothing(shop, share, hold):
    collector, other = shop.seller(payouts="automatic"), shop.seller(payouts="automatic")
    splits = [*shared(other, 3000), *(shared(collector, share) if share else [])]
    order = shop.cash_order(collector, splits=splits, commission_bps=1000, hold=hold)
    debt = 25_000 - share * 9 // 10
    assert (balance(shop, collector), shop.read(collector)["held"]) == (-debt, {"XOF": 0})
    assert shop.read(other)["held"] == {"XOF": 2700 if hold else 0}

    expect(shop.post(f"orders/{order['id']}/release"), 200)
    shop.settle(1)
    assert not Payout.objects.filter(seller=collector["id"]).exists()
    assert (shop.moved("payout"), balance(shop, collector)) == ([2700], -debt)
    assert "external" not in shop.ledger()

    shop.paid_order(amount=30_000, splits=shared(collector, 30_000))
    shop.work()
    assert (shop.moved("payout"), balance(shop, collector)) == ([2700, 30_000 - debt], 0)


def test_the_debt_comes_off_an_unsent_payout_and_frees_no_earlier_earnings(shop):
    seller = shop.seller()
    shop.paid_order(amount=50_000, splits=shared(seller, 50_000))
    shop.change(seller, payouts="automatic")
    shop.paid_order(amount=10_000, splits=shared(seller, 10_000))
    shop.cash_order(seller, splits=shared(seller, 20_000), commission_bps=1000)
    shop.work()
    assert (shop.moved("payout"), balance(shop, seller)) == ([3000], 50_000)


def test_a_share_of_cash_that_waited_is_paid_without_asking_about_the_cash(shop):
    seller = shop.seller(payouts="automatic")
    shop.cash_order(splits=shared(seller))
    shop.pass_time(minutes=5)
    shop.work()
    assert shop.moved("payout") == [25_000]


def test_its_refund_can_only_be_external(shop, sandbox):
    order = shop.cash_order()
    for terms in ({}, {"amount": 100, "destination": PHONE}):
        refusal = expect(shop.refund(order, **terms), 409, "not_supported_by_provider")
        assert "`external`" in refusal["detail"]
    assert expect(shop.refund(order, external=True), 202)["status"] == "succeeded"
    shop.settle(1)
    assert (shop.read(order)["status"], shop.ledger(), sandbox.calls()) == ("refunded", {}, [])
    reconciled()


@pytest.mark.parametrize(("by_collector", "left"), [(False, -25_000), (True, 0)])
def test_after_a_refund_the_collector_owes_the_cash_that_they_still_hold(shop, by_collector, left):
    seller = shop.seller(payouts="automatic")
    order = shop.cash_order(seller, splits=shared(seller, 20_000), commission_bps=1000)
    terms = {"external": True, **({"repaid_by": seller["reference"]} if by_collector else {})}
    expect(shop.refund(order, amount=5000, splits=shared(seller, 5000), **terms), 202)
    assert balance(shop, seller) == (-6500 if by_collector else -11_500)
    expect(shop.refund(order, **terms), 202)
    shop.work()
    assert (balance(shop, seller), shop.ledger().get("external", 0)) == (left, left)
    assert not Payout.objects.exists()


def test_only_the_collector_can_have_repaid_and_only_on_a_bookkeepers_word(shop):
    seller, other = shop.seller(), shop.seller()
    order = shop.cash_order(seller)
    assert field_of(shop.refund(order, external=True, repaid_by=other["id"])) == "repaid_by"
    assert field_of(shop.refund(order, repaid_by=seller["id"])) == "repaid_by"
    body = {"order": order["id"], "reference": "r", "external": True, "repaid_by": seller["id"]}
    expect(shop.post("refunds", body, token=shop.token_with("refunds", "payouts")), 403)
    assert balance(shop, seller) == -25_000


def test_the_customers_receipt_names_no_provider(shop, client):
    order = expect(shop.cash(shop.order(), reference="receipt-7"), 201)
    for language, method in (("en", "Cash"), ("fr", "Espèces")):
        page = client.get(path_of(order), headers={"Accept-Language": language}).text
        assert f"<dd>{method}</dd>" in page
        assert "<dd>receipt-7</dd>" in page


@pytest.mark.slow
def test_after_a_restore_the_repeat_pays_the_order_and_nobody_twice(shop, backup):
    seller = shop.seller(payouts="automatic")
    order = shop.order(splits=shared(seller))
    url = shop.link(order, "paystack")
    backup.take()

    def ask():
        return expect(shop.cash(order, reference="receipt-7"), 201)["external_payment"]["id"]

    first = ask()
    shop.pay(url)
    shop.settle()
    events = expect(shop.get("events", type="order.paid"), 200)["results"]
    assert backup.recover(unmatched=True, then_the_shop=ask) == first
    (again,) = expect(shop.get("events", type="order.paid"), 200)["results"]
    assert again["id"] == events[0]["id"]
    assert (shop.moved("payout"), shop.moved("refund")) == ([25_000], [25_000])
