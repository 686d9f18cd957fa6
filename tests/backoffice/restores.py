"""A restored database, as staff find it."""

from tests.payments.books.conftest import backup as backup
from tests.payments.books.test_reconciling import earning_seller
from tests.support.shop import expect


def forget_a_payout(shop, backup):
    """A payout to repeat, a payment that is matched, and a refund that waits. Gives the seller."""
    seller, order = earning_seller(shop, "stripe"), shop.order()
    backup.take()
    expect(shop.payout(seller, 9000, reference="weekly"), 202)
    shop.pay(shop.link(order, "paystack"))
    shop.work()
    backup.restore()
    shop.settle(1)
    expect(shop.refund(order, amount=500), 202)
    return seller


def lose_the_refund_list(shop):
    shop.sandbox.configure(refund_list_unauthorized=True)
    shop.settle(1, minutes=5)
