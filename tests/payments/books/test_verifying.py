"""`verify_books` names whatever a direct write has broken, even with the triggers off."""

import threading

from django.db import transaction

from tests.payments.books.direct import copy_of, sql, trade
from tests.payments.books.reading import run, succeeds
from tests.support.shop import expect, in_background

LOSE_POSTING = """
    WITH lost AS (DELETE FROM payments_posting WHERE fact LIKE '{}' RETURNING id)
    DELETE FROM payments_line USING lost WHERE posting_id = lost.id
"""
DAMAGE = {
    "UPDATE payments_line SET amount = amount + 1 WHERE kind = 'gross'": [
        ":kept: the sum of its lines is 1, and should be 0.",
        "gross on provider:stripe in XOF is 25001, and should be 25000.",
        "account provider:stripe: the balance in XOF is 19251, and should be 19250.",
    ],
    "DELETE FROM payments_line WHERE kind = 'payout'": [
        "number of its lines is 0, and should be 2"
    ],
    "UPDATE payments_line SET account = 'sales' WHERE kind = 'seller_share'": [
        "seller_share on sales in XOF is -18000, and should be 0.",
        "the running balance in XOF is",
    ],
    "UPDATE payments_line SET kind = 'refund' WHERE kind = 'dispute'": ["dispute on provider:"],
    "UPDATE payments_posting SET currency = 'XAF'": ["in XAF is 25000, and should be 0."],
    "UPDATE payments_posting SET subject_id = 'nothing'": ["nothing: gross on provider:stripe"],
    LOSE_POSTING.format("pay%kept"): ["gross on provider:stripe in XOF is 0, and should be 25000"],
    LOSE_POSTING.format("pay%fee%"): ["provider_fee on fees in XOF is 0, and should be 250."],
    LOSE_POSTING.format("ref%"): ["refund on provider:stripe in XOF is 0, and should be -2500."],
    LOSE_POSTING.format("dsp%"): ["dispute on provider:stripe in XOF is 0, and should be -2500."],
    LOSE_POSTING.format("out%"): ["payout on provider:stripe in XOF is 0, and should be -500."],
    "UPDATE payments_order SET amount_paid = 1": ["amount_paid is 1, and should be 25000."],
    "UPDATE payments_order SET amount_refunded = 0": ["amount_refunded is 0, and should be 2500."],
    "UPDATE payments_order SET amount_disputed = 0": ["amount_disputed is 0, and should be 2500."],
    "UPDATE payments_order SET status = 'paid'": ["is paid, and should be partially_refunded."],
    "UPDATE payments_order SET currency = 'EUR'": ["the currency is EUR, and should be XOF."],
    "UPDATE payments_order SET commission_bps = 500": ["commission is 2000, and should be 1000."],
    "DELETE FROM payments_payment": ["amount_paid is 25000, and should be 0."],
    "UPDATE payments_payment SET amount = 24000": ["is 25000, and should be 24000."],
    "UPDATE payments_payment SET role = 'surplus'": ["surplus on surplus in XOF is 0"],
    "UPDATE payments_refund SET status = 'pending'": ["in XOF is -2500, and should be 0."],
    "UPDATE payments_refund SET origin = 'external'": ["refund on external in XOF is 0"],
    "UPDATE payments_dispute SET withdrawn = false": ["dispute on provider:stripe"],
    "UPDATE payments_dispute SET status = 'won'": ["owed is"],
    "UPDATE payments_payout SET status = 'failed', reserved = false": [
        "payout on provider:stripe in XOF is -500, and should be 0.",
        "paid_out in XOF is 500, and should be 0.",
    ],
    "UPDATE payments_payout SET fee = 5, fee_currency = 'EUR'": [
        "fees in EUR is 0, and should be 5"
    ],
    "DELETE FROM payments_clawback WHERE refund_id IS NOT NULL": [
        "refunded is 2500, and should be 0"
    ],
    "UPDATE payments_split SET owed = 1": ["owed is 1, and should be"],
    "UPDATE payments_split SET released = false": ["held in XOF is 0, and should be"],
    "UPDATE payments_balance SET earned = 1": [
        "earned in XOF is 1,",
        "running balance in XOF is -499",
    ],
    "UPDATE payments_balance SET held = 7": ["held in XOF is 7, and should be 0."],
    "DELETE FROM payments_statementline WHERE kind = 'payout'": ["statement's closing balance in"],
    "DELETE FROM payments_balance": ["paid_out in XOF is 0, and should be 500."],
}


def test_each_kind_of_damage_is_named(shop):
    trade(shop)
    succeeds("verify_books")
    booked_twice = (
        copy_of("posting", "fact LIKE 'out%'", fact="'again'")
        + """; INSERT INTO payments_line (posting_id, account, kind, amount)
        SELECT (SELECT id FROM payments_posting WHERE fact = 'again'), account, kind, amount
        FROM payments_line WHERE kind = 'payout'"""
    )
    for damage, findings in (DAMAGE | {booked_twice: ["is -1000, and should be -500."]}).items():
        with transaction.atomic():
            sql("SET LOCAL session_replication_role = replica")
            assert sql(damage), damage
            status, output = run("verify_books")
            transaction.set_rollback(True)
        assert status == 1, damage
        for finding in findings:
            assert finding in output, damage


def test_empty_books_agree(db):
    assert "The books balance" in succeeds("verify_books")


def test_the_books_agree_at_every_moment_while_money_moves(shop):
    done = threading.Event()

    def keep_verifying():
        results = []
        while not done.wait(0.02) or not results:
            results.append(run("verify_books"))
        return results

    with in_background(keep_verifying) as verifying:
        try:
            for _ in range(3):
                seller = shop.seller("paystack", payouts="automatic")
                order = shop.paid_order(splits=[{"seller": seller["id"], "amount": 9_000}])
                expect(shop.refund(order), 202)
                shop.settle(rounds=1)
        finally:
            done.set()
    assert [output for status, output in verifying.result() if status] == []
