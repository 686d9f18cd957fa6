"""Checking the ledger, and every running total, against the records that they follow from.

The rules of `entries` and `splits` are stated here a second time on purpose: a check that
shared their code would share their mistakes. All checks are one statement, so they see one
snapshot while the service runs, and lock no row.
"""

from collections.abc import Iterator
from typing import NamedTuple

from django.db import connection, transaction


class Difference(NamedTuple):
    subject: str
    what: str
    found: str
    expected: str

    def __str__(self) -> str:
        return f"{self.subject}: {self.what} is {self.found}, and should be {self.expected}."


_RELATIONS = """
    -- Money that went back to a customer, or is counted as on its way.
    repayment AS (
        SELECT id, payment_id, amount, currency, 'refund' AS kind,
            CASE origin WHEN 'external' THEN coalesce('seller:' || repaid_by_id, 'external')
                ELSE 'provider:' || provider END AS account,
            status = 'succeeded' AS booked, reserved AS counted
        FROM payments_refund
        UNION ALL
        SELECT id, payment_id, amount, currency, 'dispute', 'provider:' || provider,
            withdrawn, reserved AND status <> 'won'
        FROM payments_dispute
    ),
    clawback AS (
        SELECT part.*, cause.id AS cause_id, cause.currency, cause.kind, booked, counted, seller_id
        FROM payments_clawback part
        JOIN repayment cause ON cause.id = coalesce(part.refund_id, part.dispute_id)
        JOIN payments_split split ON split.id = part.split_id
    ),
    -- Customers' money, as it moved at the provider or by hand: in is positive.
    movement AS (
        SELECT id, amount, currency, 'gross' AS kind,
            CASE provider WHEN 'external' THEN coalesce('seller:' || collected_by_id, 'external')
                ELSE 'provider:' || provider END AS account,
            role
        FROM payments_payment WHERE status = 'succeeded'
        UNION ALL
        SELECT back.id, -back.amount, back.currency, back.kind, back.account,
            CASE WHEN back.currency = payment.currency THEN payment.role END
        FROM repayment back JOIN payments_payment payment ON payment.id = back.payment_id
        WHERE back.booked
    ),
    -- The sellers' parts of those movements.
    share AS (
        SELECT payment.id, payment.currency, seller_id, split.amount, split.commission
        FROM payments_split split JOIN payments_payment payment USING (order_id)
        WHERE payment.role = 'kept' AND payment.status = 'succeeded'
        UNION ALL
        SELECT cause_id, currency, seller_id, -amount, -commission FROM clawback WHERE booked
    ),
    fee AS (
        SELECT id, provider, fee, fee_currency FROM payments_payment WHERE fee <> 0
        UNION ALL
        SELECT id, provider, fee, fee_currency FROM payments_payout WHERE fee <> 0
        UNION ALL
        SELECT id, provider, fee, fee_currency FROM payments_refund WHERE fee <> 0
    ),
    -- What each row posts by itself.
    own_line (subject_id, currency, account, kind, amount) AS (
        SELECT id, currency, line.* FROM movement, LATERAL (VALUES
            (account, kind, amount),
            (CASE role WHEN 'kept' THEN 'sales' WHEN 'surplus' THEN role ELSE 'unmatched' END,
             CASE role WHEN 'kept' THEN 'merchant_share' WHEN 'surplus' THEN role
                 ELSE 'unmatched' END,
             -amount)
        ) line
        UNION ALL
        SELECT id, currency, line.* FROM share, LATERAL (VALUES
            ('sales', 'merchant_share', amount),
            ('seller:' || seller_id, 'seller_share', commission - amount),
            ('commission', 'commission', -commission)
        ) line
        UNION ALL
        SELECT id, fee_currency, line.* FROM fee, LATERAL (VALUES
            ('fees', 'provider_fee', fee),
            ('provider:' || provider, 'provider_fee', -fee)
        ) line
        UNION ALL
        SELECT id, currency, line.* FROM payments_payout, LATERAL (VALUES
            (coalesce('seller:' || seller_id, 'unmatched'), 'payout', amount),
            (CASE origin WHEN 'external' THEN origin ELSE 'provider:' || provider END,
             'payout', -amount)
        ) line
        WHERE status = 'succeeded'
        UNION ALL
        SELECT id, currency, line.* FROM payments_adjustment, LATERAL (VALUES
            ('adjustments', 'adjustment', amount),
            ('seller:' || seller_id, 'adjustment', -amount)
        ) line
        UNION ALL
        SELECT id, side.currency, line.* FROM payments_financeentry made,
        LATERAL (VALUES (made.currency, amount), (bought_currency, bought)) side (currency, change),
        LATERAL (VALUES
            ('provider:' || provider, kind, change),
            (CASE WHEN kind IN ('top_up', 'withdrawal') THEN 'bank' ELSE kind END, kind, -change)
        ) line
        WHERE change <> 0
        UNION ALL
        SELECT id, currency, line.account,
            CASE kind WHEN 'fee' THEN 'provider_fee' ELSE kind END, line.change
        FROM payments_movement, LATERAL (VALUES
            (CASE WHEN is_in_opening THEN 'bank' ELSE 'provider:' || provider END, amount),
            (CASE kind || ' ' || status
                WHEN 'fee succeeded' THEN 'fees'
                WHEN 'settlement succeeded' THEN 'bank'
                WHEN 'settlement pending' THEN 'in_transit:' || provider
                ELSE 'provider:' || provider END, -amount)
        ) line (account, change)
    ),
    -- Unmatched money that finance has assigned, with its refunds and disputes.
    assigned AS (
        SELECT given.subject_id, given.currency, given.account, owner, owner_id,
            coalesce(sum(own.amount), 0) AS amount
        FROM payments_assignment given
        CROSS JOIN LATERAL (
            SELECT given.subject_id AS id
            UNION ALL SELECT id FROM payments_refund WHERE payment_id = given.subject_id
            UNION ALL SELECT id FROM payments_dispute WHERE payment_id = given.subject_id
        ) part
        LEFT JOIN own_line own ON own.subject_id = part.id AND own.currency = given.currency
            AND own.account = 'unmatched'
        WHERE undone_at IS NULL AND given.account <> ''
        GROUP BY given.id
    ),
    -- What that adds to a seller's earnings, and how much of it the ledger has.
    assigned_to_seller AS (
        SELECT owner_id AS seller_id, assigned.currency, -assigned.amount AS booked,
            payment.amount - (
                SELECT coalesce(sum(amount), 0) FROM payments_refund
                WHERE payment_id = payment.id AND reserved AND currency = payment.currency
            ) - (
                SELECT coalesce(sum(amount), 0) FROM payments_dispute
                WHERE payment_id = payment.id AND reserved
            ) AS due
        FROM assigned JOIN payments_payment payment ON payment.id = subject_id
        WHERE owner = 'seller'
    ),
    expected_line AS (
        SELECT * FROM own_line
        UNION ALL
        SELECT subject_id, currency, line.* FROM assigned, LATERAL (VALUES
            ('unmatched', 'assignment', -amount), (account, 'assignment', amount)
        ) line
    ),
    entry AS (
        SELECT subject_id, currency, account, kind, sum(found) AS found, sum(expected) AS expected
        FROM (
            SELECT subject_id, currency, account, kind, amount AS found, 0 AS expected
            FROM payments_line JOIN payments_posting posting ON posting.id = posting_id
            UNION ALL
            SELECT subject_id, currency, account, kind, 0, amount FROM expected_line
        ) both_sides
        GROUP BY subject_id, currency, account, kind
    ),
    -- Each split, with what it should now add to its seller's balance.
    stake AS (
        SELECT split.*, sale.currency, sale.commission_bps, coalesce(back.repaid, 0) AS repaid,
            CASE WHEN sale.status IN ('paid', 'partially_refunded', 'refunded')
                THEN split.amount - split.commission - coalesce(back.net, 0) ELSE 0 END AS due
        FROM payments_split split
        JOIN payments_order sale ON sale.id = split.order_id
        LEFT JOIN (
            SELECT split_id, sum(amount - commission) FILTER (WHERE counted) AS net,
                sum(amount) FILTER (WHERE booked AND kind = 'refund') AS repaid
            FROM clawback GROUP BY split_id
        ) back ON back.split_id = split.id
    )
"""

# Each check gives a subject, what is compared, the value found and the value expected.
_POSTINGS = """
    SELECT 'posting ' || fact, figure.* FROM payments_posting posting
    LEFT JOIN (
        SELECT posting_id, sum(amount) AS total, count(*) AS lines
        FROM payments_line GROUP BY posting_id
    ) written ON posting_id = posting.id,
    LATERAL (VALUES
        ('the sum of its lines', coalesce(total, 0), 0),
        ('the number of its lines', coalesce(lines, 0), line_count)
    ) figure
"""
_OBJECTS = """
    SELECT subject_id, concat(kind, ' on ', account, ' in ', currency), found, expected
    FROM entry WHERE found <> expected
"""
_ACCOUNTS = """
    SELECT 'account ' || account, 'the balance in ' || currency, sum(found), sum(expected)
    FROM entry GROUP BY account, currency
"""
_ORDERS = """
    SELECT sale.id, figure.* FROM payments_order sale
    LEFT JOIN payments_payment kept ON kept.order_id = sale.id AND kept.role = 'kept'
    LEFT JOIN (
        SELECT payment_id, currency, sum(amount) AS refunded FROM payments_refund
        WHERE status = 'succeeded' GROUP BY payment_id, currency
    ) back ON back.payment_id = kept.id AND back.currency = kept.currency,
    LATERAL (VALUES
        ('amount_paid', amount_paid::text,
         CASE kept.status WHEN 'succeeded' THEN kept.amount ELSE 0 END::text),
        ('amount_refunded', amount_refunded::text, coalesce(refunded, 0)::text),
        ('amount_disputed', amount_disputed::text, (
            SELECT coalesce(sum(amount), 0) FROM payments_dispute
            WHERE payment_id = kept.id AND currency = kept.currency
                AND (reserved OR repaid_by_id IS NOT NULL))::text),
        ('the currency', sale.currency, coalesce(kept.currency, sale.currency)),
        ('the status', sale.status, CASE
            WHEN refunded >= kept.amount THEN 'refunded'
            WHEN refunded > 0 THEN 'partially_refunded'
            WHEN kept.status = 'succeeded' THEN 'paid'
            WHEN kept.status = 'authorized' THEN 'authorized'
            WHEN sale.status = 'canceled' THEN 'canceled'
            ELSE 'open' END)
    ) figure
"""
_SPLITS = """
    SELECT concat('split of ', order_id, ' for ', seller_id), figure.* FROM stake,
    LATERAL (VALUES
        ('commission', commission,
         CASE WHEN has_own_commission THEN commission ELSE amount * commission_bps / 10000 END),
        ('refunded', refunded, repaid),
        ('owed', owed, due)
    ) figure
"""
_BALANCES = """
    SELECT seller_id, concat(what, ' in ', currency), sum(found), sum(expected) FROM (
        SELECT seller_id, currency, total.*, 0 FROM payments_balance,
            LATERAL (VALUES ('earned', earned), ('held', held), ('paid_out', paid_out)) total
        UNION ALL
        SELECT seller_id, currency, CASE WHEN released THEN 'earned' ELSE 'held' END, 0, due
        FROM stake
        UNION ALL
        SELECT seller_id, currency, 'earned', 0, amount FROM payments_adjustment
        UNION ALL
        SELECT seller_id, currency, 'earned', 0, due FROM assigned_to_seller
        UNION ALL
        SELECT collected_by_id, currency, 'earned', 0, -amount FROM payments_payment
        WHERE collected_by_id IS NOT NULL
        UNION ALL
        SELECT repaid_by_id, currency, 'earned', 0, amount FROM payments_refund
        WHERE repaid_by_id IS NOT NULL
        UNION ALL
        SELECT seller_id, currency, 'paid_out', 0, amount FROM payments_payout
        WHERE reserved AND seller_id IS NOT NULL
    ) both_sides (seller_id, currency, what, found, expected)
    GROUP BY seller_id, currency, what
"""
# A running balance drops when money is reserved, and the ledger only when that money has left.
_SELLERS_ACCOUNTS = """
    SELECT seller_id, 'the running balance in ' || currency, sum(found), sum(expected) FROM (
        SELECT seller_id, currency, earned + held - paid_out, 0 FROM payments_balance
        UNION ALL
        SELECT split_part(account, ':', 2), currency, 0, -found FROM entry
        WHERE starts_with(account, 'seller:')
        UNION ALL
        SELECT seller_id, currency, 0, (booked::int - counted::int) * (amount - commission)
        FROM clawback
        UNION ALL
        SELECT seller_id, currency, 0, due - booked FROM assigned_to_seller
        UNION ALL
        SELECT seller_id, currency, 0, -amount FROM payments_payout
        WHERE reserved AND status <> 'succeeded' AND seller_id IS NOT NULL
    ) both_sides (seller_id, currency, found, expected)
    GROUP BY seller_id, currency
"""
_STATEMENTS = """
    SELECT seller_id, concat(what, ' in ', currency), sum(found), sum(expected) FROM (
        SELECT seller_id, currency, amount, held, 0, 0 FROM payments_statementline
        UNION ALL
        SELECT seller_id, currency, 0, 0, earned - paid_out, held FROM payments_balance
    ) both_sides (seller_id, currency, stated, stated_held, available, held),
    LATERAL (VALUES
        ('the statement''s closing balance', stated, available),
        ('the statement''s held balance', stated_held, held)
    ) figure (what, found, expected)
    GROUP BY seller_id, currency, what
"""
_CHECKS = (
    _POSTINGS,
    _OBJECTS,
    _ACCOUNTS,
    _ORDERS,
    _SPLITS,
    _BALANCES,
    _SELLERS_ACCOUNTS,
    _STATEMENTS,
)

_DIFFERENCES = f"WITH {_RELATIONS}" + " UNION ALL ".join(
    f"SELECT subject, what, found::text, expected::text"
    f" FROM ({check}) compared (subject, what, found, expected) WHERE found <> expected"
    for check in _CHECKS
)


def differences() -> Iterator[Difference]:
    with transaction.atomic(), connection.cursor() as cursor:
        # Plan for the whole result, not its first rows: in sound books there are none.
        cursor.execute("SET LOCAL cursor_tuple_fraction = 1; SET LOCAL jit = off")
        with connection.chunked_cursor() as results:
            results.execute(_DIFFERENCES)
            while rows := results.fetchmany(1000):
                yield from map(Difference._make, rows)
