"""However a check ends, nothing is left to be paid later, and it can be run again."""

import signal

import pytest

from config.provider_check.assumptions import Assumption as A
from payments.models import History, Operation, Payout
from payments.services.actions.pause import pause, resume
from payments.services.actions.repeats import repeat_send
from payments.services.base.errors import Refusal
from tests.provider_check.checking import assert_clean, at, check, payable_links
from tests.support.shop import expect

slow = pytest.mark.slow


@pytest.mark.parametrize(
    "moment",
    [
        A.PAYMENT_UNIT,
        pytest.param(A.REPEAT_CLOSE, marks=slow),
        pytest.param(A.PAYOUT_UNIT, marks=slow),
    ],
)
def test_an_interrupted_check_tidies_up(running, moment):
    interrupt = at(moment, lambda: signal.raise_signal(signal.SIGINT))
    assert "interrupted" in check("wave", status=2, react=interrupt).output
    assert payable_links(running) == running.moved("refund") == []
    assert_clean(running, "wave")


def test_a_payout_that_is_held_is_not_testable_and_never_leaves(running):
    result = check("wave", react=at(A.REPEAT_CLOSE, lambda: pause("test", "")))
    result.says(A.PAYOUT, "not testable", "pause")
    resume("test", "")
    running.settle()
    assert running.moved("payout") == running.moved("refund") == []
    assert not Payout.objects.exists()


@slow
def test_a_payout_that_cannot_be_sent_is_withdrawn(running):
    outage = at(A.REPEAT_CLOSE, lambda: running.sandbox.fault("unavailable", "wave", "list"))
    result = check("wave", "--wait", 0.5, react=outage)
    result.says(A.PAYOUT, "not testable")
    assert "was withdrawn" in result.output
    running.settle()
    assert running.moved("payout") == running.cases() == []


@slow
def test_an_account_without_funds_is_asked_for_no_payout(running):
    running.sandbox.configure(opening_float=0)
    check("stripe").says(A.PAYOUT, "not testable", "lacks the funds")
    assert running.sandbox.calls(operation="payout") == running.cases() == []


@slow
def test_a_refused_payout_is_false_and_leaves_no_case(running):
    running.sandbox.fault("refuse", "wave", "payout", code="recipient-account-blocked")
    check("wave", status=1).says(A.PAYOUT, "false", "recipient-account-blocked")
    assert_clean(running, "wave")


def test_a_pause_holds_a_repeat_too(running):
    result = check("wave", react=at(A.PAYOUT_UNIT, lambda: pause("test", "")))
    result.says(A.REPEAT_PAYOUT, "not testable", "pause")
    assert len(running.sandbox.calls(operation="payout")) == 1


def test_a_shops_money_is_never_repeated(shop):
    expect(shop.refund(shop.paid_order("stripe"), amount=100), 202)
    shop.work()
    with pytest.raises(Refusal, match="check's own"):
        repeat_send(Operation.objects.get(kind="refund"), by="test")
    assert len(shop.sandbox.calls(operation="refund")) == 1
    assert not History.objects.filter(what="staff.repeat_send").exists()
