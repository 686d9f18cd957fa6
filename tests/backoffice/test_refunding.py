from functools import partial

import pytest

from payments.models import History, Refund
from tests.backoffice.situations import payment_of
from tests.backoffice.staff import Staff, page_of
from tests.support.shop import at_once, expect

STALE = "Things have changed since this page was opened, so nothing was done."


def refund_page(order):
    return page_of("payment", payment_of(order), "refund")


def refunded(shop):
    shop.settle(1)
    return shop.moved("refund")


def test_a_refund_says_what_it_will_do_and_records_who_and_why(shop, finance):
    page = refund_page(shop.paid_order(amount=5000, currency="EUR"))
    assert "This cannot be undone. €50.00 is left to refund." in finance.read(page)
    assert "A refund of €19.99 is under way" in finance.act(page, amount="19,99", reason="Torn")
    assert refunded(shop) == [1999]
    line = History.objects.get(what="staff.refund")
    assert (line.source, line.detail) == ("kofi", "Torn")


def test_a_double_submit_refunds_once(shop, finance):
    form = finance.open(refund_page(shop.paid_order()))
    pages = at_once(*[partial(finance.submit_in_another_tab, form, amount="5 000")] * 4)
    assert sorted(STALE in page for page in pages) == [False, True, True, True]
    assert refunded(shop) == [5000]
    assert History.objects.filter(what="staff.refund").count() == 1


def test_going_back_or_a_colleagues_stale_page_refunds_nothing_more(shop, finance):
    page, colleague = refund_page(shop.paid_order()), Staff("finance", "fatou")
    form, stale_form = finance.open(page), colleague.open(page)
    finance.submit(form, amount="5000")

    for answer in (
        finance.read(form),
        finance.submit(form, amount="5000"),
        finance.submit(page, amount="5000"),
        colleague.submit(stale_form, amount="6000"),
    ):
        assert f"{STALE} “Refund the customer” was last done by kofi" in answer
    assert refunded(shop) == [5000]

    colleague.act(page, amount="5000")
    assert refunded(shop) == [5000, 5000]


def test_a_refund_by_the_shop_makes_the_page_stale(shop, finance):
    order = shop.paid_order()
    form = finance.open(refund_page(order))
    expect(shop.refund(order, amount=5000), 202)
    assert STALE in finance.submit(form, amount="5000")
    assert refunded(shop) == [5000]


def test_of_two_refunds_of_60_percent_from_the_api_and_the_page_one_wins(shop, finance):
    for _ in range(4):
        order = shop.paid_order()
        page, answer = at_once(
            partial(finance.submit, finance.open(refund_page(order)), amount="15 000"),
            partial(shop.refund, order, amount=15_000),
        )
        assert (STALE in page, answer.status_code) in [(True, 202), (False, 409)]
    assert refunded(shop) == [15_000] * 4


def test_a_refused_refund_leaves_no_trace_and_the_page_still_serves(shop, finance):
    form = finance.open(refund_page(shop.paid_order("wave")))
    for fields, cause in [
        ({"amount": "30 000"}, "more than is left to refund"),
        ({"amount": "5 000"}, "Wave refunds only a whole payment"),
        ({"amount": "0"}, "above zero"),
        ({"amount": ""}, "This field is required"),
        ({"amount": "25 000", "reason": "  "}, "This field is required"),
        ({"amount": "25 000", "reason": "a\0b"}, "Null characters"),
    ]:
        assert cause in finance.submit(form, **fields)
    by_staff = History.objects.filter(what__startswith="staff")
    assert not by_staff.exclude(what="staff.create_api_key").exists()

    assert "Nothing was sent" in finance.submit(form, amount="5 000", external="on")
    assert (refunded(shop), Refund.objects.get().status) == ([], "succeeded")


@pytest.mark.parametrize(
    ("amount", "from_seller", "left"),
    [("25 000", "", 0), ("8 000", "6 000", 14_000), ("5 000", "", 20_000), ("8 000", "", None)],
)
def test_a_shared_orders_refund_comes_from_the_named_share(
    shop, finance, amount, from_seller, left
):
    seller = shop.seller()
    order = shop.paid_order(splits=[{"seller": seller["id"], "amount": 20_000}])
    page = finance.act(refund_page(order), amount=amount, **{seller["id"]: from_seller})
    assert ("take at least 3 000 F CFA from the sellers" in page) == (left is None)
    assert shop.read(seller)["balances"]["XOF"] == (20_000 if left is None else left)


def test_a_failure_declared_final_frees_the_amount(shop, finance):
    order = shop.paid_order("flutterwave")
    refund = expect(shop.refund(order), 202)
    shop.settle(1)
    shop.sandbox.settle(shop.sandbox.movements(kind="refund")[0]["id"], "failed")
    assert "may try it again" in finance.act(page_of("refund", refund["id"], "check"))
    assert STALE in finance.read(refund_page(order))

    finance.act(page_of("refund", refund["id"], "failure_final"))
    finance.act(refund_page(order), amount="25000")
    assert refunded(shop) == [25_000]
