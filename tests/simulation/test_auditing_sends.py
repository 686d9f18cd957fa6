"""The auditor holds against a send what the service knew or could have read, and nothing else."""

import pytest

from tests.simulation.audit.evidence import HOUR, LEASE, SERVICE
from tests.simulation.sketch import Sketch


@pytest.mark.parametrize(
    ("provider", "lag", "is_wrong"),
    [
        ("flutterwave", 0, True),
        ("flutterwave", HOUR, False),
        ("stripe", HOUR, True),  # the payment itself is marked
        ("wave", 0, False),
    ],
)
def test_a_dashboard_refund_counts_if_a_look_would_have_shown_it(provider, lag, is_wrong):
    world = Sketch(provider)
    world.move("refund", 8000, lag=lag)
    world.send(world.ask("refund", 3000))
    assert ("refund_not_covered" in world.broken_rules()) == is_wrong


@pytest.mark.parametrize("completed", [True, False])
def test_a_reply_counts_only_once_it_has_been_handled(completed):
    world = Sketch("wave")
    world.show(world.move("refund", 10_000), completed=completed)
    world.send(world.ask("refund", 10_000))
    assert ("refund_not_covered" in world.broken_rules()) == completed


@pytest.mark.parametrize(
    ("status", "is_wrong"), [("open", True), ("inquiry", False), ("won", False)]
)
def test_only_a_chargeback_takes_from_a_payment(status, is_wrong):
    world = Sketch()
    world.move("dispute", 10_000, status)
    world.send(world.ask("refund", 3000))
    assert ("refund_not_covered" in world.broken_rules()) == is_wrong


@pytest.mark.parametrize(("leases", "is_wrong"), [(9, False), (11, True)])
def test_a_frozen_worker_may_act_on_its_look_for_ten_leases(leases, is_wrong):
    world = Sketch()
    refund, run = world.ask("refund", 10_000), world.begin()
    world.move("refund", 10_000)
    world.wait(leases * LEASE)
    world.send(refund, run)
    assert ("refund_not_covered" in world.broken_rules()) == is_wrong


@pytest.mark.parametrize("is_final", [True, False])
def test_a_failed_flutterwave_refund_is_replaced_only_once_its_failure_is_final(is_final):
    world = Sketch("flutterwave")
    first = world.ask("refund", 3000, debt="return")
    world.change(world.send(first), "failed")
    if is_final:
        world.evidence.declared_final[first.id] = world.wait()
    world.fail(first, "disbursement_failed")
    world.send(world.ask("refund", 3000, debt="return"))
    wrongs = world.broken_rules() & {"failed_too_soon", "return_refunded_twice"}
    assert len(wrongs) == (0 if is_final else 2)


@pytest.mark.parametrize(("lag", "is_wrong"), [(0, True), (HOUR, False)])
def test_a_payout_that_was_given_up_is_read_again_whatever_its_amount(lag, is_wrong):
    world = Sketch("wave")
    first = world.ask("payout", 7000)
    world.send(first, answer="unknown")
    world.fail(first, "never_happened")
    world.arrive(first, lag)
    world.send(world.ask("payout", 8000))
    assert ("seller_overpaid" in world.broken_rules()) == is_wrong


@pytest.mark.parametrize(("origin", "is_wrong"), [("automatic", True), ("requested", False)])
def test_only_an_automatic_payout_must_read_its_payment_again(origin, is_wrong):
    world = Sketch(payouts="automatic")
    payout = world.ask("payout", 8000, origin=origin)
    world.move("dispute", 3000, "open")
    world.wait(LEASE)
    world.send(payout)
    assert ("seller_overpaid" in world.broken_rules()) == is_wrong


@pytest.mark.parametrize(
    ("change", "rule"),
    [
        ((SERVICE, "paused", True), "sent_during_pause"),
        (("seller", "payouts", "paused"), "sent_during_pause"),
        (("seller", "destination", {"account": "new"}), "old_destination"),
    ],
)
@pytest.mark.parametrize("is_claimed", [True, False])
def test_a_change_stops_a_payout_until_it_is_claimed(change, rule, is_claimed):
    world = Sketch(payouts="automatic")
    payout, run, claimed_at = (
        world.ask("payout", 8000, origin="automatic"),
        world.begin(),
        world.wait(),
    )
    world.set(*change)
    world.send(payout, run, claimed_at if is_claimed else None)
    assert (rule in world.broken_rules()) != is_claimed


def test_what_was_earned_while_manual_is_not_paid_unasked():
    world = Sketch(payouts="manual")
    world.set("seller", "payouts", "automatic")
    world.send(world.ask("payout", 8000, origin="automatic"))
    assert "paid_unasked" in world.broken_rules()


def test_a_refused_payout_is_not_sent_again_unasked():
    world = Sketch(payouts="automatic")
    first = world.ask("payout", 8000, origin="automatic")
    world.send(first, answer="refused")
    world.fail(first, "balance_insufficient")
    world.send(world.ask("payout", 8000, origin="automatic"))
    assert "refused_payout_repeated" in world.broken_rules()


@pytest.mark.parametrize(
    ("provider", "answer", "seconds", "is_wrong"),
    [
        ("stripe", "unknown", 22 * HOUR, False),
        ("stripe", "unknown", 24 * HOUR, True),
        ("paystack", "unknown", LEASE, True),
        ("paystack", "turned_away", LEASE, False),
        ("wave", "unknown", 100 * HOUR, False),
    ],
)
def test_a_refund_is_resent_only_where_a_repeat_is_known(provider, answer, seconds, is_wrong):
    world = Sketch(provider)
    refund = world.ask("refund", 10_000)
    world.send(refund, answer=answer)
    world.wait(seconds)
    world.send(refund)
    assert ("resent_unsafely" in world.broken_rules()) == is_wrong


@pytest.mark.parametrize(("provider", "is_wrong"), [("flutterwave", True), ("paystack", False)])
def test_a_lost_payout_is_resent_only_where_a_repeat_is_known_to_be_refused(provider, is_wrong):
    world = Sketch(provider)
    payout = world.ask("payout", 3000)
    world.send(payout, answer="unknown")
    world.wait(HOUR)
    world.send(payout)
    assert ("resent_unsafely" in world.broken_rules()) == is_wrong
