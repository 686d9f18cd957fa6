import pytest

from tests.backoffice.staff import Staff, page_of
from tests.payments.books.reading import reconciled
from tests.payments.page.test_offers import in_view
from tests.support.shop import expect

RULED_OUT = (409, "not_supported_by_provider")


@pytest.fixture
def abidjan(set_account, elsewhere, settings):
    settings.PAYONCE_PROVIDERS["wave"]["countries"] = "SN"
    set_account("wave_ci", elsewhere, countries="ci")
    return elsewhere


def test_each_account_takes_refunds_and_pays_out_its_own_money(shop, abidjan):
    seller = expect(new_seller(shop, "wave_ci", "+225 07 07 07 07 07"), 201)
    order = shop.order(10_000, country="CI", splits=[{"seller": seller["id"], "amount": 6000}])
    other = shop.order(700, country="CI")
    for each in (order, other):
        abidjan.pay(shop.link(each, "wave_ci"))
    shop.paid_order("wave", 3000, country="SN")
    shop.settle()
    expect(shop.refund(other), 202)
    expect(shop.payout(seller, 6000), 202)
    shop.settle()

    moved = sorted((row["kind"], row["amount"]) for row in abidjan.movements())
    assert moved == [("charge", 700), ("charge", 10_000), ("payout", 6000), ("refund", 700)]
    assert [row["amount"] for row in shop.sandbox.movements()] == [3000]
    assert shop.ledger() == {"provider:wave": 3000, "provider:wave_ci": 4000, "sales": -7000}
    assert "wave_ci payments: 2 listed" in reconciled()
    assert "Wave (wave_ci)" in Staff("viewer").read(page_of("order", order["id"]))
    assert shop.cases() == []


def new_seller(shop, provider, mobile):
    terms = {"reference": mobile, "name": "Aya", "destination": {"mobile": mobile}}
    return shop.post("sellers", {"provider": provider, **terms})


def test_a_seller_whom_the_account_cannot_pay_is_refused(shop, abidjan):
    assert "destination" in str(expect(new_seller(shop, "wave", "+2250707070707"), 400))
    assert "destination" in str(expect(new_seller(shop, "wave_ci", "+221770000001"), 400))


def test_an_orders_country_and_providers_rule_accounts_out(shop, abidjan, settings):
    expect(shop.checkout(shop.order(country="CI"), "wave"), *RULED_OUT)
    expect(shop.checkout(shop.order(country="SN"), "wave_ci"), *RULED_OUT)
    settings.PAYONCE_PROVIDERS["stripe"]["countries"] = "FR"
    expect(shop.checkout(shop.order(country="SN"), "stripe"), *RULED_OUT)
    order = shop.order(providers=["Wave_CI", "paystack", "wave_ci"])
    assert order["providers"] == ["paystack", "wave_ci"]
    assert "paystack, wave_ci" in expect(shop.checkout(order, "wave"), *RULED_OUT)["detail"]
    assert shop.sandbox.links() == []
    expect(shop.checkout(order, "wave_ci"), 200)


@pytest.mark.parametrize("providers", [[], ["wave_sn"], "wave", [None]])
def test_providers_must_name_accounts(shop, providers):
    body = {"reference": "a", "amount": 500, "currency": "XOF", "providers": providers}
    assert "providers" in str(expect(shop.post("orders", body), 400))


def test_the_page_offers_each_country_through_one_account(shop, abidjan, client, settings):
    def buttons(**terms):
        return in_view(client, shop.order(providers=["wave", "wave_ci"], **terms))

    assert buttons(country="CI") == buttons(country="SN") == ["Wave in the Wave app"]
    assert buttons() == ["Wave (Senegal) in the Wave app", "Wave (Côte d’Ivoire) in the Wave app"]
    settings.PAYONCE_PROVIDERS["wave"]["countries"] = ""
    page = client.get(shop.order(country="CI")["pay_url"]).text
    assert ('value="wave_ci"' in page, 'value="wave"' in page) == (True, False)
