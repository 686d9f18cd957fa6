from datetime import UTC, datetime, timedelta

import pytest
from django.test import Client

from payments.page import views
from tests.payments.page.reading import path_of, shown
from tests.support.shop import PROVIDERS, expect

SHOP = "https://shop.example.com/thanks?cart=1"


@pytest.mark.parametrize(
    ("terms", "offered"),
    [
        ({}, ["wave", "paystack", "flutterwave", "stripe"]),
        ({"capture": "manual"}, ["stripe"]),
        ({"currency": "JPY"}, ["stripe"]),
    ],
)
def test_only_providers_that_can_serve_the_order_are_offered(shop, client, terms, offered):
    assert shown(client.get(path_of(shop.order(**terms)))) == ("payable", offered)


def test_an_order_that_no_provider_can_serve_says_so(shop, client, settings):
    order = shop.order(currency="EUR")
    settings.PAYONCE_PROVIDERS = {"wave": settings.PAYONCE_PROVIDERS["wave"]}
    assert shown(client.get(path_of(order))) == ("no_way", [])


def test_an_email_is_asked_for_only_where_none_is_known(shop, client, settings):
    unknown, known = shop.order(), shop.order(customer={"email": "a@example.com"})
    assert 'type="email"' not in client.get(path_of(unknown)).text
    settings.PAYONCE_FALLBACK_EMAIL = ""
    assert 'type="email"' in client.get(path_of(unknown)).text
    assert 'type="email"' not in client.get(path_of(known)).text


def test_an_order_that_cannot_be_paid_any_more_shows_why_and_has_no_button(shop, client):
    soon = (datetime.now(UTC) + timedelta(hours=1)).isoformat()
    orders = {
        "paid": shop.paid_order(return_url=SHOP),
        "partially_refunded": shop.paid_order(return_url=SHOP),
        "refunded": shop.paid_order(return_url=SHOP),
        "authorized": shop.paid_order(capture="manual", return_url=SHOP),
        "canceled": shop.order(expires_at=soon, return_url=SHOP),
        "expired": shop.order(expires_at=soon, return_url=SHOP),
        "review": shop.order(return_url=SHOP),
        "clearing": shop.order(expires_at=soon, return_url=SHOP),
        "closing": shop.order(expires_at=soon, return_url=SHOP),
    }
    shop.pay(shop.link(orders["clearing"]), "processing")
    shop.link(orders["closing"], "paystack")
    shop.sandbox.fault("unavailable", "paystack", times=None)
    expect(shop.refund(orders["partially_refunded"], amount=5000), 202)
    expect(shop.refund(orders["refunded"]), 202)
    expect(shop.post(f"orders/{orders['canceled']['id']}/cancel"), 202)
    shop.pay(shop.link(orders["review"], "wave"), amount=100)
    shop.pass_time(hours=2)
    assert shown(client.get(path_of(orders["expired"]))) == ("expired", [])
    shop.settle(1)
    for state, order in orders.items():
        response = client.get(path_of(order))
        assert shown(response) == (state, [])
        assert f'href="{SHOP}"' in response.text


def test_an_order_that_can_be_paid_links_back_to_the_shop(shop, client):
    assert f'href="{SHOP}"' in client.get(path_of(shop.order(return_url=SHOP))).text


def test_a_pending_refund_shows(shop, client):
    order = shop.paid_order()
    expect(shop.refund(order, amount=500), 202)
    assert "A refund of 500\xa0F\u202fCFA is in progress" in client.get(path_of(order)).text


@pytest.mark.parametrize("provider", PROVIDERS)
def test_the_receipt_has_the_number_that_the_provider_gave(shop, client, provider):
    order = shop.paid_order(provider)
    (charge,) = shop.sandbox.movements(kind="charge")
    text = client.get(path_of(order)).text
    assert f"<dd>{charge.get('intent') or charge['id']}</dd>" in text
    method = "Wave" if provider == "wave" else f"Bank card ({provider.title()})"
    assert f"<dd>{method}</dd>" in text
    assert "Bank card" not in client.get(f"{path_of(order)}?lang=fr").text


def test_the_return_takes_a_post_and_a_long_query_and_leads_to_an_app(shop):
    order = shop.paid_order(return_url="exampleshop://orders/paid")
    back = f"{path_of(order)}/return?{'a=1&' * 1500}"
    browser = Client(enforce_csrf_checks=True)
    for response, status in ((browser.get(back), 302), (browser.post(back, {"a": "1"}), 303)):
        assert (response.status_code, response["Location"]) == (status, order["return_url"])


@pytest.mark.parametrize("provider", PROVIDERS)
def test_the_return_asks_the_provider_and_never_believes_the_url(shop, client, provider):
    order = shop.order(return_url=SHOP)
    link, back = shop.link(order, provider), f"{path_of(order)}/return?status=successful"
    assert client.get(back).url == path_of(order)
    assert shown(client.get(path_of(order))) == ("confirming", [])
    shop.sandbox.pay(link)
    assert client.get(back).url == SHOP
    assert shown(client.get(path_of(order))) == ("paid", [])


def test_a_return_while_the_provider_is_down_invites_no_second_payment(shop, client):
    order = shop.order()
    shop.sandbox.pay(shop.link(order, "wave"))
    shop.sandbox.fault("unavailable", times=None)
    response = client.get(f"{path_of(order)}/return", follow=True)
    assert shown(response) == ("confirming", [])
    assert client.cookies.pop(views.RETURNED_COOKIE)["max-age"] == 15
    later = client.get(f"{path_of(order)}/status")
    assert shown(later)[0] == "unconfirmed"
    assert shown(later)[1][0] == "wave"
    assert later.text.index("do not pay again") < later.text.index("<button")
    shop.sandbox.heal()
    assert shown(client.get(f"{path_of(order)}/status")) == ("paid", [])


def test_a_payment_in_progress_hides_the_buttons_and_a_decline_brings_them_back(shop, client):
    order = shop.order()
    link = shop.link(order, "paystack")
    shop.sandbox.pay(link, "processing")
    assert shown(client.get(f"{path_of(order)}/status")) == ("processing", [])
    shop.sandbox.pay(link, "declined")
    response = client.get(f"{path_of(order)}/status")
    assert (shown(response)[0], "was declined" in response.text) == ("started", True)


def test_a_payment_in_progress_on_a_replaced_link_hides_the_buttons_for_a_time(shop, client):
    order = shop.order()
    replaced, _ = shop.link(order, "paystack"), shop.link(order, "wave")
    shop.sandbox.pay(replaced, "processing")
    assert shown(client.get(f"{path_of(order)}/status")) == ("processing", [])
    shop.pass_time(minutes=6)
    assert shown(client.get(f"{path_of(order)}/status"))[0] == "started"


def test_reloading_cannot_hammer_the_provider(shop, client):
    order = shop.order(reference="hammered")
    shop.link(order, "wave")
    for _ in range(40):
        assert client.get(f"{path_of(order)}/return").status_code == 302
    # The 40 may fall in two minutes of the clock.
    assert 0 < len(shop.sandbox.calls("wave", "read")) <= 2 * views.LOOK_UPS_PER_MINUTE


@pytest.mark.parametrize("fault", ["refuse", "rate_limit"])
def test_a_return_from_a_link_that_we_left_invites_no_second_payment(shop, client, fault):
    order = shop.order(return_url=SHOP)
    left = shop.link(order, "paystack")
    shop.sandbox.fault(fault, "stripe", times=None, seconds=0)
    assert shop.checkout(order, "stripe").status_code in (409, 503)
    shop.sandbox.pay(left)
    shop.sandbox.fault("unavailable", "paystack", times=None)
    assert shown(client.get(f"{path_of(order)}/return", follow=True)) == ("confirming", [])
    del client.cookies[views.RETURNED_COOKIE]
    later = client.get(f"{path_of(order)}/status")
    assert shown(later)[0] == "unconfirmed"
    assert later.text.index("do not pay again") < later.text.index("<button")
    shop.sandbox.heal()
    shop.deliver()
    assert client.get(path_of(order)).url == SHOP


def test_a_return_from_a_link_that_is_known_to_be_closed_offers_the_buttons(shop, client):
    order = shop.order()
    shop.link(order, "wave")
    shop.sandbox.advance(3600)
    assert shown(client.get(f"{path_of(order)}/return", follow=True))[0] == "payable"
