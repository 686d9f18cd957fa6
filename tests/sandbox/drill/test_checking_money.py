import pytest

from sandbox.drill.checks import ledger
from tests.sandbox.drill.scene import Scene, answer


@pytest.fixture
def scene():
    scene = Scene()
    assert scene.broken_rules() == set()
    return scene


def test_a_second_payment_must_go_back(scene):
    scene.move("charge", 1000)
    assert "overpaid" in scene.broken_rules()

    scene.move("refund", 1000, scene.transfer("refund", 1000, "succeeded", surplus=True))
    scene.rows["movements"][-1]["payment"] = "m1"
    assert scene.broken_rules() == set()


def test_one_event_may_come_twice_but_two_events_may_not(scene):
    scene.tell("order.paid", "ord_1")
    assert scene.broken_rules() == set()

    scene.tell("order.paid", "ord_1", "evt_2")
    assert scene.broken_rules() == {"fulfilled_twice"}


def test_an_order_is_not_fulfilled_without_money(scene):
    scene.rows["movements"].clear()

    assert "fulfilled_unpaid" in scene.broken_rules()


def test_two_equal_payouts_are_not_one_payout_twice(scene):
    first, second = (scene.transfer("payout", 300, "succeeded") for _ in range(2))
    scene.move("payout", 300, first)
    scene.move("payout", 300, second)
    assert scene.broken_rules() == set()

    scene.rows["movements"].pop()
    scene.move("payout", 300, first)
    assert "moved_twice" in scene.broken_rules()


def test_a_seller_is_paid_no_more_than_it_earned(scene):
    for _ in range(2):
        scene.move("payout", 400, scene.transfer("payout", 400, "succeeded"))

    assert scene.broken_rules() == {"past_limit"}


def test_a_refused_request_moves_nothing(scene):
    body = {"reference": "refund-1", "amount": 300}
    scene.ask("refunds", body, answer(409, code="amount_exceeds_refundable"))
    scene.move("refund", 300)

    assert scene.broken_rules() == {"moved_twice"}


def test_a_replay_may_differ_only_after_a_refund_or_a_cancellation(scene):
    scene.create.answers.append(answer(200, replayed=True, id="ord_1", amount_refunded=0))
    assert scene.broken_rules() == {"replay_differs"}

    scene.call(scene.transfer("refund", 300, "failed"), "refuse", 400)
    assert scene.broken_rules() == set()


def test_a_reference_names_one_object(scene):
    scene.ask("orders", {"reference": "order-1"}, answer(201, id="ord_2"))

    assert scene.broken_rules() == {"made_twice"}


def test_what_was_acknowledged_must_exist(scene):
    scene.ask("payouts", {"reference": "payout-1", "amount": 300}, answer(202, id="out_1"))

    assert scene.broken_rules() == {"lost"}


def test_a_success_must_be_in_the_books_and_a_failure_needs_a_refusal(scene):
    payout = scene.transfer("payout", 300, "succeeded")
    assert scene.broken_rules() == {"wrong_state"}

    scene.move("payout", 300, payout)
    scene.case("failed_payout", scene.transfer("payout", 200, "failed")["id"])
    assert scene.broken_rules() == {"wrong_state"}


def test_the_shop_must_have_been_told(scene):
    scene.rows["deliveries"].clear()

    assert scene.broken_rules() == {"unsettled"}


@pytest.mark.parametrize(
    ("order", "gross", "share", "agrees"),
    [
        ("order-1", 1000, 700, True),
        ("order-1", 2000, 700, False),
        ("order-2", 1000, 700, False),
        ("order-1", 1000, 699, False),
    ],
)
def test_the_ledger_is_compared_order_by_order(scene, order, gross, share, agrees):
    export = f"""\ufeffkind,account,currency,amount_minor,order,payout,subject,posting
gross,provider:paystack,XOF,{gross},{order},,pay_1,1
seller_share,seller:sel_1,XOF,{-share},{order},,pay_1,1
merchant_share,sales,XOF,{share - gross},{order},,pay_1,1
closing_balance,provider:paystack,XOF,{gross},,,,
"""

    assert (not list(ledger.check(scene.evidence(), export))) == agrees
