"""PostgreSQL itself refuses bad data, whoever writes it."""

from contextlib import ExitStack

import pytest
from django.apps import apps
from django.db import DatabaseError, IntegrityError, transaction

from tests.payments.books.direct import copy_of, sql, trade
from tests.support.shop import expect, in_background
from tests.support.waiting import wait_until

NEW_ID = "gen_random_uuid()"
RECOVERY = """
    INSERT INTO payments_recovery (sign, records_end_at, noticed_at, lists_whole_at, is_restore)
    VALUES ('restart', now(), now(), now(), false)
"""
CATCH_UP = """
    INSERT INTO payments_catchup (recovery_id, provider, tries, not_checked, is_cleared, is_waived)
    SELECT id, 'wave', 0, '{}', false, false FROM payments_recovery
"""
CLOSED_MONTH = """
    INSERT INTO payments_closedmonth
        (first_day, starts_at, ends_at, closed_by, checklist, zone, account_numbers, merchant_names)
    VALUES ('2024-06-01', now(), now(), '', '[]', 'UTC', '{}', '{}')
"""
SECOND_NIGHTLY_RUN = """
    INSERT INTO payments_nightlyrun (id, night, due_at, tries) VALUES (2, now(), now(), 0)
"""
MOVEMENT = f"""
    INSERT INTO payments_movement (id, provider, provider_id, kind, status, amount, currency,
        description, occurred_at, seen_at, steps, is_in_opening)
    VALUES ({NEW_ID}, 'wave', 'T1', 'fee', 'succeeded', 1, 'XOF', '', now(), now(), 0, false)
"""
READING = """
    INSERT INTO payments_balancereading
        (provider, currency, ledger, in_transit, trouble, read_at, is_opened)
    VALUES ('wave', 'XOF', 0, 0, '', now(), false)
"""
STAFF = """
    INSERT INTO auth_user (id, password, is_superuser, username, first_name, last_name, email,
        is_staff, is_active, date_joined)
    VALUES (0, '', false, 'awa', '', '', '', true, true, now())
"""
OWN_CHANGE = """
    INSERT INTO payments_destinationchange (seller_id, provider, destination, previous_provider,
        previous_destination, source, outcome, made_by_id, answered_by_id)
    SELECT id, 'wave', '{}', 'wave', '{}', 'awa', 'approved', 0, 0 FROM payments_seller
"""
OWN_REQUEST = "INSERT INTO payments_approval VALUES ('out', 0, 0)"
LIMIT = "INSERT INTO payments_approvallimit (currency, amount) VALUES ('XOF', -1)"
MODELS = list(apps.get_app_config("payments").get_models())


def refusal(*statements):
    with pytest.raises(DatabaseError) as error, transaction.atomic():  # noqa: PT012
        for statement in statements:
            assert sql(statement), f"No row was written by: {statement}"
        sql("SET CONSTRAINTS ALL IMMEDIATE")
    return str(error.value)


def transfer(kind, **changes):
    """A new refund or payout, on the terms of an existing one."""
    fresh = {"id": NEW_ID, "reference": NEW_ID, "provider_id": "''", "status": "'pending'"}
    return copy_of(kind, **fresh | changes)


def adjustment(amount, reason):
    return f"""
        INSERT INTO payments_adjustment
            (id, merchant_id, seller_id, reference, request_digest, amount, currency, reason)
        SELECT {NEW_ID}, merchant_id, id, 'bonus', '', {amount}, 'XOF', '{reason}'
        FROM payments_seller
    """


def entry(kind, reason):
    return f"""
        INSERT INTO payments_financeentry (id, kind, provider, amount, currency, bought,
            bought_currency, day, reason, entered_by)
        VALUES ({NEW_ID}, '{kind}', 'wave', 1, 'XOF', 0, '', now(), '{reason}', 'finance')
    """


def assignment(reason):
    return f"""
        INSERT INTO payments_assignment (id, subject_id, provider, provider_id, amount, currency,
            owner, owner_id, account, credited, reason, assigned_by)
        VALUES ({NEW_ID}, 'pay', 'wave', 'T1', 1, 'XOF', 'top_up', '', 'bank', 0, '{reason}', '')
    """


def schedule(hour):
    return f"""
        INSERT INTO payments_payoutschedule
            (merchant_id, currency, minimum, description, asked_by, frequency, day, hour)
        SELECT id, 'XOF', 0, '', '', 'daily', 1, {hour} FROM payments_merchant
    """


def run(due_at="now()"):
    return f"""
        INSERT INTO payments_payoutrun (id, merchant_id, currency, minimum, description, asked_by,
            reference, request_digest, missed, cursor, retry_asked_by, due_at)
        SELECT {NEW_ID}, id, 'XOF', 0, '', '', 'week-1', '', '[]', '', '', {due_at}
        FROM payments_merchant
    """


def run_line(amount):
    return f"""
        INSERT INTO payments_runline
            (run_id, seller_id, currency, available, amount, reason, not_retried)
        SELECT run.id, seller.id, 'XOF', 0, {amount}, '', ''
        FROM payments_payoutrun run, payments_seller seller
    """


def lines(fact, *amounts):
    return f"""
        INSERT INTO payments_line (posting_id, account, kind, amount)
        SELECT id, 'sales', 'gross', unnest(ARRAY{list(amounts)})
        FROM payments_posting WHERE fact LIKE '{fact}'
    """


def breaches():
    """For each constraint, a write that breaks it and no other."""
    live = {"id": NEW_ID, "marker": NEW_ID, "provider_id": "''", "status": "'open'"}
    capture = {
        "id": NEW_ID,
        "status": "'queued'",
        "due_at": "now()",
        "attempt_id": "NULL",
        "payment_id": "(SELECT id FROM payments_payment)",
    }
    starts = "attempt_id IS NOT NULL"
    by_name = {
        "one_posting_per_fact": copy_of("posting"),
        "lines_move_money": copy_of("line", amount=0),
        "one_order_per_reference": copy_of("order", id=NEW_ID),
        "order_amount_positive": "UPDATE payments_order SET amount = 0, amount_paid = 0",
        "paid_within_order_amount": "UPDATE payments_order SET amount_paid = amount + 1",
        "attempts_numbered_once": copy_of("attempt", **live),
        "one_live_attempt_per_order": ";".join(
            copy_of("attempt", number=n, **live) for n in (2, 3)
        ),
        "one_attempt_per_link": copy_of("attempt", id=NEW_ID, marker=NEW_ID, number=2),
        "one_payment_per_transaction": copy_of("payment", id=NEW_ID, role="'surplus'"),
        "one_kept_payment_per_order": copy_of("payment", id=NEW_ID, provider_id="'other'"),
        "one_dispute_per_provider_id": copy_of("dispute", id=NEW_ID),
        # Past the trigger that would give it the next number.
        "one_statement_line_per_number": "SET LOCAL session_replication_role = replica;"
        + copy_of("statementline"),
        "share_is_gross_less_commission": copy_of("statementline", "kind = 'sale'", amount=1),
        "one_seller_per_reference": copy_of("seller", id=NEW_ID),
        "one_balance_per_currency": copy_of("balance"),
        "one_split_per_seller": copy_of("split"),
        "commission_within_split": "UPDATE payments_split SET commission = amount + 1",
        "clawback_has_one_cause": copy_of("clawback", refund_id="NULL", dispute_id="NULL"),
        "commission_within_clawback": "UPDATE payments_clawback SET commission = -1",
        "capture_and_cancel_exclude_each_other": ";".join(
            copy_of("operation", starts, kind=kind, **capture) for kind in ("'capture'", "'cancel'")
        ),
        "unresolved_operations_stay_due": "UPDATE payments_operation SET status = 'unknown'",
        "events_numbered_once": "UPDATE payments_event SET position = 1",
        "external_payment_pays_its_order": (
            "UPDATE payments_payment SET collected_by_id = (SELECT id FROM payments_seller)"
        ),
        "refund_goes_one_way": transfer("refund", provider="'external'"),
        "calls_go_to_a_provider": copy_of("operation", starts, id=NEW_ID, provider="'external'"),
        "one_adjustment_per_reference": f"{adjustment(1, 'Bonus')}; {adjustment(2, 'Bonus')}",
        "adjustment_moves_money": adjustment(0, "Bonus"),
        "adjustment_has_a_reason": adjustment(1, ""),
        "one_movement_per_object": f"{MOVEMENT}; {MOVEMENT}",
        "one_reading_per_currency": f"{READING}; {READING}",
        "entry_has_a_reason": entry("top_up", ""),
        "conversion_has_two_currencies": entry("conversion", "Sold"),
        "unmatched_money_has_one_owner": f"{assignment('Ours')}; {assignment('Ours')}",
        "assignment_has_a_reason": assignment(""),
        "one_schedule_per_currency": f"{schedule(6)}; {schedule(7)}",
        "schedule_has_a_time": schedule(24),
        "one_run_per_reference": f"{run()}; {run()}",
        "unprepared_runs_stay_due": run("NULL"),
        "one_line_per_seller": f"{run()}; {run_line(1)}; {run_line(2)}",
        "left_out_for_a_reason": f"{run()}; {run_line(0)}",
        "nobody_approves_their_own_change": f"{STAFF}; {OWN_CHANGE}",
        "nobody_approves_their_own_request": f"{STAFF}; {OWN_REQUEST}",
        "approval_limit_not_negative": LIMIT,
        "one_funds_per_currency": copy_of("funds"),
        "one_case_per_matter": copy_of("case"),
        "one_installation": copy_of("installation", id=2),
        "months_end_after_they_start": CLOSED_MONTH,
        "one_nightly_run": SECOND_NIGHTLY_RUN,
        "one_open_recovery": f"{RECOVERY}; {RECOVERY}",
        "one_catch_up_per_provider": f"{RECOVERY}; {CATCH_UP}; {CATCH_UP}",
    }
    for kind in ("refund", "payout"):
        by_name |= {
            f"one_{kind}_per_reference": transfer(kind, reference="reference"),
            f"one_{kind}_per_object": transfer(kind, provider_id="provider_id"),
            f"{kind}_amount_positive": transfer(kind, amount=0),
            f"{kind}_reserved_until_failed": f"UPDATE payments_{kind} SET reserved = false",
            f"one_operation_per_{kind}": copy_of("operation", f"{kind}_id IS NOT NULL", id=NEW_ID),
        }
    return by_name


def test_every_named_constraint_refuses_a_direct_write(shop):
    trade(shop)
    by_name = breaches()
    assert set(by_name) == {rule.name for model in MODELS for rule in model._meta.constraints}
    for name, statement in by_name.items():
        assert f'"{name}"' in refusal(statement)


def test_every_trigger_is_tested_here():
    assert {rule.name for model in MODELS for rule in getattr(model._meta, "triggers", ())} == {
        *("postings_balance", "append_only", "never_emptied", "never_deleted"),
        # In tests/payments/books/closing/test_closed_months.py.
        *("postings_in_open_months", "months_close_in_turn"),
        *("terms_never_change", "request_never_changes"),
        *("refunds_within_amount_paid", "payouts_within_balance"),
        *("follows_the_last", "written_on_statement"),  # in tests/payments/statements/
    }


def test_a_posting_balances_and_is_whole_from_the_start(shop):
    shop.paid_order()
    posting = copy_of("posting", fact="'new'", line_count=2)
    for statements in (
        [posting, lines("new", 5, -4)],
        [posting],
        [copy_of("posting", fact="'new'", line_count=0)],
        [posting, lines("new", 5, -5, 1, -1)],
        [lines("pay%", 5, -5)],
    ):
        assert "postings_balance" in refusal(*statements)
    with transaction.atomic():
        sql(posting)
        assert sql(lines("new", 5, -5)) == 2


def test_the_ledger_and_the_history_are_append_only(shop):
    shop.paid_order()
    for name, column in (("posting", "currency"), ("line", "account"), ("history", "detail")):
        table = f"payments_{name}"
        assert "Cannot update or delete" in refusal(f"UPDATE {table} SET {column} = 'other'")
        assert "Cannot update or delete" in refusal(f"DELETE FROM {table}")
        # The tests' own database has these off, so that it can be emptied between tests.
        [(trigger,)] = sql(
            "SELECT tgname FROM pg_trigger WHERE tgrelid = %s::regclass AND tgname ~ %s",
            table,
            "never_emptied",
        )
        enable = f'ALTER TABLE {table} ENABLE TRIGGER "{trigger}"'
        assert "append-only" in refusal(f"{enable}; TRUNCATE {table} CASCADE")


def test_the_terms_of_outgoing_money_never_change(shop):
    trade(shop)
    for table, changes in {
        "refund": ["amount = 1", "currency = 'EUR'", "payment_id = 'other'"],
        "payout": ["amount = 1", "currency = 'EUR'", "provider = 'wave'"],
        "operation": ["kind = 'other'", "provider = 'wave'", "parameters = '{}'"],
    }.items():
        for change in changes:
            assert "Cannot update" in refusal(f"UPDATE payments_{table} SET {change}")
    for table in ("refund", "payout"):
        assert "Cannot delete" in refusal(f"DELETE FROM payments_{table}")


LIMITS = [("refund", "refunds_within_amount_paid"), ("payout", "payouts_within_balance")]


def left_to_move(shop, kind):
    _, seller = trade(shop)
    return 20_000 if kind == "refund" else shop.read(seller)["balances"]["XOF"]


@pytest.mark.parametrize(("kind", "rule"), LIMITS)
def test_no_more_leaves_than_is_there(shop, kind, rule):
    left = left_to_move(shop, kind)
    assert rule in refusal(transfer(kind, amount=left + 1))
    assert rule in refusal(transfer(kind, amount=1, currency="'EUR'"))
    sql(transfer(kind, amount=left))
    assert rule in refusal(transfer(kind, amount=1))
    failed = transfer(kind, amount=1, status="'failed'", reserved="false")
    assert rule in refusal(failed, f"UPDATE payments_{kind} SET reserved = true")
    # What a provider has already done is booked all the same.
    assert sql(transfer(kind, amount=1, provider_id="'evidence'")) == 1


@pytest.mark.parametrize(("kind", "rule"), LIMITS)
def test_two_writers_cannot_both_take_what_is_left(shop, kind, rule):
    statement = transfer(kind, amount=left_to_move(shop, kind))
    waiting = "SELECT count(*) FROM pg_locks WHERE pg_backend_pid() = ANY(pg_blocking_pids(pid))"
    with ExitStack() as second_writer, transaction.atomic():
        sql(statement)
        second = second_writer.enter_context(in_background(lambda: sql(statement)))
        wait_until(lambda: second.done() or sql(waiting) != [(0,)])
    with pytest.raises(IntegrityError, match=rule):
        second.result()


def test_payments_of_different_orders_lock_no_common_row(shop, sandbox):
    sandbox.configure(fee_bps=100)
    orders, webhooks = [], []
    for _ in range(2):
        seller = shop.seller("stripe", payouts="automatic")
        splits = [{"seller": seller["id"], "amount": 20_000}]
        orders.append(shop.order(splits=splits, commission_bps=500))
        sandbox.pay(expect(shop.checkout(orders[-1]), 200)["attempt"]["url"])
        webhooks.append(shop.webhooks())

    with transaction.atomic():
        shop.deliver(webhooks[0])
        sql("SET CONSTRAINTS ALL IMMEDIATE")
        # Had they a lock in common, the second would run into its lock timeout.
        with in_background(lambda: shop.deliver(webhooks[1])) as second:
            assert all(second.result())
    assert [shop.read(order)["status"] for order in orders] == ["paid", "paid"]
