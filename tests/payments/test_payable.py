"""A payout is offered only if its account can send it, and draws on the payment behind it."""

from collections import Counter

import pytest

from payments.models import Seller
from payments.services.base import references
from tests.payments.steps import balance, charge, shared
from tests.support.shop import expect

ABIDJAN = {"mobile": "+2250700000000"}


def limit_to(settings, provider, countries):
    accounts = settings.PAYONCE_PROVIDERS
    settings.PAYONCE_PROVIDERS = accounts | {
        provider: accounts[provider] | {"countries": countries}
    }


def sources(shop):
    return [row["source"] for row in shop.sandbox.movements("stripe", "payout")]


@pytest.mark.parametrize("terms", [{"countries": "SN"}, {"secret_key": "wave_sn_prod_1"}])
def test_a_seller_that_its_account_cannot_pay_is_refused_when_it_is_saved(shop, settings, terms):
    settings.PAYONCE_PROVIDERS["wave"] |= terms
    body = {"reference": "new", "name": "Shop", "provider": "wave", "destination": ABIDJAN}
    for path, fields in [("sellers", body), (f"sellers/{shop.seller()['id']}", {})]:
        answer = shop.post(path, fields | {"destination": ABIDJAN})
        assert "mobile: It is in CI, and this account pays only in SN." in str(expect(answer, 400))


def test_one_that_was_saved_earlier_gets_no_new_share_and_no_payout(shop, settings):
    seller = shop.seller(destination=ABIDJAN, payouts="automatic")
    link = shop.link(shop.order(splits=shared(seller)))
    limit_to(settings, "wave", "SN")
    shop.pay(link)
    shop.settle(1)
    assert (balance(shop, seller), shop.cases()) == (25_000, ["failed_payout"])
    order = {"reference": "next", "amount": 25_000, "currency": "XOF", "splits": shared(seller)}
    for answer in (shop.post("orders", order), shop.payout(seller, 1000)):
        problem = expect(answer, 409, "not_supported_by_provider")
        assert "See its mobile: It is in CI" in problem["detail"]
    assert shop.sandbox.calls(operation="payout") == []
    expect(shop.post(f"sellers/{seller['id']}", {"name": "New", "destination": ABIDJAN}), 200)


@pytest.mark.parametrize(
    ("provider", "typed", "respelt"),
    [
        (
            "flutterwave",
            {"bank_code": "ORANGEMONEY", "account_number": "221770000000"},
            {"bank_code": "orangemoney"},
        ),
        (
            "paystack",
            {"type": "mobile_money", "bank_code": "MTN", "account_number": "2250700000000"},
            {},
        ),
    ],
)
def test_a_seller_in_the_released_spelling_is_repeated_and_paid(shop, provider, typed, respelt):
    terms = {"name": "Shop", "provider": provider, "destination": typed, "payouts": "automatic"}
    seller = shop.seller(**terms, reference="old")
    stored = typed | respelt
    digest = references.digest(terms | {"destination": stored})
    Seller.objects.update(destination=stored, request_digest=digest)

    assert expect(shop.post("sellers", terms | {"reference": "old"}), 200)["destination"] == stored
    expect(shop.post("sellers", terms | {"reference": "old", "name": "Other"}), 409)
    shop.paid_order(splits=shared(seller))
    shop.settle(1)
    assert (shop.moved("payout"), balance(shop, seller), shop.cases()) == ([25_000], 0, [])
    assert shop.events()[-1] == "payout.succeeded"


def test_a_seller_that_only_the_release_accepted_can_still_be_repeated(shop):
    stored = {"bank_code": "FMM", "account_number": "22670000000"}
    terms = {"name": "Shop", "provider": "flutterwave", "destination": stored, "payouts": "manual"}
    expect(shop.post("sellers", terms | {"reference": "new"}), 400)
    shop.seller("flutterwave", reference="old")
    Seller.objects.update(destination=stored, request_digest=references.digest(terms))
    assert expect(shop.post("sellers", terms | {"reference": "old"}), 200)["destination"] == stored


def test_automatic_payouts_at_stripe_need_no_float(shop):
    shop.sandbox.configure(opening_float=0)
    one, two = (shop.seller("stripe", payouts="automatic") for _ in range(2))
    shop.paid_order(splits=[*shared(one, 15_000), *shared(two, 10_000)])
    shop.settle(1)
    assert (sorted(shop.moved("payout")), shop.cases()) == ([10_000, 15_000], [])
    assert sources(shop) == [charge(shop)] * 2


def test_a_requested_payout_and_a_share_paid_elsewhere_draw_on_the_float(shop):
    manual, automatic = shop.seller("stripe"), shop.seller("stripe", payouts="automatic")
    shop.paid_order("stripe", splits=shared(manual))
    expect(shop.payout(manual, 25_000), 202)
    shop.paid_order("wave", splits=shared(automatic))
    shop.settle(1)
    assert (shop.moved("payout"), sources(shop)) == ([25_000] * 2, [None] * 2)


def test_a_retry_draws_on_the_payment_too(shop):
    shop.sandbox.configure(opening_float=0)
    shop.sandbox.fault("refuse", operation="payout", code="account_invalid")
    shop.paid_order(splits=shared(shop.seller("stripe", payouts="automatic")))
    shop.settle(1)
    [failed] = expect(shop.get("payouts"), 200)["results"]
    expect(shop.post(f"payouts/{failed['id']}/retry"), 202)
    shop.settle(1)
    assert (sources(shop), shop.cases()) == ([charge(shop)], [])


def test_a_transfer_from_a_payment_is_found_once_it_is_too_late_to_resend(shop):
    seller = shop.seller("stripe", payouts="automatic")
    shop.sandbox.fault("drop", operation="payout", when="after")
    shop.paid_order(splits=shared(seller))
    shop.work()
    shop.webhooks()
    shop.sandbox.forget_keys()
    shop.pass_time(hours=25)
    shop.settle(1)
    assert (sources(shop), shop.cases()) == ([charge(shop)], [])
    assert shop.events()[-1] == "payout.succeeded"


def test_one_check_of_a_surplus_reads_each_full_page_of_waves_statement_once(shop):
    order = shop.order()
    late, kept = shop.link(order, "paystack"), shop.link(order, "wave")
    shop.pay(kept)
    shop.sandbox.configure("wave", page_size=2)
    for _ in range(8):
        shop.sandbox.stray_payment("wave", 1000, "XOF")
    shop.webhooks()
    shop.sandbox.fault("rate_limit", "paystack", "refund", seconds=0, times=2)
    shop.pay(late)
    for _ in range(4):
        shop.work()
        shop.pass_time(seconds=61)

    assert shop.moved("refund") == [25_000]
    queries = [call["query"] for call in shop.sandbox.calls("wave", contains="/transactions")]
    pages = Counter(query["after"] for query in queries if "after" in query)
    # Each of the three tries asks again for the last page, which is the one that grows.
    assert list(pages.values()) == [1, 1, 1, 3]
