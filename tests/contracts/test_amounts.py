"""The values on the wire, because a symmetric mistake survives a round trip."""

from tests.contracts.choosing import only


@only("paystack")
def test_a_fee_paid_by_the_customer_changes_neither_amount_nor_cost(counter):
    counter.sandbox.configure(fee_bps=200, customer_pays_fee=True)
    payment = counter.payment()
    assert (payment.asked, payment.received, payment.fee.amount) == (25_000, 25_000, 0)
