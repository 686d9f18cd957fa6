"""What a large marketplace's database holds, as SQL that copies and varies a few real rows."""

from typing import NamedTuple

DAYS = 50
SELLERS = 500
# One row for each order, refund and payout, in order of time. `draw(n, k)` is the k-th random
# number of order n, from 0 to 9,999. Ids rise with time, which makes indexes quick to build, and
# they cover the whole range of ids, so that new rows land all over each index.
PLAN = """
CREATE FUNCTION draw(n bigint, k int) RETURNS int IMMUTABLE LANGUAGE sql
    RETURN abs(hashint8extended(n, k) %% 10000);
CREATE FUNCTION hex_of(number bigint) RETURNS text IMMUTABLE LANGUAGE sql
    RETURN lpad(to_hex(number * (4294967295 / (3 * %(size)s + 1003))), 8, '0')
        || left(md5(number::text), 24);
CREATE TABLE plan AS
SELECT n, serial, matter, matter || ' ' || provider AS slot, hex_of(serial) AS hex, age,
    CASE WHEN matter <> 'payout' THEN 'ord_' || hex_of(3 * n + 1000) END AS order_id,
    CASE WHEN seller IS NOT NULL THEN 'sel_' || md5(seller::text) END AS seller_id,
    provider, merchant_id, 500 + draw(n, 1) * 5 AS amount,
    CASE provider WHEN 'wave' THEN 'XOF' WHEN 'paystack' THEN 'NGN' ELSE 'EUR' END AS currency,
    CASE matter WHEN 'order' THEN fate < 9600 ELSE goes_through END AS moved,
    CASE WHEN fate < 300 AND goes_through THEN 'refunded' WHEN fate < 9600 THEN 'paid'
        WHEN fate < 9990 THEN 'open' ELSE 'canceled' END AS standing
FROM (
    SELECT n, make_interval(days => %(days)s) * (1 - n::float8 / %(size)s) AS age,
        CASE WHEN draw(n, 2) < 9950 THEN %(merchant)s ELSE %(annexe)s END AS merchant_id,
        CASE WHEN draw(n, 3) < 5000 THEN 'wave' WHEN draw(n, 3) < 8000 THEN 'paystack'
            WHEN draw(n, 3) < 9900 THEN 'stripe' ELSE 'flutterwave' END AS provider,
        draw(n, 4) AS fate, draw(n, 9) >= 100 AS goes_through,
        -- Seller 0 has a fifth of the shares, so that its pages are full in both databases.
        CASE WHEN draw(n, 2) >= 9950 OR draw(n, 5) >= 3000 THEN NULL WHEN draw(n, 5) < 600 THEN 0
            ELSE draw(n, 6) %% %(sellers)s END AS seller
    FROM generate_series(1::bigint, %(size)s) n
) orders, LATERAL (
    -- The numbers start above those of the real rows.
    VALUES ('order', 3 * n + 1000, true), ('refund', 3 * n + 1001, fate < 300),
        ('payout', 3 * n + 1002,
            fate BETWEEN 300 AND 2400 AND seller IS NOT NULL AND provider = 'wave')
) matters (matter, serial, happens)
WHERE happens;
CREATE TABLE changes AS
SELECT *, sum(amount) OVER earlier AS balance, row_number() OVER earlier AS number,
    jsonb_strip_nulls(jsonb_build_object(
        'sale', sum(amount) FILTER (WHERE matter = 'order') OVER earlier,
        'refund', sum(amount) FILTER (WHERE matter = 'refund') OVER earlier,
        'payout', sum(amount) FILTER (WHERE matter = 'payout') OVER earlier)) AS totals
FROM (
    SELECT n, serial, matter, slot, hex, age, order_id, seller_id, currency,
        CASE matter WHEN 'order' THEN amount ELSE -amount END AS amount
    FROM plan WHERE moved AND seller_id IS NOT NULL
) signed
WINDOW earlier AS (PARTITION BY seller_id, currency ORDER BY serial) ORDER BY serial;
ANALYZE plan, changes
"""
# Diop is in 8% of the names, and Ba in 3%. Traoré, in 1%, is the costliest kind to find: too rare
# for the newest rows to fill a page, and common enough for the index to hold many.
NAME = """
('{Awa,Aïssatou,Moussa,Kofi,Fatou,Chinedu,Ngozi,Hélène,Ibrahima,Yao}'::text[])[1 + draw(n, 7) % 10]
|| ' ' || CASE WHEN draw(n, 8) < 800 THEN 'Diop' WHEN draw(n, 8) < 1100 THEN 'Ba'
    WHEN draw(n, 8) < 1200 THEN 'Traoré'
    ELSE initcap(translate(draw(n, 8)::text, '0123456789', 'aeioukmnst')) || 'ye' END
"""


class Copies(NamedTuple):
    """A column takes its value from `changes`, or else from `rows`, or else from the model.

    A model's times go back by the row's `age`, and its columns are named `model_…`.
    """

    # The real rows of a slot, such as "refund wave". `original` is its order, refund or payout.
    models: str
    rows: str
    changes: dict


def _plan(condition):
    return f"SELECT * FROM plan WHERE {condition}"


def _like_its_model(*columns):
    """An id with the model's prefix, or none if the model has none."""
    return {column: f"left(model_{column}, 4) || hex" for column in columns}


def _transfers(matter, prefix, **changes):
    outcome = {"status": "CASE WHEN moved THEN 'succeeded' ELSE 'failed' END", "reserved": "moved"}
    names = {"reference": f"'{prefix}-' || n", "provider_id": "hex"}
    rows = _plan(f"matter = '{matter}'")
    return Copies("WHERE id = original", rows, _like_its_model("id") | outcome | names | changes)


ANY = "LIMIT 1"
EVENT = "WHERE data ->> 'id' = original ORDER BY written LIMIT 1"
SUBJECT = "CASE matter WHEN 'order' THEN 'ord_' WHEN 'refund' THEN 'ref_' ELSE 'out_' END || hex"
OWN_ID = {"id": "serial"}
# The slowest come first, so that the two cores finish together.
TABLES = {
    "payments_order": Copies(
        "WHERE id = original",
        _plan("matter = 'order'"),
        {
            **{"id": "order_id", "reference": "'CMD-' || n", "status": "standing"},
            **{"customer_name": NAME, "customer_email": "'customer' || n || '@example.com'"},
            "amount_paid": "CASE WHEN moved THEN amount ELSE 0 END",
            "amount_refunded": "CASE standing WHEN 'refunded' THEN amount ELSE 0 END",
            **{"commission_bps": "0", "may_have_splits": "seller_id IS NOT NULL"},
        },
    ),
    "payments_operation": Copies(
        "WHERE original IN (order_id, refund_id, payout_id) ORDER BY created_at LIMIT 1",
        _plan("true"),
        _like_its_model("attempt_id", "refund_id", "payout_id")
        | {"id": "hex::uuid"}
        | {"status": "CASE WHEN moved OR matter = 'order' THEN 'accepted' ELSE 'refused' END"},
    ),
    "payments_posting": Copies(
        "WHERE original IN (order_id, subject_id) ORDER BY id LIMIT 1",
        _plan("moved"),
        OWN_ID
        | _like_its_model("subject_id")
        | {"fact": "left(model_fact, 4) || hex || substr(model_fact, 37)", "line_count": "2"}
        | {"provider_reference": "CASE matter WHEN 'order' THEN 'tx_' || hex ELSE hex END"},
    ),
    "payments_payment": Copies(
        "WHERE order_id = original",
        _plan("matter = 'order' AND moved"),
        _like_its_model("id")
        | {"marker": "hex::uuid::text", "provider_id": "'tx_' || hex", "alias": "'alias_' || hex"}
        | {"fee": "0"},
    ),
    "payments_attempt": Copies(
        "WHERE order_id = original",
        _plan("matter = 'order'"),
        _like_its_model("id")
        | {"marker": "hex::uuid", "provider_id": "'link_' || hex"}
        | {"status": "CASE WHEN moved THEN 'succeeded' ELSE 'closed' END"},
    ),
    "payments_history": Copies(
        "WHERE original IN (order_id, subject_id) ORDER BY id DESC LIMIT 2",
        _plan("moved"),
        _like_its_model("subject_id") | {"id": "nextval('payments_history_id_seq')"},
    ),
    "webhooks_inbounddelivery": Copies(
        "WHERE order_id = original_order ORDER BY id LIMIT 1",
        _plan("moved"),
        OWN_ID | {"event_id": "'event_' || hex"},
    ),
    "payments_event": Copies(
        EVENT, _plan("moved"), _like_its_model("id") | {"written": "serial", "position": "serial"}
    ),
    # Deliveries are kept for 45 days, and keys are here too: the oldest tenth is ready to purge.
    "idempotency_requestkey": Copies(
        "WHERE subject = original_order ORDER BY created_at LIMIT 1",
        _plan("true"),
        {"id": "hex::uuid", "key": "hex::uuid::text", "subject": "coalesce(order_id, seller_id)"}
        | {"expires_at": "model_created_at - age + interval '45 days'"},
    ),
    "webhooks_outbounddelivery": Copies(
        f"WHERE event_id = (SELECT written FROM payments_event {EVENT})",
        _plan("moved"),
        OWN_ID | {"event_id": "serial"},
    ),
    "payments_line": Copies(
        ANY,
        "SELECT * FROM plan, LATERAL (VALUES (1), (-1)) sides (side) WHERE moved",
        {
            **{"id": "2 * serial + (side < 0)::int", "posting_id": "serial"},
            "amount": "side * CASE matter WHEN 'order' THEN amount ELSE -amount END",
            "kind": "CASE WHEN matter = 'payout' THEN matter "
            "WHEN side = 1 THEN replace(matter, 'order', 'gross') "
            "WHEN seller_id IS NULL THEN 'merchant_share' ELSE 'seller_share' END",
            "account": "CASE side WHEN 1 THEN 'provider:' || provider "
            "ELSE coalesce('seller:' || seller_id, 'sales') END",
        },
    ),
    "payments_statementline": Copies(
        "WHERE subject_id = original LIMIT 1",
        "SELECT * FROM changes",
        OWN_ID
        | _like_its_model("subject_id")
        | {"gross": "CASE WHEN model_gross IS NOT NULL THEN amount END"}
        | {"commission": "0 * model_commission", "sales_commission": "0"},
    ),
    "payments_split": Copies(
        "WHERE order_id = original",
        _plan("matter = 'order' AND seller_id IS NOT NULL"),
        OWN_ID
        | {"commission": "0", "refunded": "CASE standing WHEN 'refunded' THEN amount ELSE 0 END"}
        | {"owed": "CASE standing WHEN 'paid' THEN amount ELSE 0 END"},
    ),
    "payments_refund": _transfers("refund", "RET", payment_id="'pay_' || right(order_id, 32)"),
    "payments_payout": _transfers("payout", "VIR", fee="0"),
    "payments_clawback": Copies(
        "WHERE refund_id = original",
        _plan("matter = 'refund' AND moved AND seller_id IS NOT NULL"),
        OWN_ID | _like_its_model("refund_id") | {"split_id": "serial - 1", "commission": "0"},
    ),
    # About each failed refund or payout, and one in 100 of the rest. Staff keep up with them.
    "payments_case": Copies(
        ANY,
        "SELECT *, row_number() OVER (ORDER BY serial DESC) > 20 AS is_closed FROM plan "
        "WHERE draw(n, 10) < 100 OR matter <> 'order' AND NOT moved ORDER BY serial",
        {
            **{"id": "serial", "subject_id": SUBJECT, "emailed_at": "model_created_at - age"},
            "kind": "CASE WHEN moved OR matter = 'order' THEN 'attention' "
            "ELSE 'failed_' || matter END",
            "closed_at": "CASE WHEN is_closed THEN model_created_at - age END",
            "closed_by": "CASE WHEN is_closed THEN 'admin' ELSE '' END",
        },
    ),
    "payments_balance": Copies(
        ANY,
        "SELECT 'order wave' AS slot, seller_id, currency, min(serial) AS id, "
        "coalesce(sum(amount) FILTER (WHERE matter <> 'payout'), 0) AS earned, "
        "coalesce(-sum(amount) FILTER (WHERE matter = 'payout'), 0) AS paid_out "
        "FROM changes GROUP BY seller_id, currency",
        {},
    ),
    "payments_seller": Copies(
        ANY,
        f"SELECT 'order wave' AS slot, n, interval '{DAYS} days' AS age "
        f"FROM generate_series(0, {SELLERS - 1}) n",
        {"id": "'sel_' || md5(n::text)", "reference": "'S-' || n", "name": NAME},
    ),
}
