import pytest

from sandbox.drill.history import Outage
from tests.sandbox.drill.scene import ASKED_AT, CASE_AT, Scene


def in_doubt(provider, kind="refund", detail=""):
    scene = Scene(provider)
    transfer = scene.transfer(kind, 300, "pending", needs_review=True)
    scene.case("unknown_outcome", transfer["id"], detail)
    return scene, transfer


@pytest.mark.parametrize(
    ("provider", "kind", "fault", "status", "needs_a_person"),
    [
        ("paystack", "refund", "drop", 0, True),
        ("flutterwave", "refund", "unavailable", 503, True),
        ("stripe", "refund", "error", 500, True),
        ("stripe", "payout", "error", 500, True),
        ("stripe", "refund", "error", 502, False),
        ("stripe", "refund", "drop", 0, False),
        ("paystack", "refund", "rate_limit", 429, False),
        ("paystack", "payout", "drop", 0, False),
        ("flutterwave", "payout", "error", 500, True),
        ("flutterwave", "payout", "rate_limit", 429, False),
        ("wave", "refund", "drop", 0, False),
    ],
)
def test_only_a_send_that_cannot_be_repeated_may_wait_for_a_person(
    provider, kind, fault, status, needs_a_person
):
    scene, transfer = in_doubt(provider, kind)
    scene.call(transfer, fault, status)

    assert scene.broken_rules() == (set() if needs_a_person else {"needless_case"})


def test_a_case_is_no_excuse_for_what_the_provider_holds():
    scene, refund = in_doubt("paystack")
    scene.call(refund, "drop", 0)
    scene.move("refund", 300, refund)

    assert scene.broken_rules() == {"unsettled"}


@pytest.mark.parametrize(
    ("part", "began", "explains_it"),
    [
        ("worker2", ASKED_AT + 1, True),
        ("database", ASKED_AT + 1, True),
        ("web", ASKED_AT + 1, False),
        ("worker", ASKED_AT - 5, False),
        ("worker", CASE_AT + 1, False),
    ],
)
def test_a_kill_explains_a_case_only_if_it_could_have_hit_the_sender(part, began, explains_it):
    scene, _ = in_doubt("paystack", detail="The process that sent it never reported back.")
    scene.rows["outages"].append(Outage("kill", part, began, began + 2))

    assert scene.broken_rules() == (set() if explains_it else {"needless_case"})


@pytest.mark.parametrize(
    ("earlier_fault", "killed", "explains_it"),
    [("drop", False, True), ("rate_limit", True, True), ("rate_limit", False, False)],
)
def test_a_refused_wave_payout_is_in_doubt_only_if_a_send_went_unheard(
    earlier_fault, killed, explains_it
):
    scene, payout = in_doubt("wave", "payout")
    for fault, status in ((earlier_fault, 0), ("refuse", 400), (None, 400)):
        scene.call(payout, fault, status)
    if killed:
        scene.rows["outages"].append(Outage("kill", "worker", ASKED_AT + 1, ASKED_AT + 3))

    assert scene.broken_rules() == (set() if explains_it else {"needless_case"})


def test_a_key_that_stripe_forgot_explains_a_case():
    scene, refund = in_doubt("stripe")
    scene.rows["aged"].add(refund["id"])

    assert scene.broken_rules() == set()


def test_a_surplus_that_could_not_go_back_must_be_a_case():
    scene = Scene()
    scene.move("charge", 1000)
    scene.call(scene.transfer("refund", 1000, "failed", surplus=True), "refuse", 400)
    assert scene.broken_rules() == {"unsettled"}

    scene.case("surplus", "pay_2")
    assert scene.broken_rules() == set()


@pytest.mark.parametrize("kind", ["surplus", "unmatched", "attention", "difference"])
def test_a_healthy_order_has_no_case(kind):
    scene = Scene()
    scene.case(kind, "pay_1")

    assert scene.broken_rules() == {"needless_case"}
