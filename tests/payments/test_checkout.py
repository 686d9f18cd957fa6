import itertools

import pytest

from idempotency.models import RequestKey
from idempotency.upkeep import retry_key
from tests.support.shop import PROVIDERS, at_once, expect, in_background
from tests.support.waiting import wait_until


def live(order):
    return [a["provider"] for a in order["attempts"] if a["status"] not in ("closed", "succeeded")]


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_new_key_gets_the_same_link(shop, provider):
    order = shop.order()
    assert shop.link(order, provider) == shop.link(order, provider)
    assert len(shop.sandbox.links()) == 1


def test_an_embedded_checkout_gives_a_client_secret(shop):
    order = shop.order()
    attempt = expect(shop.checkout(order, flow="embedded"), 200)["attempt"]
    assert attempt["url"] is None
    shop.pay(attempt["client_secret"], "declined")
    assert shop.read(order)["attempts"][0]["failure_code"]
    shop.pay(attempt["client_secret"])
    assert (shop.events(order), shop.moved("charge")) == (["order.paid"], [25_000])


@pytest.mark.parametrize(
    ("provider", "links"), [("stripe", 1), ("paystack", 2), ("flutterwave", 2), ("wave", 1)]
)
def test_a_lost_reply_still_gives_one_usable_link(shop, provider, links):
    shop.sandbox.fault("drop", operation="start", when="after")
    order = shop.order()
    url = shop.link(order, provider)

    assert len(shop.sandbox.links()) == links
    assert live(shop.read(order)) == [provider]
    shop.pay(url)
    assert (shop.events(order), shop.moved("charge")) == (["order.paid"], [25_000])


def test_a_failure_that_stripe_stored_is_left_for_a_new_key(shop):
    shop.sandbox.fault("error", operation="start")
    order = shop.order()
    answers = [shop.checkout(order, key="one") for _ in range(2)]
    shop.pay(expect(answers[-1], 200)["attempt"]["url"])
    assert shop.read(order)["status"] == "paid"


@pytest.mark.parametrize("provider", PROVIDERS)
@pytest.mark.parametrize("fault", ["unavailable", "rate_limit", "drop"])
def test_the_same_key_succeeds_once_the_provider_is_back(shop, provider, fault):
    shop.sandbox.fault(fault, operation="start", times=None, seconds=0)
    order = shop.order()
    answer = shop.checkout(order, provider, key="one")
    expect(answer, 503, "provider_unavailable")
    assert int(answer["Retry-After"]) >= 1

    shop.sandbox.heal()
    wait_until(lambda: shop.checkout(order, provider, key="one").status_code == 200)
    assert len(shop.sandbox.links()) == 1


def test_a_provider_that_stays_down_ends_in_a_stored_answer(shop):
    shop.sandbox.fault("unavailable", operation="start", times=None)
    order = shop.order()
    expect(shop.checkout(order, key="one"), 503)
    shop.pass_time(minutes=11)
    expect(shop.checkout(order, key="one"), 409, "provider_refused")

    shop.sandbox.heal()
    expect(shop.checkout(order, key="one"), 409, "provider_refused")
    expect(shop.checkout(order, key="two"), 200)


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_refusal_is_final_for_its_key_and_not_for_the_order(shop, provider):
    shop.sandbox.fault("refuse", operation="start")
    order = shop.order()
    for _ in range(2):
        expect(shop.checkout(order, provider, key="one"), 409, "provider_refused")
    expect(shop.checkout(order, provider, key="two"), 200)


@pytest.mark.parametrize(("first", "second"), list(itertools.permutations(PROVIDERS, 2)))
def test_a_switch_closes_the_old_link_where_that_is_possible(shop, first, second):
    order = shop.order()
    old = shop.link(order, first)
    shop.link(order, second)

    order = shop.read(order)
    assert live(order) == [second]
    assert order["attempts"][0]["url"] is None
    assert (shop.sandbox.pay(old).status_code == 409) == (first != "paystack")


@pytest.mark.parametrize("first", PROVIDERS)
@pytest.mark.parametrize("second", ["stripe", "wave"])
def test_a_checkout_notices_that_the_old_link_was_just_paid(shop, first, second):
    order = shop.order()
    shop.sandbox.pay(shop.link(order, first))
    expect(shop.checkout(order, second), 409, "order_already_paid")
    assert (shop.events(order), len(shop.sandbox.links())) == (["order.paid"], 1)


@pytest.mark.parametrize("first", ["stripe", "flutterwave", "wave"])
def test_a_payment_made_while_its_link_is_being_closed_wins(shop, first):
    order = shop.order()
    url = shop.link(order, first)
    shop.sandbox.fault("hold", operation="close")
    with in_background(lambda: shop.checkout(order, "paystack")) as switch:
        shop.sandbox.wait_held()
        shop.sandbox.pay(url)
        shop.sandbox.release()
        expect(switch.result(), 409, "order_already_paid")
    assert len(shop.sandbox.links()) == 1


@pytest.mark.parametrize("provider", ["stripe", "wave"])
def test_a_customer_who_comes_back_after_expiry_gets_a_new_link(shop, provider):
    order = shop.order()
    old = shop.link(order, provider)
    shop.sandbox.advance(25 * 3600)
    new = shop.link(order, provider)
    assert new != old
    shop.pay(new)
    assert shop.read(order)["status"] == "paid"


def test_a_day_old_link_is_replaced_where_expiry_cannot_be_seen(shop):
    order = shop.order()
    old = shop.link(order, "flutterwave")
    shop.pass_time(hours=25)
    assert shop.link(order, "flutterwave") != old


@pytest.mark.parametrize("provider", ["stripe", "paystack", "flutterwave"])
def test_a_prompt_holds_the_order_for_a_bounded_time(shop, provider):
    order = shop.order()
    shop.pay(shop.link(order, provider), "authenticating")
    for key in ("one", "two"):
        answer = shop.checkout(order, "wave", key=key)
        expect(answer, 409, "payment_in_progress")
        assert answer["Retry-After"]

    shop.pass_time(minutes=6)
    expect(shop.checkout(order, "wave", key="one"), 200)
    assert live(shop.read(order)) == ["wave"]


def test_a_dead_provider_holds_up_a_switch_for_one_lease(shop):
    order = shop.order()
    old = shop.link(order, "stripe")
    shop.sandbox.fault("unavailable", "stripe", times=None)
    expect(shop.checkout(order, "wave", key="one"), 503, "provider_unavailable")
    shop.pass_time(seconds=61)
    expect(shop.checkout(order, "wave", key="one"), 200)

    shop.sandbox.heal()
    shop.settle()
    assert shop.sandbox.pay(old).status_code == 409


def test_a_provider_that_hangs_holds_up_a_switch_no_longer_than_a_dead_one(shop, monkeypatch):
    order = shop.order()
    shop.link(order, "wave")
    shop.sandbox.fault("unavailable", "wave")
    expect(shop.checkout(order, "stripe", key="one"), 503)
    shop.pass_time(seconds=61)
    monkeypatch.setattr("payments.services.actions.finish_checkout._LAST_CHANCE_SECONDS", 0.2)
    shop.sandbox.fault("hold", "wave", times=None)
    expect(shop.checkout(order, "stripe", key="one"), 200)
    assert len(shop.sandbox.held()) <= 1


def test_a_late_finisher_does_not_replace_a_newer_choice(shop):
    order = shop.order()
    shop.sandbox.fault("drop", "stripe", when="after", times=None)
    expect(shop.checkout(order, "stripe", key="old"), 503)
    url = shop.link(order, "wave")
    shop.sandbox.heal()

    retry_key(RequestKey.objects.get(key="old").id)
    expect(shop.checkout(order, "stripe", key="old"), 409, "checkout_superseded")
    shop.settle()
    assert [a["url"] for a in shop.read(order)["attempts"] if a["url"]] == [url]


def test_a_link_that_arrives_after_we_left_it_is_closed(shop):
    order = shop.order()
    shop.sandbox.fault("hold", "stripe", "start", when="after")
    with in_background(lambda: shop.checkout(order, "stripe")) as slow:
        shop.sandbox.wait_held()
        shop.link(order, "wave")
        shop.sandbox.release()
        expect(slow.result(), 409, "checkout_superseded")
    shop.work()
    assert [link["status"] for link in shop.sandbox.links()] == ["closed", "open"]


def test_a_crowd_of_checkouts_leaves_one_live_attempt(shop):
    order = shop.order()
    answers = at_once(*(lambda p=p: shop.checkout(order, p) for p in PROVIDERS * 4))
    assert {answer.status_code for answer in answers} <= {200, 409, 503}
    assert 200 in {answer.status_code for answer in answers}
    assert len(live(shop.read(order))) == 1


def test_a_customer_with_only_a_phone_can_pay(shop):
    order = shop.paid_order("paystack", customer={"phone": "+225 07 07 07 07 07"})
    assert (order["status"], order["customer"]["phone"]) == ("paid", "+2250707070707")


def test_an_email_is_asked_for_where_one_is_needed_and_none_stands_in(shop, settings):
    settings.PAYONCE_FALLBACK_EMAIL = ""
    order = shop.order(customer={"name": "Awa"})
    refused = expect(shop.checkout(order, "paystack", key="one"), 400, "invalid_request")
    assert refused["errors"][0]["field"] == "customer.email"

    customer = {"email": "awa@example.com", "name": "Someone else"}
    answer = expect(shop.checkout(order, "paystack", key="one", customer=customer), 200)
    assert answer["order"]["customer"] == {"email": "awa@example.com", "name": "Awa", "phone": ""}


@pytest.mark.parametrize(
    ("terms", "provider", "fields", "code"),
    [
        ({"currency": "EUR"}, "wave", {}, "not_supported_by_provider"),
        ({"amount": 100_000_000}, "stripe", {}, "not_supported_by_provider"),
        ({"capture": "manual"}, "paystack", {}, "not_supported_by_provider"),
        ({}, "flutterwave", {"flow": "embedded"}, "not_supported_by_provider"),
        ({}, "stripe", {"amount": 2500}, "amount_mismatch"),
    ],
)
def test_what_cannot_be_served_is_refused_before_any_call(shop, terms, provider, fields, code):
    expect(shop.checkout(shop.order(**terms), provider, **fields), 409, code)
    assert shop.sandbox.calls() == []
