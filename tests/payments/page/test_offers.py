import re

import pytest

from tests.payments.page.reading import path_of
from tests.support.shop import expect

WAVE, CARD = "Wave in the Wave app", "Bank card through Stripe"
DAKAR = [WAVE, "Orange Money through Flutterwave", CARD]


def in_view(client, order):
    html = client.get(path_of(order)).text.partition("<details")[0].partition("<script")[0]
    buttons = re.findall(r"<button[^>]*>(.*?)</button>", html, re.DOTALL)
    return [" ".join(re.sub("<.*?>", "", button).split()) for button in buttons]


@pytest.mark.parametrize(
    ("terms", "buttons"),
    [
        ({"country": "SN"}, DAKAR),
        ({"customer": {"phone": "+221 77 000 00 00"}}, DAKAR),
        ({"country": "SN", "customer": {"phone": "+225 07 07 07 07 07"}}, DAKAR),
        (
            {"country": "CI"},
            [
                WAVE,
                "Orange Money, MTN MoMo through Paystack",
                "Orange Money, MTN MoMo, Moov Money through Flutterwave",
                CARD,
            ],
        ),
        ({"country": "TG"}, [CARD, "Bank card through Flutterwave"]),
        ({"currency": "KES"}, ["M-Pesa through Paystack", "M-Pesa through Flutterwave", CARD]),
    ],
)
def test_buttons_lead_with_what_people_pay_with_there(shop, client, terms, buttons):
    assert in_view(client, shop.order(**terms)) == buttons


def test_a_number_from_abroad_hides_no_local_wallet(shop, client):
    assert WAVE in in_view(client, shop.order(customer={"phone": "+33 6 12 34 56 78"}))


def test_a_wave_wallet_is_offered_only_in_its_own_country(shop, client, settings):
    settings.PAYONCE_PROVIDERS["wave"]["secret_key"] = "wave_sn_prod_made-up"
    assert WAVE in in_view(client, shop.order(country="SN"))
    assert in_view(client, shop.order(country="CI"))[0].startswith("Orange Money, MTN MoMo, Wave")


def test_a_country_that_is_only_guessed_never_leaves_the_order_without_a_button(
    shop, client, settings
):
    settings.PAYONCE_PROVIDERS = {"wave": settings.PAYONCE_PROVIDERS["wave"]}
    assert in_view(client, shop.order(customer={"phone": "+229 01 97 12 34 56"})) == [WAVE]
    assert in_view(client, shop.order(country="BJ")) == []


def test_buttons_still_preselect_when_the_phones_country_is_set_aside(shop, client, settings):
    settings.PAYONCE_PROVIDERS = {"paystack": settings.PAYONCE_PROVIDERS["paystack"]}
    order = shop.order(customer={"phone": "+221 77 000 00 00"})
    methods = re.findall(r'data-method="(\w+)"', client.get(path_of(order)).text)
    assert methods == ["mobile_money", "card"]
    expect(shop.checkout(order, "paystack", method="card"), 200)
