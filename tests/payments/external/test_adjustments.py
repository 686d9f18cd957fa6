import csv
import io
from functools import partial

import pytest
from django.db import DatabaseError, transaction

from payments.models import Adjustment, Payout
from tests.payments.books.direct import sql
from tests.payments.books.reading import run, succeeds
from tests.payments.external.steps import Bookkeeper, field_of
from tests.payments.steps import balance, shared
from tests.support.shop import at_once, expect


def test_an_adjustment_is_booked_once_and_can_be_read(shop, sandbox):
    seller, other = shop.seller(), shop.seller()
    ask = partial(shop.adjust, seller, 5000, reference="bonus")
    answers = at_once(ask, ask, ask)
    assert sorted(answer.status_code for answer in answers) == [200, 200, 201]
    bonus = answers[0].json()
    penalty = expect(shop.adjust(seller, -7000, reason="Late delivery"), 201)
    expect(shop.adjust(other, 1), 201)

    for changed in (shop.adjust(other, 5000, reference="bonus"), ask(reason="Another")):
        expect(changed, 409, "reference_conflict")
    expect(shop.adjust(seller, -5000, reference="bonus"), 409, "reference_conflict")
    assert balance(shop, seller) == -2000
    assert shop.ledger()["adjustments"] == -1999
    assert expect(shop.get(f"adjustments/{bonus['id']}"), 200) == bonus
    assert expect(shop.get("adjustments", seller=seller["id"]), 200)["results"] == [penalty, bonus]
    stranger = Bookkeeper(sandbox, "Another shop")
    expect(stranger.get(f"adjustments/{bonus['id']}"), 404)
    assert field_of(stranger.adjust(seller, 1)) == "seller"


def test_bad_input_names_its_field_and_books_nothing(shop):
    seller = shop.seller()
    for amount in (0, 1.5, "500", -(10**12), None):
        assert field_of(shop.adjust(seller, amount)) == "amount"
    assert field_of(shop.adjust(seller, 5, reason=" ")) == "reason"
    assert field_of(shop.adjust(seller, 5, reference="payonce:1")) == "reference"
    expect(shop.adjust(seller, 5, currency="XAF"), 409, "not_supported_by_provider")
    no_books = shop.token_with("payments", "refunds", "payouts")
    expect(shop.post("adjustments", {}, token=no_books), 403)
    assert (Adjustment.objects.count(), shop.ledger()) == (0, {})


def test_an_automatic_seller_is_paid_an_opening_balance_and_a_bonus_unasked(shop):
    seller = shop.seller(payouts="automatic")
    for reason, amount in (("Opening balance", 40_000), ("Bonus", 5000)):
        for status in (201, 200):
            expect(shop.adjust(seller, amount, reference=reason, reason=reason), status)
            shop.work()
    assert (shop.moved("payout"), balance(shop, seller)) == ([40_000, 5000], 0)


def test_what_is_added_follows_how_the_seller_is_paid_at_the_time(shop):
    seller = shop.seller()
    expect(shop.adjust(seller, 40_000), 201)
    shop.change(seller, payouts="paused")
    expect(shop.adjust(seller, 5000), 201)
    shop.work()
    assert shop.moved("payout") == []
    shop.change(seller, payouts="automatic")
    shop.work()
    assert (shop.moved("payout"), balance(shop, seller)) == ([5000], 40_000)


def test_a_penalty_cuts_an_unsent_automatic_payout_and_a_debt_comes_off_the_next(shop):
    seller = shop.seller(payouts="automatic")
    shop.paid_order(splits=shared(seller))
    expect(shop.adjust(seller, -4000), 201)
    shop.work()
    assert Payout.objects.get(amount=25_000).failure_code == "superseded"
    expect(shop.adjust(seller, -6000), 201)
    expect(shop.adjust(seller, 1000), 201)
    shop.paid_order(splits=shared(seller))
    shop.work()
    assert (shop.moved("payout"), balance(shop, seller)) == ([21_000, 20_000], 0)


def test_a_penalty_makes_a_requested_payout_wait_until_it_is_covered(shop):
    seller = shop.seller()
    expect(shop.adjust(seller, 10_000), 201)
    payout = expect(shop.payout(seller, 10_000), 202)
    expect(shop.adjust(seller, -1), 201)
    shop.work()
    assert (shop.read(payout)["waiting_for"], shop.moved("payout")) == ("balance", [])
    expect(shop.adjust(seller, 1), 201)
    shop.work()
    assert (shop.moved("payout"), balance(shop, seller)) == ([10_000], 0)


def test_it_is_never_edited_and_the_books_would_notice_a_stray_one(shop):
    expect(shop.adjust(shop.seller(), -300, reference="late-1", reason="=1+1"), 201)
    for change in ("UPDATE {} SET amount = 1", "UPDATE {} SET reason = 'x'", "DELETE FROM {}"):
        with pytest.raises(DatabaseError), transaction.atomic():
            sql(change.format("payments_adjustment"))
    sql("UPDATE payments_balance SET earned = 0")
    assert "earned in XOF is 0, and should be -300" in run("verify_books")[1]


def test_the_export_has_it_under_its_id(shop, tmp_path):
    adjustment = expect(shop.adjust(shop.seller(), -300), 201)
    succeeds("export_ledger", "--output", tmp_path / "ledger.csv")
    rows = csv.DictReader(io.StringIO((tmp_path / "ledger.csv").read_text("utf-8-sig")))
    lines = [row for row in rows if row["kind"] == "adjustment"]
    assert {(row["account"][:6], row["amount"]) for row in lines} == {
        ("adjust", "-300"),
        ("seller", "300"),
    }
    assert {row["subject"] for row in lines} == {adjustment["id"]}


@pytest.mark.slow
def test_the_repeat_of_a_forgotten_bonus_does_not_pay_it_again(shop, backup):
    seller = shop.seller(payouts="automatic")
    backup.take()

    def ask():
        return expect(shop.adjust(seller, 5000, reference="bonus"), 201)["id"]

    first = ask()
    shop.settle()
    assert backup.recover(unmatched=True, then_the_shop=ask) == first
    assert (shop.moved("payout"), balance(shop, seller)) == ([5000], 0)
