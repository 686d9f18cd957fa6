"""What an account holds, and what it says when that is not enough."""

import pytest

from payments.providers.outcomes import NO_FUNDS, Accepted, Refused
from tests.contracts.choosing import only, the_four


@the_four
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


@the_four
def test_only_stripe_says_what_is_pending(counter):
    assert counter.adapter.read_balances()["XOF"].pending == (
        0 if counter.name == "stripe" else None
    )


@only("stripe", "flutterwave", "wave")
def test_a_key_that_met_a_lack_of_funds_is_spent(counter):
    counter.sandbox.configure(opening_float=24_999)
    request = counter.paying_out(25_000)
    counter.send(request)
    counter.sandbox.top_up(counter.name, "XOF", 1)
    assert not isinstance(counter.send(request), Accepted)
    assert counter.moved("payout") == []


@only("stripe", "paystack", "flutterwave")
def test_a_balance_in_a_currency_with_decimals_is_read_exactly(counter):
    counter.sandbox.configure(opening_float=0)
    currency = counter.payment(1999, "USD" if counter.name == "stripe" else "GHS").currency
    balance = counter.adapter.read_balances()[currency]
    assert balance.available + (balance.pending or 0) == 1999
