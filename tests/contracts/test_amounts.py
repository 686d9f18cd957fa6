"""The values on the wire, because a symmetric mistake survives a round trip."""

import json
import re

import pytest

from tests.contracts.counter import only

WIRE = {
    ("stripe", "XOF"): '"25000"',
    ("stripe", "GHS"): '"1999"',
    ("paystack", "XOF"): "2500000",
    ("paystack", "GHS"): "1999",
    ("flutterwave", "XOF"): "25000",
    ("flutterwave", "GHS"): "19.99",
    ("wave", "XOF"): '"25000"',
}


@pytest.mark.parametrize(("counter", "currency"), WIRE, indirect=["counter"])
def test_a_charge_a_refund_and_a_payout_carry_the_exact_amount(counter, currency):
    amount = {"XOF": 25_000, "GHS": 1999}[currency]
    payment = counter.payment(amount, currency)
    refund = counter.accepted(counter.refunding(payment, amount))
    payout = counter.accepted(counter.paying_out(amount, currency))

    for operation in ("start", "refund", "payout"):
        [call] = counter.sandbox.calls(counter.name, operation)
        amounts = re.findall(r'amount\]?": ([^,}]+)', json.dumps(call["body"]))
        has_none = (counter.name, operation) == ("wave", "refund")
        assert amounts == ([] if has_none else [WIRE[counter.name, currency]])
    for kind in ("charge", "refund", "payout"):
        assert counter.moved(kind) == [(amount, currency)]
    assert {payment.asked, payment.received, refund.amount, payout.amount} == {amount}
    assert {payment.currency, refund.currency, payout.currency} == {currency}


@pytest.mark.parametrize("reported", [{"amount": 24_999}, {"currency": "NGN"}], ids=str)
def test_a_payment_of_something_else_is_reported_as_it_is(counter, reported):
    link = counter.link()
    counter.press(link, **reported)
    [payment] = counter.read(link).payments
    assert [(payment.received, payment.currency)] == counter.moved("charge") != [(25_000, "XOF")]


@only("paystack")
def test_a_fee_paid_by_the_customer_changes_neither_amount_nor_cost(counter):
    counter.sandbox.configure(fee_bps=200, customer_pays_fee=True)
    payment = counter.payment()
    assert (payment.asked, payment.received, payment.fee.amount) == (25_000, 25_000, 0)
