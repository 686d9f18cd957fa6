from unittest.mock import Mock

import pytest

from payments.models import Order
from payments.providers.adapter import _naming_a_bad_email
from payments.providers.outcomes import Refused
from payments.providers.requests import StartPayment
from payments.services.base.references import digest
from tests.support.shop import expect


@pytest.mark.parametrize(
    ("typed", "terms", "kept"),
    [
        ("0803 123 4567", {"currency": "NGN"}, "+2348031234567"),
        ("0803 123 4567", {"currency": "USD", "country": "ng"}, "+2348031234567"),
        ("0803 123 4567", {}, "0803 123 4567"),
        ("2348031234567", {}, "+2348031234567"),
        ("77 000 00 00", {"country": "SN"}, "+221770000000"),
        ("+229 97 12 34 56", {}, "+2290197123456"),
        ("70 12 34 56", {}, "70 12 34 56"),
        ("+221 77 000", {}, "+221 77 000"),
        ("ask for Awa", {}, "ask for Awa"),
    ],
)
def test_a_contact_number_is_normalised_where_it_can_be_and_else_kept(shop, typed, terms, kept):
    body = {"reference": "r", "amount": 25_000, "currency": "XOF", "customer": {"phone": typed}}
    order = expect(shop.post("orders", body | terms), 201)
    assert order["customer"]["phone"] == kept
    expect(shop.post("orders", body | terms), 200)
    shop.link(order, "flutterwave")
    (start,) = shop.sandbox.calls(operation="start")
    is_whole = kept.startswith("+") and " " not in kept
    assert start["body"]["customer"].get("phonenumber") == (kept if is_whole else None)


def test_an_order_without_a_country_has_the_digest_that_stored_orders_have(shop):
    shop.order(customer={"phone": "00221 77 000 00 00"}, country=None)
    terms = {
        **{"amount": 25_000, "currency": "XOF", "customer_phone": "+221770000000"},
        **{"description": "", "capture": "automatic", "return_url": "", "expires_at": None},
        **{"metadata": {}, "commission_bps": 0, "hold": False},
    }
    assert Order.objects.get().request_digest == digest(terms, {})


def test_a_return_url_may_open_an_app_and_never_runs_in_the_browser(shop):
    for good in ("exampleshop://orders/paid", "com.example.shop:/paid?order=1"):
        assert shop.order(return_url=good)["return_url"] == good
    for bad in (
        *("javascript:alert(1)", " JavaScript://x/%0aalert(1)", "java\tscript://x", "data:,x"),
        *("data://text/html,x", "file:///x", "localhost:8000/paid", "/paid", "https:///paid"),
    ):
        body = {"reference": "r", "amount": 1, "currency": "XOF", "return_url": bad}
        expect(shop.post("orders", body), 400, "invalid_request")


@pytest.mark.parametrize("given_by", ["shop", "customer"])
def test_an_email_that_was_refused_gives_way_to_its_correction(shop, given_by):
    bad, good = {"email": "awa@shop.example"}, {"email": "awa@example.com"}
    order = shop.order(customer=bad if given_by == "shop" else None)
    expect(shop.checkout(order, "paystack", customer=bad), 409, "provider_refused")
    again = expect(shop.checkout(order, "paystack", customer=bad), 400, "invalid_request")
    assert again["errors"][0]["field"] == "customer.email"
    expect(shop.checkout(order, "paystack", customer=good), 200)
    sent = [call["body"]["email"] for call in shop.sandbox.calls(operation="start")]
    assert sent == [bad["email"], good["email"]]


def test_a_provider_that_needs_no_email_is_asked_again_without_the_one_it_refused(shop):
    shop.sandbox.fault("refuse", operation="start", code="email_invalid")
    shop.link(shop.order(customer={"email": "awa@example.com"}))
    starts = shop.sandbox.calls(operation="start")
    assert ["customer_email" in call["body"] for call in starts] == [True, False]


def test_only_a_country_that_the_shop_named_rules_a_provider_out(shop):
    named, guessed = shop.order(country="SN"), shop.order(customer={"phone": "+221770000000"})
    expect(shop.checkout(named, "paystack"), 409, "not_supported_by_provider")
    expect(shop.checkout(guessed, "paystack"), 200)


@pytest.mark.parametrize(
    ("provider", "field", "sent"),
    [
        ("paystack", "channels", [["mobile_money"], ["card"]]),
        ("flutterwave", "payment_options", ["mobilemoneyfranco", "card"]),
    ],
)
def test_a_method_is_preselected_and_only_another_one_makes_a_new_link(shop, provider, field, sent):
    order = shop.order()
    for method in ("mobile_money", "mobile_money", None, "card"):
        expect(shop.checkout(order, provider, method=method), 200)
    assert [call["body"][field] for call in shop.sandbox.calls(operation="start")] == sent
    expect(shop.checkout(order, provider, method="wave"), 409, "not_supported_by_provider")


def test_a_country_guessed_from_the_phone_refuses_no_method(shop):
    order = shop.order(customer={"phone": "+229 01 97 12 34 56"})
    expect(shop.checkout(order, "wave", method="wave"), 200)


@pytest.mark.parametrize(
    ("message", "code"),
    [
        ("customer.email must be a valid email", "invalid_email_address"),
        ("Invalid e-mail address", "invalid_email_address"),
        ("Invalid merchant status. Please email our support", "refused"),
    ],
)
def test_a_refusal_blames_the_address_only_if_it_calls_it_bad(message, code):
    request = Mock(StartPayment, email="awa@example.com")
    assert _naming_a_bad_email(request, Refused("refused", message)).code == code
