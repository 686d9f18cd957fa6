"""Asking providers how things stand: on a notification, by polling, or by their lists."""

from payments.services.sync.balances import compare_balances
from payments.services.sync.catch_up import read_lists
from payments.services.sync.comparison import Comparison
from payments.services.sync.fetch import (
    check_transfer,
    fetch_attempt,
    fetch_disputes,
    fetch_latest_attempts,
    fetch_operation,
    fetch_order,
    fetch_payment,
    fetch_repayments,
    fetch_transfer,
    listed_refunds,
    observe,
    search_refunds,
)
from payments.services.sync.funds import fresh_funds, read_funds, take_reading
from payments.services.sync.nightly import nightly_run_overdue, reconcile_night, wake_nightly_run
from payments.services.sync.notifications import follow_notification, order_id_for
from payments.services.sync.poll import enqueue_due_work, expired_orders, poll_row, poll_soon
from payments.services.sync.readings import (
    BalanceComparison,
    follow_entry,
    last_comparisons,
    lock_readings,
)
from payments.services.sync.reconcile import (
    DIFFERENCES,
    RECENT,
    reconcile_period,
    reconcile_recent_days,
    unreconciled_accounts,
)
from payments.services.sync.recovery import findings_of, watch_for_restore

__all__ = [
    "DIFFERENCES",
    "RECENT",
    "BalanceComparison",
    "Comparison",
    "check_transfer",
    "compare_balances",
    "enqueue_due_work",
    "expired_orders",
    "fetch_attempt",
    "fetch_disputes",
    "fetch_latest_attempts",
    "fetch_operation",
    "fetch_order",
    "fetch_payment",
    "fetch_repayments",
    "fetch_transfer",
    "findings_of",
    "follow_entry",
    "follow_notification",
    "fresh_funds",
    "last_comparisons",
    "listed_refunds",
    "lock_readings",
    "nightly_run_overdue",
    "observe",
    "order_id_for",
    "poll_row",
    "poll_soon",
    "read_funds",
    "read_lists",
    "reconcile_night",
    "reconcile_period",
    "reconcile_recent_days",
    "search_refunds",
    "take_reading",
    "unreconciled_accounts",
    "wake_nightly_run",
    "watch_for_restore",
]
