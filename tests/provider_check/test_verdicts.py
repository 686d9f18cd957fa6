"""The check passes a provider that behaves, and names each way in which one does not."""

import pytest

from config.provider_check.assumptions import Assumption as A
from payments.models import History
from tests.payments.books.reading import succeeds
from tests.provider_check.checking import assert_clean, at, check, payable_links

slow = pytest.mark.slow
NEVER = {A.DISPUTE_UNIT, A.REPEAT_CAPTURE, A.KEY_LIFE, A.OVERLAP, A.NO_FUNDS}


@pytest.mark.parametrize(
    ("account", "not_assumed", "repeats"),
    [
        ("stripe", set(), 4),
        pytest.param("paystack", {A.REPEAT_LINK, A.CLOSE, A.REPEAT_REFUND}, 2, marks=slow),
        pytest.param(
            "flutterwave", {A.REPEAT_LINK, A.REPEAT_PAYOUT, A.REPEAT_REFUND}, 1, marks=slow
        ),
        ("wave", {A.REPEAT_LINK}, 3),
    ],
)
def test_a_provider_that_behaves_passes_and_all_is_booked(running, account, not_assumed, repeats):
    running.sandbox.configure(fee_bps=200)
    result = check(account)
    assert result.those("not testable") - NEVER == not_assumed, result.output
    assert "false" not in result.output
    for claim in not_assumed - {A.CLOSE}:
        result.says(claim, "not testable", "PayOnce never resends")
    assert running.moved("payout") == running.moved("refund") == [100]
    assert History.objects.filter(what="staff.repeat_send").count() == repeats
    sends = [len(running.sandbox.calls(operation=kind)) for kind in ("payout", "refund")]
    assert sends == [
        1 if claim in not_assumed else 2 for claim in (A.REPEAT_PAYOUT, A.REPEAT_REFUND)
    ]
    assert payable_links(running) == []
    assert_clean(running, account)


def test_a_reference_that_pays_twice_is_named_and_both_payouts_are_booked(running):
    running.sandbox.configure(pays_repeated_reference=True)
    result = check("paystack", status=1)
    assert result.those("false") == {A.REPEAT_PAYOUT}
    result.says(A.REPEAT_PAYOUT, "false", "is booked too")
    assert running.moved("payout") == [100, 100]
    assert_clean(running, "paystack")


@slow
@pytest.mark.parametrize(("account", "also"), [("stripe", {A.REPEAT_LINK}), ("wave", set())])
def test_a_key_that_is_ignored_is_named_for_each_call(running, account, also):
    running.sandbox.configure(ignores_keys=True)
    result = check(account, status=1)
    assert result.those("false") == {A.REPEAT_PAYOUT, A.REPEAT_REFUND} | also
    assert running.moved("payout") == running.moved("refund") == [100, 100]
    assert payable_links(running) == []
    assert_clean(running, account)


@slow
def test_a_second_payout_whose_reply_is_lost_is_still_counted(running):
    running.sandbox.configure(pays_repeated_reference=True)
    lose = at(A.PAYOUT_UNIT, lambda: running.sandbox.fault("drop", None, "payout", when="after"))
    check("paystack", status=1, react=lose).says(A.REPEAT_PAYOUT, "false", "is booked too")
    assert_clean(running, "paystack")


@slow
def test_a_repeat_that_never_arrived_proves_nothing(running):
    lose = at(A.PAYOUT_UNIT, lambda: running.sandbox.fault("drop", None, "payout"))
    check("paystack", react=lose).says(A.REPEAT_PAYOUT, "not testable", "got no answer")


@pytest.mark.parametrize("account", ["flutterwave", pytest.param("paystack", marks=slow)])
def test_another_unit_is_named_before_anything_moves(running, account):
    running.sandbox.configure(other_unit="everywhere")
    result = check(account, status=1)
    assert result.those("false") == {A.PAYMENT_UNIT}
    result.says(A.PAYOUT_UNIT, "not testable", "stopped")
    assert running.sandbox.movements() == []
    stays_open = account == "paystack"
    assert bool(payable_links(running)) == ("is not closed" in result.output) == stays_open
    assert running.cases() == []


def test_another_unit_for_payouts_alone_shows_in_the_balance_and_is_not_repeated(running):
    running.sandbox.configure(other_unit="payouts", pays_repeated_reference=True)
    result = check("paystack", status=1)
    assert result.those("false") == {A.PAYOUT_UNIT}
    assert (running.moved("payout"), running.moved("refund")) == ([10_000], [])


@slow
@pytest.mark.parametrize(("call", "claim"), [("start", A.PAYMENT), ("payout", A.PAYOUT_UNIT)])
def test_a_reply_with_another_amount_stops_the_check_and_its_case_is_told(running, call, claim):
    running.sandbox.fault("mismatch", "wave", call, amount=7)
    result = check("wave", status=1)
    assert result.those("false") == {claim}
    assert "is open" in result.output
    assert running.moved("refund") == []
    succeeds("verify_books")


@pytest.mark.parametrize(
    ("account", "switch"),
    [
        ("flutterwave", {"empty_lists": True}),
        pytest.param("stripe", {"list_lag_seconds": 3600}, marks=slow),
    ],
)
def test_an_empty_list_is_named(running, account, switch):
    running.sandbox.configure(**switch)
    result = check(account, "--wait", 0.5, status=1)
    for claim in (A.PAYMENT_LIST, A.REFUND_LIST, A.PAYOUT_LIST, A.PAYOUT_MARKER):
        result.says(claim, "false", "empty")
    assert running.cases() == []
    succeeds("verify_books")


@slow
def test_a_webhook_that_never_comes_is_named_with_its_address(running):
    running.sandbox.webhooks(copies=0)
    result = check("wave", "--no-payout", "--wait", 0.3, status=1)
    assert result.those("false") == {A.WEBHOOK}
    result.says(A.WEBHOOK, "false", "/webhooks/wave")


@slow
def test_other_money_that_looks_like_a_wrong_unit_makes_the_balance_not_testable(running):
    def pay_out():
        running.sandbox.dashboard_payout("wave", 9_900, "XOF")

    result = check("wave", react=at(A.PAYOUT_LIST, pay_out))
    result.says(A.PAYOUT_UNIT, "not testable", "other money")
    result.says(A.REPEAT_PAYOUT, "holds", "the list has it once")


@slow
def test_with_no_balance_a_transfers_unit_is_not_claimed(running):
    running.sandbox.configure(balance_unauthorized=True, other_unit="payouts")
    result = check("wave")
    assert {A.BALANCE, A.BALANCE_UNIT, A.PAYOUT_UNIT, A.REFUND_UNIT} <= result.those("not testable")


@slow
def test_a_key_that_is_refused_is_named(running, settings):
    settings.PAYONCE_PROVIDERS["wave"]["secret_key"] = "wave_sn_test_other"
    assert check("wave", status=1).those("false") == {A.KEY}
