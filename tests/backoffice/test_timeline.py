"""An order's timeline tells things in the order in which they happened."""

import re

from tests.backoffice.staff import Staff, page_of
from tests.support.shop import expect


def test_a_ledger_line_follows_the_change_that_it_books(shop):
    shop.sandbox.configure(fee_bps=150)
    order = shop.paid_order("paystack")
    expect(shop.refund(order), 202)
    shop.settle(1)

    page = Staff("finance").get(page_of("order", order["id"])).text
    timeline = page.partition("po-timeline")[2]
    words = re.findall("Money received|Order paid|Refund succeeded|Ledger", timeline)
    payment, fee, refund = ["Ledger"] * 3
    assert words == ["Money received", payment, fee, "Order paid", "Refund succeeded", refund]
