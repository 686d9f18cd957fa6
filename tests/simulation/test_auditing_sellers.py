"""What the auditor makes of runs, and of money that no provider shows."""

import pytest

from tests.simulation.audit.evidence import DAY, HOUR, SERVICE, Booking, PayoutRun, Restore
from tests.simulation.sketch import Sketch


def start_run(world, name="run", **terms):
    world.evidence.payout_runs[name] = PayoutRun(name, world.wait(), world.wait(), **terms)


def pay_in_run(world, amount, run="run"):
    payout = world.ask("payout", amount)
    payout.run = run
    world.send(payout)


@pytest.mark.parametrize(("second", "is_wrong"), [("run", True), ("next run", False)])
def test_a_run_pays_a_seller_once_even_if_the_balance_would_cover_more(second, is_wrong):
    world = Sketch(payouts="scheduled")
    start_run(world)
    start_run(world, second)
    pay_in_run(world, 3000)
    pay_in_run(world, 3000, second)
    assert ("run_paid_twice" in world.broken_rules()) == is_wrong


@pytest.mark.parametrize(
    ("mode", "amount", "minimum", "broken"),
    [
        ("scheduled", 8000, 0, set()),
        ("scheduled", 7999, 0, {"seller_not_paid"}),
        ("scheduled", 8000, 8001, {"payout_below_minimum"}),
        ("manual", 8000, 0, {"paid_unasked"}),
    ],
)
def test_a_run_pays_the_balance_of_scheduled_sellers_alone(mode, amount, minimum, broken):
    world = Sketch(payouts=mode)
    start_run(world, minimum=minimum)
    pay_in_run(world, amount)
    world.evidence.balances["seller"] = 8000 - amount
    rules = {"seller_not_paid", "payout_below_minimum", "paid_unasked"}
    assert world.broken_rules() & rules == broken


@pytest.mark.parametrize(
    ("runs", "broken"), [(0, {"run_missed"}), (1, set()), (2, {"run_repeated"})]
)
def test_a_schedule_has_one_run_for_all_the_days_that_have_come(runs, broken):
    world = Sketch()
    world.set(SERVICE, "run_hour", 1)
    world.wait(2 * DAY + HOUR)
    world.evidence.runs[world.begin()].name = "payments.sweep"
    for number in range(runs):
        start_run(world, f"run {number}", is_scheduled=True)
    assert world.broken_rules() & {"run_missed", "run_repeated"} == broken


@pytest.mark.parametrize(("booked", "owed"), [(2500, 10_500), (-3000, 5000)])
@pytest.mark.parametrize("excess", [0, 1])
def test_what_is_booked_changes_what_the_seller_is_owed(booked, owed, excess):
    world = Sketch()
    world.evidence.bookings.append(Booking(world.wait(), "seller", booked))
    world.send(world.ask("payout", owed + excess))
    world.evidence.balances["seller"] = 0
    wrongs = {"seller_overpaid", "wrong_balance"}
    assert world.broken_rules() & wrongs == (wrongs if excess else set())


@pytest.mark.parametrize("is_repeated", [True, False])
def test_a_payout_by_hand_counts_after_a_restore_once_it_is_booked_again(is_repeated):
    world = Sketch()
    backup = world.wait()
    world.evidence.bookings.append(booking := Booking(world.wait(), "seller", -3000))
    world.evidence.restore = Restore(backup, world.wait(), False, ["order"], ["order"])
    if is_repeated:
        booking.repeated_at = world.wait()
    world.send(world.ask("payout", 8000))
    assert ("seller_overpaid" in world.broken_rules()) == is_repeated


def test_a_splits_own_commission_takes_the_place_of_the_orders_rate():
    world = Sketch()
    order = world.evidence.orders["order"]
    order.commission_bps, order.commissions = 1000, {"seller": 2000}
    world.evidence.balances["seller"] = 7200
    assert "wrong_balance" in world.broken_rules()
    world.evidence.balances["seller"] = 6000
    assert "wrong_balance" not in world.broken_rules()


def test_a_collectors_own_share_is_never_paid_out():
    world = Sketch(payouts="automatic")
    world.evidence.orders["order"].collected_by = "seller"
    world.send(world.ask("payout", 8000, origin="automatic"))
    assert "paid_unasked" in world.broken_rules()


def test_a_refund_by_payout_must_read_waves_statement():
    world = Sketch("wave")
    world.move("refund", 10_000)
    refund = world.ask("refund", 3000)
    refund.destination = {"mobile": "+221771000000"}
    world.send(refund)
    assert "refund_not_covered" in world.broken_rules()
