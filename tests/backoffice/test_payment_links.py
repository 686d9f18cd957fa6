import html
import re
from datetime import UTC, datetime
from functools import partial
from urllib.parse import parse_qs, urlsplit

import pytest
from django.test import Client

from payments.models import History, Merchant, Order
from tests.backoffice.staff import Staff, page_of
from tests.support.shop import at_once, expect

NEW = "/admin/new-link/"
AGAIN = "has already made this order"


@pytest.fixture
def usual(shop):
    return {"merchant": shop.merchant.pk, "amount": "25 000", "currency": "XOF"}


def the_order(shop):
    return shop.read({"id": Order.objects.get().id})


def whatsapp_of(staff, order):
    page = staff.get(page_of("order", order["id"])).text
    address = urlsplit(html.unescape(re.search(r'href="(https://wa\.me/.*?)"', page)[1]))
    return address.path, " ".join(parse_qs(address.query)["text"][0].split())


def test_an_operator_makes_a_link_that_a_customer_pays(shop, operator, usual):
    for page in ("/admin/", "/admin/payments/order/"):
        assert f'href="{NEW}"' in operator.get(page).text
    typed = {
        "amount": "25.000 FCFA",
        "description": " Pagne & <b>sac</b> #2 ",
        "name": "Awa Diop",
        "phone": "77 123 45 67",
        "email": "\u202aawa@example.com\u202c ",
        "country": "SN",
        "expires_at": "2099-01-31T18:00",
    }
    assert "The order is created." in operator.act(NEW, **usual | typed)

    order, row = the_order(shop), Order.objects.get()
    assert re.fullmatch("LINK-[0-9A-F]{10}", order["reference"])
    assert (row.amount, row.currency, row.country) == (25_000, "XOF", "SN")
    assert (row.customer_phone, row.customer_email) == ("+221771234567", "awa@example.com")
    assert row.expires_at == datetime(2099, 1, 31, 18, tzinfo=UTC)
    words = f"Pagne & <b>sac</b> #2 To pay 25 000 F CFA to Boutique, open this link: {row.pay_url}"
    assert whatsapp_of(operator, order) == ("/221771234567", words)
    assert "Pour payer 25 000 F CFA à" in whatsapp_of(Staff("operator", language="fr"), order)[1]
    page = operator.get(page_of("order", order["id"])).text
    assert (f'value="{row.pay_url}"' in page, "<b>sac" in page) == (True, False)
    assert "start again from the shop" not in page
    audit = Staff("administrator").read("/admin/audit/")
    assert f"awa Created a payment link Order · {row.reference}" in audit

    assert "Wave" in Client().get(urlsplit(row.pay_url).path).text
    shop.pay(shop.link(order, "wave"))
    assert (shop.moved("charge"), shop.events(order)) == ([25_000], ["order.paid"])


def test_the_api_takes_the_same_order_for_a_repeat(shop, operator, usual):
    operator.act(NEW, **usual | {"reference": " Cmd-7 ", "amount": "19,99", "currency": "EUR"})
    body = {"reference": "Cmd-7", "amount": 1999, "currency": "EUR"}
    order = expect(shop.post("orders", body), 200)
    assert whatsapp_of(operator, order)[0] == "/"


@pytest.mark.parametrize("reference", ["", "CMD-1"])
def test_a_double_click_and_the_back_button_make_one_order(shop, operator, usual, reference):
    form, colleagues = operator.open(NEW), operator.open(NEW)
    submit = partial(operator.submit_in_another_tab, form, **usual, reference=reference)
    assert sorted(AGAIN in page for page in at_once(submit, submit)) == [False, True]
    assert AGAIN in operator.read(form)
    assert AGAIN in operator.submit(form, **usual | {"amount": "1 000", "reference": "CMD-2"})
    assert "so nothing was done" in operator.submit(NEW, **usual)
    assert (Order.objects.count(), History.objects.filter(source="awa").count()) == (1, 1)

    operator.submit(colleagues, **usual)
    assert Order.objects.count() == 2


def test_bad_input_names_its_cause_makes_nothing_and_can_be_mended(shop, operator, usual, settings):
    settings.PAYONCE_PROVIDERS = {"wave": settings.PAYONCE_PROVIDERS["wave"]}
    shop.order(reference="CMD-1")
    french, form = Staff("operator", language="fr"), operator.open(NEW)
    for typed, english, in_french in [
        ({"amount": "25,5"}, "XOF has no decimals", "n’a pas de décimales"),
        ({"amount": "0"}, "must be above zero", "supérieur à zéro"),
        ({"amount": "9" * 13}, "too large", "trop élevé"),
        ({"country": "JP"}, "from this country (Japan)", "depuis ce pays (Japon)"),
        ({"currency": "EUR"}, "EUR is not one of", "EUR n’en fait pas partie"),
        ({"merchant": ""}, "is required", "est obligatoire"),
        ({"email": "awa@"}, "valid email", "valide"),
        ({"description": "x" * 501}, "at most 500 characters", "500 caractères"),
        ({"reference": "PayOnce:1"}, "or start with payonce:", "commencer par payonce:"),
        ({"reference": "CMD\u200b-2"}, "invisible character", "caractère invisible"),
        ({"reference": "CMD-1"}, "already has an order", "a déjà une commande"),
        ({"reference": "CMD-1", "amount": "900"}, "already has an order", "a déjà une commande"),
        ({"expires_at": "2020-01-01T10:00"}, "already passed", "déjà passée"),
        ({"expires_at": "9999-12-31T23:59"}, "was not accepted", "pas été accepté"),
    ]:
        assert english in operator.submit(form, **usual | typed), typed
        assert in_french in french.submit(form, **usual | typed), typed
    assert Order.objects.count() == 1
    assert 'value="Awa"' in operator.client.post(form, usual | {"amount": "", "name": "Awa"}).text
    assert "The order is created." in operator.submit(form, **usual)


def test_an_amount_that_no_account_takes_is_refused_with_the_limit(shop, operator, usual, settings):
    settings.PAYONCE_PROVIDERS = {"stripe": settings.PAYONCE_PROVIDERS["stripe"]}
    euros, french = usual | {"currency": "EUR"}, Staff("operator", language="fr")
    refused = operator.act(NEW, **euros | {"amount": "0.10"})
    assert "No provider can take €0.10. Stripe takes no less than €0.50." in refused
    assert "Stripe n’encaisse pas plus de" in french.act(NEW, **euros | {"amount": "9 000 000"})
    assert not Order.objects.exists()


def test_the_form_starts_from_the_only_merchant_and_the_latest_currency(shop, operator):
    shop.order(1999, "EUR")
    assert re.findall(r'value="(\w*)" selected', operator.get(NEW).text)[:2] == [
        str(shop.merchant.pk),
        "EUR",
    ]
    Merchant.objects.create(name="Marché")
    assert re.findall(r'value="(\w*)" selected', operator.get(NEW).text)[0] == ""


def shows_link(staff, order):
    page = staff.get(page_of("order", order["id"])).text
    (shown,) = {text in page for text in (order["pay_url"][-32:], "wa.me", "data:image/png")}
    return shown


def test_only_those_who_may_hand_it_out_see_a_link_and_never_the_shops_own(
    shop, viewer, operator, finance, usual
):
    assert viewer.client.post(f"{NEW}?draft={'0' * 32}", usual).status_code == 403
    assert NEW not in viewer.get("/admin/payments/order/").text
    operator.act(NEW, **usual)
    order = the_order(shop)
    assert [shows_link(each, order) for each in (viewer, operator, finance)] == [False, True, True]
    assert not shows_link(finance, shop.order())


@pytest.mark.parametrize("ending", ["paid", "cancelled", "expired"])
def test_a_link_shows_only_while_it_can_be_paid(shop, operator, usual, ending):
    operator.act(NEW, **usual, expires_at="31/01/2099 18:00")
    order = the_order(shop)
    url = shop.link(order)
    assert shows_link(operator, order)
    if ending == "paid":
        shop.pay(url)
    elif ending == "cancelled":
        operator.act(page_of("order", order["id"], "cancel"))
    else:
        Order.objects.update(expires_at=datetime(2020, 1, 1, tzinfo=UTC))
    assert not shows_link(operator, order)
