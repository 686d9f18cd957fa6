"""A run's payouts under each rule that can hold them."""

import pytest
from django.contrib.auth.models import User

from payments.models import Case, DestinationChange, Funds, Operation, Payout
from payments.services.actions import pause
from payments.services.actions.approvals import approve, set_approval_limit
from payments.services.actions.destinations import approve_destination
from payments.services.actions.runs import making, sending
from payments.services.dispatch import check_funds, send_operation
from tests.payments.books.test_recovery import move
from tests.payments.runs.steps import ask, paid, run_now, sellers_owed, standing
from tests.payments.steps import BY
from tests.payments.test_funds import to_add
from tests.support.shop import expect


def prepared(shop):
    run = expect(ask(shop), 202)
    making.advance_run(run["id"])
    return run


def waits(shop, run):
    payouts = expect(shop.get("payouts", run=run["id"]), 200)["results"]
    return {each["amount"]: each["waiting_for"] for each in payouts}


def take_turn(amount):
    """As a lane does, which in a large run comes to the others much later."""
    send_operation(Operation.objects.get(payout__amount=amount, status="queued").id)


def test_a_run_made_during_a_pause_says_so_before_any_turn(shop):
    sellers_owed(shop, 5000, 6000)
    pause.pause("finance")
    assert waits(shop, prepared(shop)) == {5000: "pause", 6000: "pause"}
    shop.settle(1)
    pause.resume("finance")
    shop.work()
    assert paid(shop) == [5000, 6000]


@pytest.mark.parametrize("provider", ["wave", "paystack"])
def test_what_waits_holds_up_no_other_and_leaves_when_its_reason_ends(shop, provider):
    fatou = User.objects.create(username="fatou")
    set_approval_limit("XOF", 10_000, **BY)
    moved, *_ = sellers_owed(shop, 5000, 20_000, 9000, 1000, provider=provider)
    move(shop, moved)
    shop.sandbox.set_balance(provider, "XOF", 2000)
    run = prepared(shop)
    assert waits(shop, run) == {5000: "new_destination", 20_000: "approval", 9000: None, 1000: None}

    shop.settle(1)
    assert (paid(shop), waits(shop, run)[9000], to_add()) == ([1000], "funds", 8000)
    approve([Payout.objects.get(amount=20_000)], by=fatou, reason="")
    approve_destination(DestinationChange.objects.get(), by=fatou, reason="Confirmed")
    shop.settle(1)
    assert to_add() == 33_000
    shop.sandbox.top_up(provider, "XOF", 33_000)
    shop.settle(2)
    assert (paid(shop), shop.cases()) == ([1000, 5000, 9000, 20_000], [])
    assert (standing(shop, run)["status"], Case.objects.count()) == ("finished", 1)


@pytest.mark.parametrize("provider", ["wave", "paystack"])
def test_the_case_asks_for_the_whole_run_from_the_first_payout_that_waits(shop, provider):
    sellers_owed(shop, 5000, 6000, 7000, provider=provider)
    shop.sandbox.set_balance(provider, "XOF", 1000)
    prepared(shop)
    for _ in range(2):
        take_turn(5000)
    check_funds(Funds.objects.get().id)
    assert to_add() == 17_000

    # Too little. The first leaves, and the case stays for those whose turn has not come.
    shop.sandbox.top_up(provider, "XOF", 4000)
    for _ in range(2):
        shop.pass_time(minutes=1)
        check_funds(Funds.objects.get().id)
        if not paid(shop):
            take_turn(5000)
    assert (paid(shop), to_add(), Case.objects.count()) == ([5000], 13_000, 1)


def test_the_previews_shortfall_is_what_the_case_then_asks_for(shop):
    shop.sandbox.configure(fee_bps=100)
    sellers_owed(shop, 5000, 10_000)
    run_now(shop, "week-0")
    (seller,) = sellers_owed(shop, 50_000)
    shop.sandbox.set_balance("wave", "XOF", 30_000)
    expect(shop.payout(seller, 10_000), 202)
    in_flight = Operation.objects.filter(payout__run=None, kind="payout")
    in_flight.update(status="sending", last_sent_at=in_flight.get().created_at)

    (wave,) = expect(ask(shop, preview=True), 200)["accounts"]
    figures = [wave.get(name) for name in ("amount", "fees", "balance", "shortfall")]
    assert figures == [40_000, 400, 19_900, 20_500]
    in_flight.update(status="queued")
    shop.settle(1)
    run_now(shop)
    assert to_add() == 20_500


def test_sends_that_are_always_due_do_not_keep_a_lane_from_polling(shop, monkeypatch):
    shop.sandbox.configure(payouts="pending")
    sellers_owed(shop, 5000, 6000)
    prepared(shop)
    take_turn(5000)
    shop.pass_time(minutes=1)
    polled = []
    monkeypatch.setattr(sending, "_TURN_SECONDS", 0)
    monkeypatch.setattr(sending, "poll_row", lambda _, payout_id: polled.append(payout_id))
    sending.work_lane("wave", 0)
    assert (paid(shop), polled) == ([5000, 6000], [Payout.objects.get(amount=5000).id])
