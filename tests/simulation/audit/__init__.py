"""The auditor. It judges a world from plain data, and imports nothing of the service."""

from tests.simulation.audit import (
    approvals,
    books,
    debts,
    destinations,
    funds,
    orders,
    payouts,
    reasons,
    recovery,
    refunds,
    restored,
    runs,
    sending,
)
from tests.simulation.audit.evidence import Evidence, Violation

CHECKS = (
    books.check_errors,
    orders.check_paid,
    orders.check_reversed_links,
    sending.check_sends,
    sending.check_movements,
    refunds.check_sends,
    refunds.check_failures_told,
    payouts.check_sends,
    destinations.check_sends,
    destinations.check_failures,
    approvals.check_sends,
    funds.check_sends,
    funds.check_failures,
    funds.check_top_ups,
    funds.check_ending,
    runs.check_payouts,
    runs.check_sellers,
    runs.check_ending,
    runs.check_schedule,
    reasons.check_refusals,
    reasons.check_transfers,
    debts.check_unfinished,
    debts.check_customers,
    debts.check_repeats,
    debts.check_sellers,
    books.check_ledger,
    recovery.check_restarts,
)
# A restored service has lost what it knew, so its world is judged by the fakes' books alone.
CHECKS_AFTER_A_RESTORE = (
    books.check_errors,
    recovery.check_noticed,
    recovery.check_held,
    recovery.check_found_money,
    restored.check_orders,
    restored.check_repeats,
    restored.check_refunds,
    restored.check_payouts,
    restored.check_controls,
    restored.check_sellers,
    funds.check_ending,
    runs.check_ending,
    runs.check_schedule,
    debts.check_unfinished,
    debts.check_customers,
    books.check_ledger,
)


def audit(evidence: Evidence) -> list[Violation]:
    """Earliest first, since one fault often brings others after it."""
    checks = CHECKS_AFTER_A_RESTORE if evidence.restore else CHECKS
    found = [violation for check in checks for violation in check(evidence)]
    return sorted(found, key=lambda violation: violation.at)
