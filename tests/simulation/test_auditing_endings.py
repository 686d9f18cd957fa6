"""What the auditor asks of a world once it has healed."""

import ast
from pathlib import Path

import pytest

from tests.simulation.audit.evidence import LEASE, OPERATOR, Payment
from tests.simulation.sketch import Sketch


def test_a_plain_sale_breaks_no_rule():
    world = Sketch()
    world.evidence.ledger["stripe"], world.evidence.balances["seller"] = 10_000, 8000
    assert world.broken_rules() == set()


def test_the_ledger_and_the_balance_must_follow_the_books():
    world = Sketch()
    world.move("dispute", 5000, "lost")
    world.evidence.ledger["stripe"], world.evidence.balances["seller"] = 10_000, 8000
    assert world.broken_rules() == {"ledger_differs", "wrong_balance"}
    world.evidence.ledger["stripe"], world.evidence.balances["seller"] = 5000, 4000
    assert world.broken_rules() == set()


@pytest.mark.parametrize(
    ("is_refunded", "is_seen_back", "ledger"),
    [(True, True, 0), (True, False, -150), (False, True, 9850)],
)
def test_wave_gives_its_fee_back_only_with_a_refund(is_refunded, is_seen_back, ledger):
    world = Sketch("wave")
    world.charge.states[-1] = world.charge.last._replace(fee=150)
    if is_refunded:
        world.move("refund", 10_000)
    if is_seen_back:
        world.evidence.fees_seen_back.add(world.charge.id)
    world.evidence.ledger["wave"] = ledger
    assert "ledger_differs" not in world.broken_rules()
    world.evidence.ledger["wave"] += 150
    assert "ledger_differs" in world.broken_rules()


@pytest.mark.parametrize(
    ("provider", "amount", "seconds", "is_wrong"),
    [
        ("stripe", 10_000, 1, True),
        ("stripe", 3000, 1, False),
        ("wave", 10_000, 1, False),
        ("wave", 10_000, 2 * LEASE, True),
    ],
)
def test_money_that_has_gone_back_pays_no_order(provider, amount, seconds, is_wrong):
    world = Sketch(provider, is_read=False)
    world.move("refund", amount)
    world.wait(seconds)
    world.read_payment()
    assert ("paid_by_refunded_money" in world.broken_rules()) == is_wrong


@pytest.mark.parametrize(("closed_by", "is_wrong"), [("", False), (OPERATOR, True)])
def test_a_surplus_stays_in_an_open_case_until_it_has_gone_back(closed_by, is_wrong):
    world = Sketch()
    surplus = world.move("charge", 10_000, order="order")
    world.evidence.payments["surplus"] = Payment("surplus", surplus.id, "order", kept=False)
    world.case("surplus", "surplus", closed_by, payment="surplus")
    assert ("customer_not_repaid" in world.broken_rules()) == is_wrong


@pytest.mark.parametrize(("mode", "is_wrong"), [("paused", True), ("manual", False)])
def test_an_automatic_seller_is_paid_all_but_what_they_earned_while_manual(mode, is_wrong):
    world = Sketch(payouts=mode)
    world.set("seller", "payouts", "automatic")
    world.evidence.balances["seller"] = 8000
    assert ("seller_not_paid" in world.broken_rules()) == is_wrong


@pytest.mark.parametrize(("closed_by", "is_wrong"), [(OPERATOR, False), ("PayOnce", True)])
def test_an_excused_second_refund_must_reach_a_person(closed_by, is_wrong):
    world = Sketch("paystack")
    first = world.ask("refund", 3000, debt="return")
    world.send(first, answer="unknown")
    world.fail(first, "never_happened")
    world.send(world.ask("refund", 3000, debt="return"))
    world.arrive(first)
    world.case("turned_up", first.id, closed_by)
    assert "return_refunded_twice" not in world.broken_rules()
    assert ("loss_unreported" in world.broken_rules()) == is_wrong


def test_staff_hear_of_a_refused_payout():
    world = Sketch()
    payout = world.ask("payout", 8000)
    world.fail(payout, "balance_insufficient")
    assert "staff_not_told" in world.broken_rules()
    world.case("failed_payout", payout.id, OPERATOR)
    assert "staff_not_told" not in world.broken_rules()


def test_nothing_stays_pending_without_an_open_case():
    world = Sketch()
    refund = world.ask("refund", 3000)
    refund.status = "pending"
    assert "left_pending" in world.broken_rules()
    world.case("unknown_outcome", refund.id)
    assert "left_pending" not in world.broken_rules()


def test_the_auditor_imports_nothing_of_the_service_or_the_fakes():
    imported = set()
    for path in (Path(__file__).parent / "audit").glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                imported.add(getattr(node, "module", None) or node.names[0].name)
    outside = {name for name in imported if not name.startswith("tests.simulation.audit")}
    assert outside <= {"collections", "collections.abc", "dataclasses", "typing"}
