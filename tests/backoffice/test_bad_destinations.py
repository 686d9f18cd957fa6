"""Why a destination is refused, in the reader's language."""

import pytest

from payments.models import Case
from payments.providers.destinations import BadDestination
from tests.backoffice.situations import payment_of
from tests.backoffice.staff import Staff, page_of
from tests.payments.steps import shared
from tests.payments.test_payable import ABIDJAN, limit_to
from tests.support.shop import expect

ELSEWHERE = "Cette destination est en CI, et ce compte ne paie qu’en SN."


def test_the_sellers_form_and_the_refunds_form_say_it_in_french(shop, settings):
    limit_to(settings, "wave", "SN")
    staff, seller = Staff("administrator", language="fr"), shop.seller()
    change = page_of("seller", seller["id"], "set_destination")
    assert ELSEWHERE in staff.act(change, **ABIDJAN)
    assert "Le numéro est trop court pour l’indicatif +221." in staff.act(change, mobile="+221 77")

    repay = page_of("payment", payment_of(shop.paid_order("wave")), "repay")
    page = staff.act(repay, amount="5000", to_mobile=ABIDJAN["mobile"])
    assert f"Numéro Wave : {ELSEWHERE}" in page


def test_a_case_says_it_in_french_and_the_api_in_english(shop, settings):
    seller = shop.seller(destination=ABIDJAN, payouts="automatic")
    link = shop.link(shop.order(splits=shared(seller)))
    limit_to(settings, "wave", "SN")
    shop.pay(link)
    page = Staff("finance", language="fr").read(page_of("case", Case.objects.get().pk))
    assert f"Numéro Wave : {ELSEWHERE}" in page
    assert "See its mobile: It is in CI" in expect(shop.payout(seller, 1000), 409)["detail"]


def test_an_adapter_may_give_its_cause_in_english_alone():
    with pytest.raises(ValueError, match=r"^purse: Too short\.$") as refusal:
        raise BadDestination("purse", "Too short.")
    assert refusal.value.text.in_language("fr") == "Too short."
