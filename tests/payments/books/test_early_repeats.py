"""After a restore, the shop may repeat a request before the lists have shown its money."""

import pytest

from payments.models import Operation
from payments.services.dispatch import send_operation
from tests.payments.books.test_reconciling import earning_seller
from tests.payments.books.test_recovery import end_recovery
from tests.support.shop import expect


def replace_and_repeat(shop, backup, kind, ask, amount):
    """The first try waits in the backup. It is refused, and only its replacement is repeated."""
    first = expect(ask(5000, "first"), 202)
    backup.take()
    shop.sandbox.fault("refuse", operation=kind)
    shop.settle(2)
    expect(ask(amount, "again"), 202)
    shop.settle(2)

    backup.restore()
    expect(ask(amount, "again"), 202)
    end_recovery(shop)
    assert shop.moved(kind) == [amount]
    return shop.read(first)["failure_code"]


@pytest.mark.parametrize(
    ("amount", "code"), [(5000, "possible_duplicate"), (4000, "lost_in_restore")]
)
def test_a_repeated_replacement_stops_the_refund_that_it_replaced(shop, backup, amount, code):
    order = shop.paid_order("paystack")

    def ask(amount, reference):
        return shop.refund(order, amount=amount, reference=reference)

    assert replace_and_repeat(shop, backup, "refund", ask, amount) == code


def test_a_repeated_replacement_stops_the_payout_that_it_replaced(shop, backup):
    seller = earning_seller(shop, "flutterwave")

    def ask(amount, reference):
        return shop.payout(seller, amount, reference=reference)

    assert replace_and_repeat(shop, backup, "payout", ask, 5000) == "possible_duplicate"


def test_a_refund_that_had_left_does_not_stop_an_equal_one_asked_after_it(shop, backup):
    order = shop.paid_order("paystack")
    expect(shop.refund(order, amount=5000), 202)
    expect(shop.refund(order, amount=5000), 202)
    backup.take()
    send_operation(Operation.objects.filter(refund__isnull=False).earliest("created_at").id)

    backup.restore()
    end_recovery(shop)
    assert shop.moved("refund") == [5000, 5000]
