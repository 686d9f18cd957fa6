"""What an account holds, and what it says when that is not enough."""

import pytest

from payments.providers.interface import LookUpNotAllowed, Unavailable
from payments.providers.outcomes import NO_FUNDS, Accepted
from payonce_contracts.selection import needs, with_payouts

with_a_balance = needs(lambda provider: provider.has_balance)


def held(counter):
    balance = counter.adapter.read_balances()[counter.currency]
    return balance.available + (balance.pending or 0)


@with_a_balance
def test_the_balance_follows_the_books(counter):
    counter.sandbox.configure(opening_float=1000, fee_bps=100)
    counter.sandbox.top_up(counter.name, counter.currency, 500)
    counter.payment(30_000)
    refunded = counter.payment(10_000)
    counter.sandbox.make_available(counter.name)
    assert held(counter) == 1500 + 39_600

    counter.accepted(counter.refunding(refunded, 10_000))
    before = 1500 + 39_600 - (9900 if counter.fake.refunds_its_fee else 10_000)
    assert held(counter) == before
    if counter.rules.payouts:
        counter.accepted(counter.paying_out(20_000))
        assert held(counter) == before - (20_200 if counter.fake.payout_fees else 20_000)
        counter.settle("payout", "reversed")
        assert held(counter) == before


@with_a_balance
def test_a_balance_can_be_below_zero(counter):
    counter.sandbox.configure(opening_float=0)
    counter.sandbox.dashboard_payout(counter.name, 700, counter.currency)
    balance = counter.adapter.read_balances()[counter.currency]
    assert (balance.currency, balance.available) == (counter.currency, -700)
    assert not balance.pending


@with_a_balance
@needs(lambda provider: provider.rules.reports_disputes)
def test_a_dispute_takes_its_money_when_the_provider_says_that_it_has(counter):
    counter.sandbox.configure(opening_float=0, lost_dispute_as_refund="named")
    payment = counter.payment()
    for status in ("open", "won", "lost"):
        counter.sandbox.dispute(payment.id, status)
        [dispute] = counter.disputes(payment)
        assert held(counter) == (0 if dispute.withdrawn else 25_000)


@with_a_balance
def test_a_key_that_may_not_read_the_balance_is_told_from_a_wrong_one(counter):
    counter.sandbox.configure(balance_unauthorized=True)
    with pytest.raises(LookUpNotAllowed, match="balance"):
        counter.adapter.read_balances()
    with pytest.raises(Unavailable) as failure:
        counter.with_a_wrong_key().read_balances()
    assert not isinstance(failure.value, LookUpNotAllowed)


@with_payouts
def test_a_lack_of_funds_has_one_name_and_the_rules_say_whether_its_key_is_spent(counter):
    counter.sandbox.configure(opening_float=24_999)
    request = counter.paying_out(25_000)
    outcome = counter.send(request)
    if isinstance(outcome, Accepted):
        assert (outcome.fact.status, outcome.fact.lacks_funds) == ("failed", True)
    else:
        assert outcome.code == NO_FUNDS != outcome.failure_code

    counter.sandbox.top_up(counter.name, counter.currency, 1)
    may_resend = "payout" in counter.rules.resend_after_no_funds
    counter.accepted(request if may_resend else counter.paying_out(25_000))
    assert counter.moved("payout") == [(25_000, counter.currency)]
