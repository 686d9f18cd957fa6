"""What must hold a run's payouts, and how staff hear of those that cannot leave."""

import pytest
from django.contrib.auth.models import User

from payments.models import Operation, Payout, RunLine, Seller
from payments.services.actions import pause
from payments.services.actions.adjustments import adjust_balance
from payments.services.actions.approvals import approve, not_asked_by, set_approval_limit
from payments.services.actions.payouts import pay_seller
from payments.services.actions.resolutions import withdraw_unsent
from payments.services.base.errors import Refusal
from tests.payments.runs.steps import earn, paid, run_now, sellers_owed
from tests.payments.steps import BY
from tests.support.shop import expect


def test_retrying_a_run_does_not_undo_a_withdrawal(shop, no_destination_wait):
    (seller,) = sellers_owed(shop, 5000)
    pause.pause("finance")
    retry = f"payout-runs/{run_now(shop)['id']}/retry"
    withdraw_unsent(Operation.objects.get(kind="payout"), **BY)
    pause.resume("finance")
    expect(shop.post(retry), 202)
    shop.settle(1)
    assert (paid(shop), "withdrew" in RunLine.objects.get().not_retried) == ([], True)

    moved = {"destination": {"mobile": "+221771234567"}}
    expect(shop.post(f"sellers/{seller['id']}", moved), 200)
    expect(shop.post(retry), 202)
    shop.settle(1)
    assert paid(shop) == [5000]


def test_only_an_hour_of_failures_opens_a_case_and_a_run_gets_one(shop):
    sellers_owed(shop, 5000, 6000, 7000)
    pause.pause("finance")
    run_now(shop)
    shop.pass_time(hours=5)
    for operation in ("list", "read"):
        shop.sandbox.fault("unavailable", "wave", operation, times=None)
    pause.resume("finance")
    shop.settle(1)
    assert (paid(shop), shop.cases()) == ([], [])
    shop.settle(1, hours=1)
    assert shop.cases() == ["attention"]
    shop.sandbox.heal()
    shop.settle(1, hours=1)
    assert (paid(shop), shop.cases()) == ([5000, 6000, 7000], [])


@pytest.fixture
def fatou(shop):
    """She has booked a bonus for the only seller."""
    set_approval_limit("XOF", 10_000, **BY)
    fatou = User.objects.create(username="fatou", is_staff=True)
    shop.seller(payouts="scheduled")
    terms = {"reference": "bonus", "amount": 20_000, "currency": "XOF", "reason": "Bonus"}
    adjust_balance(Seller.objects.get(), source="fatou", **terms)
    return fatou


def test_nobody_approves_the_run_that_pays_their_adjustment(shop, fatou):
    run_now(shop)
    assert not not_asked_by(fatou, Payout.objects.all()).exists()
    with pytest.raises(Refusal, match="another person"):
        approve([Payout.objects.get()], by=fatou, reason="")
    approve([Payout.objects.get()], by=User.objects.create(username="kofi"), reason="")
    shop.settle(1)

    earn(shop, ({"id": Seller.objects.get().id}, 15_000))
    run_now(shop, "week-2")
    approve([Payout.objects.get(status="pending")], by=fatou, reason="")
    shop.work()
    assert paid(shop) == [15_000, 20_000]


def test_two_people_are_enough_when_the_other_names_the_amount(shop, fatou):
    User.objects.create(username="kofi", is_staff=True)
    terms = {"reference": "one", "amount": 20_000, "currency": "XOF", "source": "kofi"}
    approve([pay_seller(Seller.objects.get(), **terms)[0]], by=fatou, reason="")
    shop.work()
    assert paid(shop) == [20_000]
