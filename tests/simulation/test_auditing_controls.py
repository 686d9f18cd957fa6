"""What the auditor asks of a payout's destination, its approval and its account's funds."""

import pytest

from tests.simulation.audit.evidence import (
    DAY,
    HOUR,
    SERVICE,
    Approval,
    Call,
    Restore,
    TopUp,
    Unfunded,
)
from tests.simulation.sketch import Sketch

FIRST, NEW, THIRD = {}, {"account": "new"}, {"account": "third"}
TOO_SOON, REFUSED = {"new_destination_paid"}, {"refused_destination_paid"}


def paid_to(world, destination, amount=1000):
    payout = world.ask("payout", amount)
    payout.destination = destination
    world.send(payout).destination = destination
    return payout


@pytest.mark.parametrize(
    ("history", "destination", "broken"),
    [
        ([DAY - 60], NEW, TOO_SOON),
        ([DAY], NEW, set()),
        ([], FIRST, set()),
        ([("approved", NEW, "accountant")], NEW, set()),
        ([("approved", NEW, "treasurer")], NEW, TOO_SOON),
        ([("refused", NEW), 2 * DAY], NEW, REFUSED),
        ([("refused", NEW), ("changed", NEW), 2 * DAY], NEW, REFUSED),
        ([("refused", NEW), ("changed", NEW), ("approved", NEW, "accountant")], NEW, set()),
        ([HOUR, ("changed", THIRD), 2 * DAY], NEW, TOO_SOON),
        ([DAY - HOUR, ("changed", THIRD), 2 * HOUR], THIRD, TOO_SOON),
        ([("changed", FIRST)], FIRST, set()),
        ([DAY, ("changed", FIRST)], FIRST, TOO_SOON),
    ],
)
def test_a_new_destination_needs_a_day_or_another_persons_approval(history, destination, broken):
    world = Sketch()
    world.answer("changed", NEW, "treasurer")
    for entry in history:
        world.wait(entry) if isinstance(entry, int) else world.answer(*entry)
    paid_to(world, destination)
    assert world.broken_rules() & (TOO_SOON | REFUSED) == broken


@pytest.mark.parametrize("is_evident", [True, False])
def test_time_does_not_clear_a_change_that_waited_in_a_backup(is_evident):
    world = Sketch()
    world.set("seller", "destination", NEW)
    world.answer("changed", NEW)
    world.evidence.restore = Restore(world.wait(), world.wait(), is_evident, ["order"], ["order"])
    world.wait(2 * DAY)
    paid_to(world, NEW)
    assert ("new_destination_paid" in world.broken_rules()) == is_evident


@pytest.mark.parametrize(
    ("by", "is_wrong"), [("", True), ("treasurer", True), ("accountant", False)]
)
def test_above_the_limit_a_payout_needs_someone_who_did_not_ask_for_it(by, is_wrong):
    world = Sketch()
    world.set(SERVICE, "limit", 5000)
    payout = world.ask("payout", 5001)
    world.set(payout.id, "asked_by", "treasurer")
    if by:
        world.evidence.approvals.append(Approval(world.wait(), payout.id, by))
    world.send(payout)
    assert ("sent_unapproved" in world.broken_rules()) == is_wrong


@pytest.mark.parametrize(
    ("amount", "seconds", "has_failed", "is_wrong"),
    [
        (2001, 0, False, True),
        (2000, 0, False, False),
        (2001, DAY, False, False),
        (2001, 0, True, False),
    ],
)
def test_the_limit_counts_the_sellers_day(amount, seconds, has_failed, is_wrong):
    world = Sketch()
    world.set(SERVICE, "limit", 5000)
    first = world.ask("payout", 3000)
    world.fail(first, "withdrawn") if has_failed else world.send(first)
    world.wait(seconds)
    world.send(world.ask("payout", amount))
    assert ("sent_unapproved" in world.broken_rules()) == is_wrong


@pytest.mark.parametrize(
    ("balance", "read_failed", "is_wrong"),
    [(2999, False, True), (3000, False, False), (2999, True, False)],
)
def test_a_payout_is_not_sent_on_a_balance_that_shows_too_little(balance, read_failed, is_wrong):
    world = Sketch("wave")
    world.set("wave", "balance", balance)
    world.wait(60)
    world.evidence.calls.append(Call(world.wait(), world.begin(), "wave", "read", read_failed))
    world.send(world.ask("payout", 3000), answer="no_funds")
    assert ("sent_without_funds" in world.broken_rules()) == is_wrong


@pytest.mark.parametrize("was_refused", [True, False])
def test_a_new_key_follows_only_a_refusal_for_lack_of_funds(was_refused):
    world = Sketch("flutterwave")
    payout = world.ask("payout", 3000)
    world.send(payout, answer="unknown")
    if was_refused:
        world.evidence.unfunded.append(Unfunded(world.wait(), payout.id))
    world.send(payout, key_number=1)
    assert ("resent_unsafely" in world.broken_rules()) != was_refused


def test_a_lack_of_funds_fails_no_payout():
    world = Sketch()
    payout = world.ask("payout", 3000)
    world.send(payout, answer="no_funds")
    world.fail(payout, "balance_insufficient")
    assert "failed_for_lack_of_funds" in world.broken_rules()


@pytest.mark.parametrize("was_killed", [True, False])
def test_what_waits_for_funds_leaves_after_a_top_up(was_killed):
    world = Sketch()
    at = world.wait()
    world.evidence.runs[world.begin()].interrupted = was_killed
    world.evidence.top_ups.append(TopUp(at, world.wait(HOUR), ("payout",)))
    assert ("waits_after_top_up" in world.broken_rules()) != was_killed
