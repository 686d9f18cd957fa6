"""Money outside the providers, booked by finance."""

from functools import partial

from backoffice.base.timeline import LINES
from payments.models import Adjustment, History, Payout, Refund
from tests.backoffice.situations import payment_of
from tests.backoffice.staff import Staff, page_of
from tests.backoffice.test_pages import crawl
from tests.payments.steps import balance, shared
from tests.support.shop import at_once

STALE = "Things have changed since this page was opened, so nothing was done."


def test_cash_that_a_seller_collected_and_then_handed_back(shop, finance):
    seller = shop.seller()
    order = shop.order(splits=shared(seller, 20_000), commission_bps=1000)
    form = finance.open(page_of("order", order["id"], "record_payment"))
    book = partial(finance.submit, form, method="cash")
    assert "There is no seller" in book(holder="another", collected_by="nobody")
    assert "only if" in book(holder="business", collected_by=seller["reference"])
    page = book(holder="another", collected_by=f" {seller['reference']}")
    assert f"25 000 F CFA was paid in cash, and {seller['name']} collected it." in page
    assert STALE in book(holder="business")
    assert (finance.verdict(order), balance(shop, seller)) == ("Paid once", -7000)
    assert "no provider to ask" in finance.act(page_of("order", order["id"], "check"))

    refund = page_of("payment", payment_of(order), "refund")
    assert "nothing is sent" in finance.read(refund)
    assert "Nothing was sent" in finance.act(refund, amount="25 000", repaid_by=seller["id"])
    assert (balance(shop, seller), shop.sandbox.calls()) == (0, [])


def test_an_adjustment_and_a_payout_by_hand_are_each_booked_once(shop, finance):
    seller = shop.seller()
    form = finance.open(page_of("seller", seller["id"], "adjust"))
    terms = {"direction": "more", "currency": "XOF", "reason": "Opening balance"}
    assert "no decimals" in finance.submit(form, amount="25,50", **terms)
    pages = at_once(*[partial(finance.submit_in_another_tab, form, amount="25 000", **terms)] * 3)
    assert sorted(STALE in page for page in pages) == [False, True, True]
    adjust = partial(finance.act, page_of("seller", seller["id"], "adjust"), currency="XOF")
    for _ in range(2):
        page = adjust(direction="less", amount="1000", reason="Late")
    assert "The available balance is now 23 000 F CFA" in page
    assert "Opening balance" in page
    assert Adjustment.objects.count() == 3

    form = finance.open(page_of("seller", seller["id"], "record_payout"))
    assert "is owed 23 000 F CFA" in finance.submit(form, amount="24 000", currency="XOF")
    assert "Nothing was sent" in finance.submit(form, amount="20 000", currency="XOF")
    assert STALE in finance.submit(form, amount="1000", currency="XOF")
    shop.work()
    assert (balance(shop, seller), Payout.objects.count(), shop.moved("payout")) == (3000, 1, [])


def test_a_part_at_wave_is_repaid_by_a_payout(shop, finance):
    order = shop.paid_order("wave", customer={"phone": "+221 77 123 45 67"})
    refund, by_payout = (page_of("payment", payment_of(order), n) for n in ("refund", "repay"))
    assert "“Repay by a payout”" in finance.act(refund, amount="5000")
    assert "+221771234567" in finance.read(by_payout)
    assert "Wave can refund" in finance.act(by_payout, amount="25000", to_mobile="+221771234567")
    assert "cannot pay this destination" in finance.act(by_payout, amount="5000", to_mobile="77")
    assert "under way" in finance.act(by_payout, amount="5000", to_mobile="+221 77 123 45 67")
    shop.work()
    assert (shop.moved("payout"), finance.verdict(order)) == ([5000], "Paid, then refunded in part")
    page = page_of("refund", Refund.objects.get().id)
    assert "+221771234567" in finance.read(page)
    assert "up to date" in finance.act(page.replace("change", "check"))
    card = shop.paid_order("stripe")
    assert "Repay by a payout" not in finance.read(page_of("order", card["id"]))


def test_every_page_opens_on_this_money_in_french(shop):
    finance, seller = Staff("finance", language="fr"), shop.seller()
    order = shop.order(splits=shared(seller))
    finance.act(page_of("order", order["id"], "record_payment"), method="cash", holder="business")
    terms = {"amount": "1000", "currency": "XOF"}
    finance.act(page_of("seller", seller["id"], "adjust"), direction="more", **terms)
    finance.act(page_of("seller", seller["id"], "record_payout"), **terms)
    refund = page_of("payment", payment_of(order), "refund")
    finance.act(refund, amount="500", **{seller["id"]: "500"})
    assert balance(shop, seller) == 24_500

    pages = "".join(crawl(finance).values())
    for words in ("Hors prestataire", "en espèces", "Ajustement"):
        assert words in pages
    assert set(History.objects.values_list("what", flat=True)) - set(LINES) == set()
    assert shop.sandbox.calls() == []
