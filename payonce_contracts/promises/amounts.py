"""The values on the wire, because a symmetric mistake survives a round trip."""

import json

import pytest

from payonce_contracts.selection import in_each_currency


def values_of(fields, body):
    """The values of these fields, at any depth of a request."""
    if isinstance(body, list):
        return [value for item in body for value in values_of(fields, item)]
    if not isinstance(body, dict):
        return []
    return [body[name] for name in fields if name in body] + values_of(fields, [*body.values()])


@in_each_currency
def test_a_charge_a_refund_and_a_payout_carry_the_exact_amount(counter, currency):
    amount, on_the_wire = counter.fake.wire_amounts[currency]
    payment = counter.payment(amount, currency)
    facts = {"refund": counter.accepted(counter.refunding(payment, amount))}
    if currency in counter.rules.payouts:
        facts["payout"] = counter.accepted(counter.paying_out(amount, currency))

    for operation in ("start", *facts):
        [call] = counter.sandbox.calls(counter.name, operation)
        sent = values_of(counter.fake.amount_fields, call["body"])
        # A provider that refunds only in full may take no amount.
        if sent or operation != "refund" or counter.rules.partial_refunds:
            assert json.dumps(sent) == json.dumps([on_the_wire])
    for kind in ("charge", *facts):
        assert counter.moved(kind) == [(amount, currency)]
    assert (payment.asked, payment.received, payment.currency) == (amount, amount, currency)
    assert {(fact.amount, fact.currency) for fact in facts.values()} == {(amount, currency)}


@pytest.mark.parametrize("other", ["amount", "currency"])
def test_a_payment_of_something_else_is_reported_as_it_is(counter, other):
    reported = {"amount": 24_999, "currency": "GHS" if counter.currency == "NGN" else "NGN"}
    link = counter.link()
    counter.press(link, **{other: reported[other]})
    [payment] = counter.read(link).payments
    assert [(payment.received, payment.currency)] == counter.moved("charge")
    assert counter.moved("charge") != [(25_000, counter.currency)]
