"""Lists are read to their end, or say that they were not."""

import pytest

from payments.providers.facts import Fee
from payments.providers.interface import Unavailable
from payonce_contracts.counter import around_now
from payonce_contracts.selection import with_payouts


def summary(facts, *fields):
    return sorted([getattr(fact, name) for name in ("id", "currency", *fields)] for fact in facts)


def test_payments_and_refunds_are_followed_to_their_last_page(counter):
    counter.sandbox.configure(page_size=2, fee_bps=100)
    counter.press(counter.link(), "declined")
    payments = [counter.payment(amount) for amount in range(25_000, 30_000, 1000)]
    refunds = [counter.accepted(counter.refunding(payment)) for payment in payments]

    period = around_now()
    listed = list(counter.adapter.list_payments(*period))
    assert summary(listed, "marker", "received") == summary(payments, "marker", "received")
    assert all(paid.fee in (None, Fee(paid.received // 100, paid.currency)) for paid in listed)
    assert all(period[0] < paid.occurred_at < period[1] for paid in listed)
    listed = counter.adapter.list_refunds(*period)
    assert summary(listed, "payment_id", "amount") == summary(refunds, "payment_id", "amount")


@with_payouts
def test_payouts_are_followed_to_their_last_page(counter):
    counter.sandbox.configure(page_size=2)
    made = [counter.accepted(counter.paying_out(amount)) for amount in range(25_000, 30_000, 1000)]
    listed = counter.adapter.list_payouts(*around_now())
    assert summary(listed, "marker", "amount") == summary(made, "marker", "amount")


def test_what_we_never_asked_for_is_listed_without_a_marker(counter):
    counter.sandbox.stray_payment(counter.name, 7000, counter.currency)
    [payment] = counter.adapter.list_payments(*around_now())
    assert (payment.marker, payment.received) == ("", 7000)
    if counter.rules.payouts:
        counter.sandbox.dashboard_payout(counter.name, 3000, counter.currency)
        [payout] = counter.adapter.list_payouts(*around_now())
        assert (payout.marker, payout.amount) == ("", 3000)


def test_a_list_that_breaks_off_is_not_taken_for_whole(counter):
    counter.sandbox.configure(page_size=1)
    counter.payment()
    counter.payment()
    payments = counter.adapter.list_payments(*around_now())
    next(payments)
    counter.sandbox.fault("garbage", operation="list", times=None)
    with pytest.raises(Unavailable):
        list(payments)


def test_a_list_goes_on_from_a_page_that_failed(counter):
    counter.sandbox.configure(page_size=1)
    made = {counter.payment().id for _ in range(2)}
    payments = counter.adapter.list_payments(*around_now())
    first = next(payments)
    counter.sandbox.fault("error", operation="list", times=2)
    assert {first.id, *(payment.id for payment in payments)} == made


@pytest.mark.parametrize("fault", ["error", "garbage"])
def test_a_list_outlasts_a_failed_first_page(counter, fault):
    for kind, made in counter.one_of_each().items():
        counter.sandbox.fault(fault, operation="list", times=2)
        assert counter.listed(kind) == [made]


def test_a_list_does_not_wait_for_many_minutes(counter):
    counter.sandbox.fault("rate_limit", operation="list", seconds=600)
    with pytest.raises(Unavailable):
        counter.listed("payments")
