import dataclasses

import pytest

from payments.providers.interface import LookUpNotAllowed
from payments.providers.outcomes import Accepted, Refused
from tests.contracts.counter import around_now, only

with_refund_objects = only("stripe", "paystack", "flutterwave")


@with_refund_objects
def test_a_refund_is_followed_through_success_and_a_late_failure(counter):
    counter.sandbox.configure(refunds="pending")
    payment = counter.payment()
    request = counter.refunding(payment)
    refund = counter.accepted(request)
    assert (refund.status, refund.marker) == ("pending", request.key)
    assert refund.payment_id in (payment.id, payment.alias)
    for status in ("succeeded", "failed"):
        counter.settle("refund", status)
        [listed] = counter.refunds(payment)
        assert (listed.id, listed.marker, listed.status) == (refund.id, request.key, status)
        assert counter.adapter.read_refund(refund.id, payment.currency) == listed
        assert counter.adapter.read_payment(payment.id).status == "succeeded"
    assert listed.failure_code
    assert listed.may_revive == (counter.name == "flutterwave")


@with_refund_objects
def test_our_refund_is_told_from_an_equal_one_made_in_the_dashboard(counter):
    link, other = counter.link(), counter.payment()
    counter.press(link)
    [payment] = counter.read(link).payments
    request = counter.refunding(payment)
    counter.accepted(request)
    counter.accepted(counter.refunding(other))
    counter.sandbox.dashboard_refund(link.url, request.amount)
    assert sorted(refund.marker for refund in counter.refunds(payment)) == ["", request.key]


@only("paystack")
def test_a_reference_finds_the_payment_and_its_refunds(counter):
    payment = counter.payment()
    refund = counter.accepted(counter.refunding(payment))
    assert counter.adapter.read_payment(payment.alias).id == payment.id
    assert [found.id for found in counter.adapter.read_refunds(payment.alias, "")] == [refund.id]


@only("wave")
def test_a_refund_without_an_id_has_the_same_one_in_the_statement(counter):
    payment = counter.payment()
    refund = counter.accepted(counter.refunding(payment))
    assert [(found.id, found.marker) for found in counter.refunds(payment)] == [(refund.id, "")]
    with pytest.raises(LookUpNotAllowed):
        counter.adapter.read_refunds(payment.id, "")


@only("wave")
def test_a_bounded_search_says_when_it_stopped_short(counter):
    counter.sandbox.configure(page_size=2)
    refunded, kept = counter.payment(), counter.payment()
    refund = counter.accepted(counter.refunding(refunded))
    counter.payment()

    def search(payment, most_rows):
        found = counter.connect().search_refunds(payment.id, "", *around_now(), most_rows)
        return [each.id for each in found]

    assert search(refunded, 3) == search(refunded, None) == [refund.id]
    assert search(kept, 4) == search(kept, None) == []
    for payment, most_rows in [(refunded, 2), (kept, 3), (kept, 0)]:
        with pytest.raises(LookUpNotAllowed):
            search(payment, most_rows)


@pytest.mark.parametrize("status", ["pending", "succeeded"])
@only("stripe", "paystack")
def test_a_payment_shows_even_a_partial_refund_where_the_provider_marks_it(counter, status):
    counter.sandbox.configure(refunds="pending")
    payment = counter.payment()
    assert not payment.touched
    counter.accepted(counter.refunding(payment))
    counter.settle("refund", status)
    assert counter.adapter.read_payment(payment.id).touched


@only("paystack")
def test_the_least_payout_is_the_one_that_the_rules_declare(counter):
    least = counter.rules.payouts["NGN"].minimum
    assert isinstance(counter.send(counter.paying_out(least - 1, "NGN")), Refused)
    counter.accepted(counter.paying_out(least, "NGN"))
    assert counter.sandbox.calls(operation="payout")[-1]["body"]["amount"] == 10_000


def test_more_than_was_paid_is_refused(counter):
    assert isinstance(counter.send(counter.refunding(counter.payment(), 25_001)), Refused)
    assert counter.moved("refund") == []


def test_a_payout_is_found_by_marker_and_id_and_its_reversal_is_a_failure(counter):
    request = counter.paying_out()
    payout = counter.accepted(request)
    counter.settle("payout", "succeeded")
    [found] = counter.adapter.read_payouts(request.key)
    assert counter.adapter.read_payouts(request.key, payout.id) == [found]
    assert (found.id, found.marker, found.status) == (payout.id, request.key, "succeeded")
    assert found.destination
    sent_to = {**request.destination, "recipient": request.recipient}
    assert found.destination.items() <= sent_to.items()

    counter.settle("payout", "reversed")
    [returned] = counter.adapter.read_payouts(request.key)
    assert (returned.status, bool(returned.failure_code)) == ("failed", True)


def test_another_amount_under_a_used_key_is_neither_paid_nor_refused(counter):
    request = counter.paying_out()
    counter.accepted(request)
    assert not isinstance(counter.send(dataclasses.replace(request, amount=9)), Accepted | Refused)
    assert counter.moved("payout") == [(25_000, "XOF")]
