"""What a provider does not let the service tell apart is not held against it."""

import pytest

from tests.simulation.audit.evidence import HOUR, Call, Payment
from tests.simulation.sketch import Sketch


@pytest.mark.parametrize("payment_was_read", [True, False])
def test_a_flutterwave_refund_is_known_only_once_its_payment_is(payment_was_read):
    world = Sketch("flutterwave", "automatic", is_read=payment_was_read)
    world.show(world.move("refund", 10_000, lag=HOUR))
    if not payment_was_read:
        world.read_payment()
    world.send(world.ask("payout", 8000, origin="automatic"))
    assert ("seller_overpaid" in world.broken_rules()) == payment_was_read


@pytest.mark.parametrize(
    ("provider", "asked_too", "is_wrong"),
    [("wave", True, False), ("wave", False, True), ("stripe", True, True)],
)
def test_a_refund_in_waves_portal_passes_for_the_one_that_we_asked(provider, asked_too, is_wrong):
    world = Sketch(provider)
    world.move("refund", 10_000)
    if asked_too:
        world.ask("refund", 10_000)
    second = world.move("charge", 10_000, order="order")
    world.evidence.payments["surplus"] = Payment("surplus", second.id, "order", kept=False)
    refund = world.ask("refund", 10_000, origin="automatic")
    refund.payment = "surplus"
    world.send(refund).charge = second.id
    assert ("surplus_returned_unsafely" in world.broken_rules()) == is_wrong


def test_a_dashboard_payout_that_is_taken_for_an_automatic_one_counts_as_paid():
    world = Sketch(payouts="automatic")
    world.ask("payout", 8000, origin="automatic").provider_id = world.move("payout", 8000).id
    world.evidence.balances["seller"] = 0
    assert "wrong_balance" not in world.broken_rules()


@pytest.mark.parametrize(
    ("lag", "is_read", "is_wrong"), [(HOUR, False, False), (HOUR, True, True), (0, False, True)]
)
def test_an_inquiry_may_stop_a_refund_only_while_it_cannot_be_read(lag, is_read, is_wrong):
    world = Sketch()
    inquiry = world.move("dispute", 10_000, "inquiry", lag=lag)
    if is_read:
        world.show(inquiry)
    world.fail(world.ask("refund", 3000), "amount_exceeds_refundable")
    assert ("refund_wrongly_refused" in world.broken_rules()) == is_wrong


@pytest.mark.parametrize(("age", "is_wrong"), [(60, True), (HOUR, False)])
def test_a_catch_up_learns_only_the_latest_rows_of_waves_statement(age, is_wrong):
    world = Sketch("wave")
    payout = world.move("payout", 2000)
    world.ask("payout", 2000, origin="found").provider_id = payout.id
    world.wait(age)
    world.show(payout)
    world.evidence.runs[-1].name = "payments.catch_up"
    world.evidence.calls[-1] = world.evidence.calls[-1]._replace(operation="list")
    world.send(world.ask("payout", 8000))
    assert ("seller_overpaid" in world.broken_rules()) == is_wrong


@pytest.mark.parametrize("list_is_down", [True, False])
def test_an_unmarked_payment_that_was_refunded_may_count_only_if_the_list_is_down(list_is_down):
    world = Sketch("flutterwave", is_read=False)
    world.move("refund", 10_000)
    world.wait(HOUR)
    world.evidence.calls.append(
        Call(world.wait(), world.begin(), "flutterwave", "list", list_is_down)
    )
    world.read_payment()
    assert ("paid_by_refunded_money" in world.broken_rules()) != list_is_down
