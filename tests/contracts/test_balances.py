"""What an account holds, and what it says when that is not enough."""

import pytest

from payments.providers.facts import BalanceFact
from payments.providers.interface import LookUpNotAllowed, Unavailable
from payments.providers.outcomes import NO_FUNDS, Accepted, Refused
from tests.contracts.counter import only


def held(counter, currency="XOF"):
    balance = counter.adapter.read_balances()[currency]
    return balance.available + (balance.pending or 0)


def test_the_balance_follows_the_books(counter):
    counter.sandbox.configure(opening_float=1000, fee_bps=100)
    counter.sandbox.top_up(counter.name, "XOF", 500)
    counter.payment(30_000)
    refunded = counter.payment(10_000)
    counter.sandbox.make_available(counter.name)
    assert held(counter) == 1500 + 39_600

    counter.accepted(counter.refunding(refunded, 10_000))
    # Only Wave gives its fee back, and only Stripe takes none for a payout.
    before = 1500 + 39_600 - (9900 if counter.name == "wave" else 10_000)
    counter.accepted(counter.paying_out(20_000))
    assert held(counter) == before - (20_000 if counter.name == "stripe" else 20_200)
    counter.settle("payout", "reversed")
    assert held(counter) == before


@only("stripe", "paystack", "flutterwave")
def test_a_dispute_takes_its_money_when_the_provider_says_that_it_has(counter):
    counter.sandbox.configure(opening_float=0, lost_dispute_as_refund="named")
    payment = counter.payment(1999, "USD" if counter.name == "stripe" else "GHS")
    for status in ("open", "won", "lost"):
        counter.sandbox.dispute(payment.id, status)
        [dispute] = counter.adapter.read_disputes(payment.id, payment.alias)
        assert held(counter, payment.currency) == (0 if dispute.withdrawn else 1999)


def test_a_balance_can_be_below_zero(counter):
    counter.sandbox.configure(opening_float=0)
    counter.sandbox.dashboard_payout(counter.name, 700, "XOF")
    pending = 0 if counter.name == "stripe" else None
    assert counter.adapter.read_balances()["XOF"] == BalanceFact(
        currency="XOF", available=-700, pending=pending
    )


def test_a_key_that_may_not_read_the_balance_is_told_from_a_wrong_one(counter):
    counter.sandbox.configure(balance_unauthorized=True)
    with pytest.raises(LookUpNotAllowed, match="balance"):
        counter.adapter.read_balances()
    with pytest.raises(Unavailable) as failure:
        counter.connect(secret_key="sk_test_wrong").read_balances()
    assert not isinstance(failure.value, LookUpNotAllowed)


def test_a_lack_of_funds_has_one_name_and_the_rules_say_whether_its_key_is_spent(counter):
    counter.sandbox.configure(opening_float=24_999)
    request = counter.paying_out(25_000)
    outcome = counter.send(request)
    if counter.name == "flutterwave":
        assert (outcome.fact.status, outcome.fact.lacks_funds) == ("failed", True)
    else:
        assert outcome.code == NO_FUNDS != outcome.failure_code

    counter.sandbox.top_up(counter.name, "XOF", 1)
    may_resend = "payout" in counter.rules.resend_after_no_funds
    assert isinstance(counter.send(request), Accepted) == may_resend
    if not may_resend:
        assert counter.moved("payout") == []
        counter.accepted(counter.paying_out(25_000))
    assert counter.moved("payout") == [(25_000, "XOF")]


@pytest.mark.parametrize("kind", ["refund", "payout"])
def test_a_refusal_is_a_lack_of_funds_only_in_the_providers_words_for_that(counter, kind):
    words = {
        "stripe": "balance_insufficient",
        "paystack": "insufficient_balance",
        "flutterwave": "Error: Insufficient Wallet Balance",
        "wave": "insufficient-funds",
    }
    for code in (words[counter.name], "account-closed"):
        request = counter.refunding(counter.payment()) if kind == "refund" else counter.paying_out()
        counter.sandbox.fault("refuse", operation=kind, code=code)
        outcome = counter.send(request)
        assert isinstance(outcome, Refused)
        assert (outcome.code == NO_FUNDS) == (code != "account-closed")
