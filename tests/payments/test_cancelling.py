from datetime import UTC, datetime, timedelta

import pytest

from tests.support.shop import PROVIDERS, expect


def cancel(shop, order, **options):
    return shop.post(f"orders/{order['id']}/cancel", **options)


def capture(shop, order, **body):
    return shop.post(f"orders/{order['id']}/capture", body)


def in_an_hour():
    return (datetime.now(UTC) + timedelta(hours=1)).isoformat()


@pytest.mark.parametrize("provider", ["stripe", "flutterwave", "wave"])
def test_cancelling_closes_the_link(shop, provider):
    order = shop.order()
    url = shop.link(order, provider)
    for _ in range(2):
        assert expect(cancel(shop, order), 202)["status"] == "canceled"
    assert shop.sandbox.pay(url).status_code == 409
    assert shop.events(order) == ["order.canceled"]
    expect(shop.checkout(order), 409, "order_not_payable")


@pytest.mark.parametrize("provider", PROVIDERS)
def test_cancelling_an_order_that_was_just_paid_says_so(shop, provider):
    order = shop.order()
    shop.sandbox.pay(shop.link(order, provider))
    expect(cancel(shop, order), 409, "order_already_paid")
    assert shop.events(order) == ["order.paid"]


def test_a_late_retry_after_cancellation_gets_the_present_state_and_starts_nothing(shop):
    body = {"reference": "one", "amount": 25_000, "currency": "XOF"}
    order = expect(shop.post("orders", body, key="create"), 201)
    expect(shop.checkout(order, key="pay"), 200)
    expect(cancel(shop, order), 202)

    assert expect(shop.post("orders", body, key="create"), 200)["status"] == "canceled"
    again = expect(shop.checkout(order, key="pay"), 200)
    assert (again["order"]["status"], again["attempt"]["url"]) == ("canceled", None)
    assert len(shop.sandbox.links()) == 1


def test_an_order_past_its_time_is_cancelled(shop):
    order = shop.order(expires_at=in_an_hour())
    url = shop.link(order)
    shop.pass_time(minutes=61)
    expect(shop.checkout(order), 409, "order_not_payable")
    shop.work()
    assert shop.events(order) == ["order.canceled"]
    assert shop.sandbox.pay(url).status_code == 409


def test_expiry_waits_for_a_payment_in_progress(shop):
    order = shop.order(expires_at=in_an_hour())
    url = shop.link(order, "paystack")
    shop.pass_time(minutes=59)
    shop.sandbox.pay(url, "processing")
    shop.settle(2)
    shop.pay(url)
    assert shop.events(order) == ["order.paid"]


def test_orders_that_cannot_expire_yet_do_not_hold_up_the_rest(shop):
    waiting, plain = (shop.order(expires_at=in_an_hour()) for _ in range(2))
    shop.link(waiting, "paystack")
    shop.sandbox.fault("unavailable", times=None)
    shop.pass_time(minutes=60)
    shop.work()
    assert [shop.read(order)["status"] for order in (waiting, plain)] == ["open", "canceled"]
    shop.sandbox.heal()
    shop.settle(1)
    assert shop.read(waiting)["status"] == "canceled"


@pytest.mark.parametrize(("body", "taken"), [({}, 25_000), ({"amount": 10_000}, 10_000)])
def test_an_authorisation_is_captured_whole_or_in_part(shop, body, taken):
    order = shop.paid_order(capture="manual")
    assert (order["status"], shop.moved("charge"), shop.ledger()) == ("authorized", [], {})
    expect(shop.checkout(order), 409, "order_already_paid")
    for _ in range(2):
        expect(capture(shop, order, **body), 202)
    shop.settle()

    assert (shop.read(order)["amount_paid"], shop.moved("charge")) == (taken, [taken])
    assert shop.events(order) == ["order.authorized", "order.paid"]
    expect(capture(shop, order), 409, "order_already_paid")
    assert expect(shop.refund(order), 202)["amount"] == taken


@pytest.mark.parametrize("fault", ["drop", "error", "garbage"])
@pytest.mark.parametrize("when", ["before", "after"])
def test_a_capture_with_an_unknown_outcome_is_read_back_and_repeated(shop, fault, when):
    order = shop.paid_order(capture="manual")
    shop.sandbox.fault(fault, operation="capture", when=when)
    expect(capture(shop, order, amount=10_000), 202)
    shop.work()
    expect(cancel(shop, order), 409, "payment_in_progress")
    shop.settle()
    assert (shop.moved("charge"), shop.read(order)["status"]) == ([10_000], "paid")
    assert shop.cases() == []


def test_an_authorisation_is_cancelled(shop):
    order = shop.paid_order(capture="manual")
    expect(cancel(shop, order), 202)
    expect(capture(shop, order), 409, "payment_in_progress")
    shop.settle()
    assert shop.events(order) == ["order.authorized", "order.canceled"]
    assert shop.moved("charge") == []


def test_a_lapsed_authorisation_is_noticed_without_a_webhook(shop):
    order = shop.paid_order(capture="manual")
    shop.sandbox.advance(8 * 86_400)
    shop.pass_time(days=8)
    shop.work()
    assert shop.read(order)["status"] == "canceled"


def test_a_refused_capture_reaches_a_person(shop):
    order = shop.paid_order(capture="manual")
    shop.sandbox.fault("refuse", operation="capture")
    expect(capture(shop, order), 202)
    shop.settle()
    assert (shop.read(order)["status"], shop.cases()) == ("authorized", ["attention"])

    expect(capture(shop, order), 202)
    shop.settle()
    assert (shop.read(order)["status"], shop.cases()) == ("paid", [])


def test_a_capture_of_another_amount_fulfils_no_order_with_splits(shop):
    order = shop.paid_order(capture="manual", splits=[{"seller": shop.seller()["id"], "amount": 1}])
    shop.sandbox.fault("mismatch", operation="capture", amount=9000)
    expect(capture(shop, order), 202)
    shop.settle()
    assert (shop.events(order), shop.cases()) == (["order.authorized"], ["wrong_amount"])

    shop.sandbox.dashboard_refund(shop.sandbox.movements(kind="charge")[0]["id"])
    shop.deliver()
    shop.pay(shop.link(order))
    assert shop.events(order).count("order.authorized") == 2


def test_a_surplus_authorisation_is_cancelled(shop):
    order = shop.order(capture="manual")
    old = shop.link(order)
    shop.sandbox.fault("unavailable", operation="close", times=None)
    expect(shop.checkout(order, flow="embedded", key="switch"), 503)
    shop.pass_time(seconds=61)
    answer = expect(shop.checkout(order, flow="embedded", key="switch"), 200)
    shop.pay(answer["attempt"]["client_secret"])
    shop.pay(old)
    shop.sandbox.heal()
    shop.settle()

    assert len(shop.sandbox.calls(operation="cancel")) == 1
    assert (shop.events(order), shop.cases()) == (["order.authorized"], [])


def test_only_what_is_authorised_can_be_captured(shop):
    expect(capture(shop, shop.order()), 409, "order_not_payable")
    order = shop.paid_order(capture="manual")
    expect(capture(shop, order, amount=25_001), 409, "amount_mismatch")
    shared = shop.paid_order(
        capture="manual", splits=[{"seller": shop.seller()["id"], "amount": 1}]
    )
    expect(capture(shop, shared, amount=10_000), 400, "invalid_request")
