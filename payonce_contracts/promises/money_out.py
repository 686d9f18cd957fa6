"""Refunds and payouts, from the send to a late failure."""

import dataclasses

import pytest

from payments.providers.outcomes import Accepted, Refused
from payonce_contracts.selection import needs, with_payouts


@needs(lambda provider: "refund" not in provider.fake.statusless)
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


@needs(lambda provider: provider.rules.partial_refunds)
def test_our_refund_is_told_from_an_equal_one_made_in_the_dashboard(counter):
    link, other = counter.link(), counter.payment()
    counter.press(link)
    [payment] = counter.read(link).payments
    request = counter.refunding(payment)
    counter.accepted(request)
    counter.accepted(counter.refunding(other))
    counter.sandbox.dashboard_refund(link.url, request.amount)
    assert sorted(refund.marker for refund in counter.refunds(payment)) == ["", request.key]


@pytest.mark.parametrize("status", ["pending", "succeeded"])
@needs(lambda provider: provider.rules.marks_refunds)
def test_a_payment_shows_even_a_partial_refund_where_the_provider_marks_it(counter, status):
    counter.sandbox.configure(refunds="pending")
    payment = counter.payment()
    assert not payment.touched
    counter.accepted(counter.refunding(payment))
    counter.settle("refund", status)
    assert counter.adapter.read_payment(payment.id).touched


def test_more_than_was_paid_is_refused(counter):
    assert isinstance(counter.send(counter.refunding(counter.payment(), 25_001)), Refused)
    assert counter.moved("refund") == []


@with_payouts
def test_a_payout_is_found_by_marker_and_id_and_its_reversal_is_a_failure(counter):
    request = counter.paying_out()
    payout = counter.accepted(request)
    counter.settle("payout", "succeeded")
    [found] = counter.adapter.read_payouts(request.key)
    assert counter.adapter.read_payouts(request.key, payout.id) == [found]
    assert (found.id, found.marker, found.status) == (payout.id, request.key, "succeeded")
    assert found.destination
    sent_to = {**request.destination, "recipient": request.recipient}
    shown = dict(found.destination)
    ending = shown.pop("wallet_ending", "")
    assert shown.items() <= sent_to.items()
    assert any(text.endswith(ending) for text in sent_to.values())

    counter.settle("payout", "reversed")
    [returned] = counter.adapter.read_payouts(request.key)
    assert (returned.status, bool(returned.failure_code)) == ("failed", True)


@needs(lambda provider: provider.rules.payouts and provider.rules.resend_payout)
def test_another_amount_under_a_used_key_is_neither_paid_nor_refused(counter):
    request = counter.paying_out()
    counter.accepted(request)
    assert not isinstance(counter.send(dataclasses.replace(request, amount=9)), Accepted | Refused)
    assert counter.moved("payout") == [(25_000, counter.currency)]
