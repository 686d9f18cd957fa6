"""A restored world is judged by the fakes' books, and by what the shop meant."""

import pytest

from tests.simulation.audit.evidence import Call, Event, Restore
from tests.simulation.sketch import Sketch


def restore(world, backed_up_at, *, is_evident=True, remembered=()):
    known = ["order", *remembered]
    world.evidence.restore = Restore(backed_up_at, world.wait(), is_evident, known, ["order"])
    world.wait(60)


def end_recovery(world):
    world.case("restore", "recovery:1")
    world.evidence.restore.ended_at = world.wait()


@pytest.mark.parametrize(("amount", "is_wrong"), [(3000, False), (3001, True)])
def test_a_forgotten_payout_counts_against_its_seller(amount, is_wrong):
    world = Sketch()
    backup = world.wait()
    world.send(world.ask("payout", 5000))
    restore(world, backup)
    end_recovery(world)
    world.send(world.ask("payout", amount))
    assert ("seller_overpaid" in world.broken_rules()) == is_wrong


@pytest.mark.parametrize(("amount", "is_evident"), [(3000, True), (2500, True), (3000, False)])
@pytest.mark.parametrize("replacement_had_left", [True, False])
def test_a_waiting_refund_must_give_way_to_its_replacement(
    replacement_had_left, amount, is_evident
):
    world = Sketch()
    first = world.ask("refund", 3000, debt="return")
    backup = world.wait()
    world.fail(first, "refused")
    again = world.ask("refund", amount, debt="return")
    if replacement_had_left:
        world.send(again)
    restore(world, backup, is_evident=is_evident, remembered=[first.id])
    end_recovery(world)
    for refund in [first] if replacement_had_left else [first, again]:
        world.send(refund)
    is_wrong = replacement_had_left or (amount == 3000 and is_evident)
    assert ("return_refunded_twice" in world.broken_rules()) == is_wrong


@pytest.mark.parametrize("forgot_money", [True, False])
def test_a_copy_must_be_noticed_and_hold_everything_if_it_forgot_money(forgot_money):
    world = Sketch()
    backup = world.wait()
    if forgot_money:
        world.send(world.ask("payout", 1000))
    restore(world, backup, is_evident=False)
    world.send(world.ask("payout", 1000))
    world.evidence.events.append(Event(world.wait(), "order.canceled", "another order"))
    rules = {"restore_unnoticed", "sent_during_recovery", "expired_during_recovery"}
    assert rules & world.broken_rules() == (rules if forgot_money else set())


@pytest.mark.parametrize("is_down", [True, False])
def test_after_a_copy_a_provider_that_is_down_excuses_no_payout_by_another(is_down):
    world = Sketch("stripe")
    backup = world.wait()
    world.send(world.ask("payout", 8000))
    restore(world, backup, is_evident=False)
    world.evidence.calls.append(Call(world.wait(), world.begin(), "stripe", "list", is_down))
    world.provider = "wave"
    world.send(world.ask("payout", 8000))
    assert "seller_overpaid" in world.broken_rules()


def test_an_order_that_was_paid_before_the_restore_is_paid_after_it():
    world = Sketch()
    restore(world, 0)
    assert "paid_order_unpaid" not in world.broken_rules()
    payment = world.evidence.payments["payment"]
    world.evidence.payments["payment"] = payment._replace(kept=False)
    assert "paid_order_unpaid" in world.broken_rules()


def test_a_restart_needs_nobody():
    world = Sketch()
    world.case("restore", "recovery:1")
    assert "restart_needed_a_person" in world.broken_rules()
