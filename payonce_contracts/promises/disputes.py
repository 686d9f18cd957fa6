"""Disputes, where the provider reports them."""

import pytest

from payments.providers.interface import LookUpNotAllowed, Unavailable
from payonce_contracts.counter import around_now
from payonce_contracts.selection import in_each_currency, needs

with_disputes = needs(lambda provider: provider.rules.reports_disputes)


def test_a_new_payment_has_no_dispute(counter):
    assert counter.disputes(counter.payment()) == []


@in_each_currency
@with_disputes
def test_a_dispute_is_followed_to_its_end(counter, currency):
    payment, amount = counter.payment(25_000, currency), 10_007
    held_at_once = counter.fake.holds_disputed_money
    for status, withdrawn in [("open", held_at_once), ("won", False), ("lost", True)]:
        made = counter.sandbox.dispute(payment.id, status, amount)
        [dispute] = counter.disputes(payment)
        assert (dispute.id, dispute.status, dispute.withdrawn) == (made["id"], status, withdrawn)
        assert (dispute.amount, dispute.currency, dispute.inquiry) == (amount, currency, False)
        assert dispute.payment_id in (payment.id, payment.alias)
        assert around_now()[0] < dispute.occurred_at < around_now()[1]
        assert counter.adapter.read_disputes(payment.id) == [dispute]
        assert list(counter.adapter.list_disputes(*around_now())) == [dispute]


@with_disputes
def test_finding_that_a_payment_has_no_dispute_takes_one_call(counter):
    payment = counter.payment()
    counter.sandbox.dispute(counter.payment().id)
    calls = len(counter.sandbox.calls())
    assert counter.disputes(payment) == []
    assert len(counter.sandbox.calls()) == calls + 1


@with_disputes
def test_a_payment_shows_its_open_dispute_only_where_the_rules_say_so(counter):
    payment = counter.payment()
    counter.sandbox.dispute(payment.id)
    assert counter.adapter.read_payment(payment.id).touched == counter.rules.marks_disputes


@with_disputes
def test_the_list_lags_pages_and_outlasts_a_failure(counter):
    payments = [counter.payment() for _ in range(3)]
    counter.sandbox.configure(page_size=2, list_lag_seconds=600)
    made = {counter.sandbox.dispute(payment.id)["id"] for payment in payments}
    assert counter.disputes(payments[0]) == []
    counter.sandbox.advance(600)
    counter.sandbox.fault("error", operation="list", times=2)
    assert {dispute.id for dispute in counter.adapter.list_disputes(*around_now())} == made


@pytest.mark.parametrize("fault", ["error", "garbage", "drop"])
@with_disputes
def test_a_failed_look_up_is_neither_empty_nor_final(counter, fault):
    payment = counter.payment()
    counter.sandbox.fault(fault, operation="list", times=None)
    with pytest.raises(Unavailable) as raised:
        counter.disputes(payment)
    assert not isinstance(raised.value, LookUpNotAllowed)


@with_disputes
def test_an_unknown_status_is_open(counter):
    payment = counter.payment()
    counter.sandbox.dispute(payment.id, "won")
    counter.sandbox.fault("unknown_status", operation="list")
    assert [(each.status, each.inquiry) for each in counter.disputes(payment)] == [("open", False)]


@with_disputes
def test_a_dispute_event_names_the_dispute_and_its_payment(counter, read_notifications):
    payment = counter.payment()
    made = counter.sandbox.dispute(payment.id, "lost", 10_000)
    told = [each for each in read_notifications() if each.subject == "dispute"]
    assert {(each.object_id, each.announced) for each in told} == {(made["id"], "")}
    assert {each.amount for each in told} <= {0, 10_000}
    assert all(each.payment_id in (payment.id, payment.alias) for each in told)
