"""A Stripe payment is pending for days, and only a transfer that names it can draw on it."""

import dataclasses

import pytest

from payments.providers.outcomes import NO_FUNDS, Accepted, NotSent, Unknown
from tests.contracts.choosing import only

pytestmark = only("stripe")


@pytest.fixture
def payment(counter):
    counter.sandbox.configure(opening_float=0)
    return counter.payment(25_000)


def balance(counter):
    fact = counter.adapter.read_balances()["XOF"]
    return fact.available, fact.pending


def sources(counter):
    return [row["source"] for row in counter.sandbox.movements("stripe", "payout")]


def charge(counter):
    return counter.sandbox.movements("stripe", "charge")[0]["id"]


def test_a_payout_that_names_no_payment_waits_for_the_money_to_be_available(counter, payment):
    assert balance(counter) == (0, 25_000)
    assert counter.send(counter.paying_out()).code == NO_FUNDS
    counter.sandbox.advance(2 * 86_400)
    assert balance(counter) == (25_000, 0)
    counter.accepted(counter.paying_out())
    assert sources(counter) == [None]


def test_several_sellers_draw_on_one_pending_payment_and_each_is_found(counter, payment):
    requests = [counter.paying_out(amount, payment_id=payment.id) for amount in (15_000, 10_000)]
    made = [counter.accepted(request) for request in requests]
    assert counter.last_body("payout")["source_transaction"] == charge(counter)
    assert (sources(counter), balance(counter)) == ([charge(counter)] * 2, (0, 0))
    for request, payout in zip(requests, made, strict=True):
        assert counter.adapter.read_payouts(request.key, "", [payment.id]) == [payout]


@pytest.mark.parametrize("short_by", ["its amount", "a refund", "a transfer", "its currency"])
def test_a_charge_that_does_not_cover_a_payout_is_not_named(counter, short_by):
    if short_by == "its currency":
        counter.sandbox.configure(settlement_currency="EUR")
    payment = counter.payment(19_999 if short_by == "its amount" else 25_000)
    if short_by == "a refund":
        counter.accepted(counter.refunding(payment, 5001))
    if short_by == "a transfer":
        counter.accepted(counter.paying_out(5001, payment_id=payment.id))
    request = counter.paying_out(20_000, payment_id=payment.id)
    payout = counter.accepted(request)
    assert "source_transaction" not in counter.last_body("payout")
    assert counter.adapter.read_payouts(request.key, "", [payment.id]) == [payout]


def test_what_a_refund_has_left_can_be_drawn_on(counter, payment):
    counter.accepted(counter.refunding(payment, 5000))
    counter.accepted(counter.paying_out(20_000, payment_id=payment.id))
    assert sources(counter) == [charge(counter)]


@pytest.mark.parametrize("lag", [0, 3600])
def test_a_resend_finds_the_first_send_though_the_charge_has_changed(counter, payment, lag):
    request = counter.paying_out(20_000, payment_id=payment.id)
    counter.sandbox.configure(list_lag_seconds=lag, opening_float=None)
    counter.sandbox.fault("drop", operation="payout", when="after")
    assert isinstance(counter.send(request), Unknown)
    counter.accepted(counter.refunding(payment, 10_000))

    outcome = counter.send(request)
    assert (type(outcome), outcome.replayed, outcome.fact.marker) == (Accepted, True, request.key)
    assert sources(counter) == [charge(counter)]


def test_a_key_first_sent_without_the_payment_gets_its_stored_answer(counter, payment):
    request = counter.paying_out()
    counter.send(request)
    outcome = counter.send(dataclasses.replace(request, payment_id=payment.id))
    assert (outcome.code, outcome.replayed, sources(counter)) == (NO_FUNDS, True, [])


def test_a_forgotten_key_does_not_draw_on_the_payment_twice(counter, payment):
    request = counter.paying_out(10_000, payment_id=payment.id)
    first = counter.accepted(request)
    counter.sandbox.forget_keys()
    assert counter.accepted(request) == first
    assert counter.moved("payout") == [(10_000, "XOF")]


def test_nothing_is_sent_while_the_payment_cannot_be_read(counter, payment):
    counter.sandbox.fault("unavailable", operation="read")
    assert isinstance(counter.send(counter.paying_out(payment_id=payment.id)), NotSent)
    assert counter.sandbox.calls("stripe", "payout") == []
