"""The auditor. It judges a world from plain data, and imports nothing of the service."""

from tests.simulation.audit import books, debts, orders, payouts, reasons, refunds, sending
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
    reasons.check_refusals,
    reasons.check_transfers,
    debts.check_unfinished,
    debts.check_customers,
    debts.check_repeats,
    debts.check_sellers,
    books.check_ledger,
)


def audit(evidence: Evidence) -> list[Violation]:
    """Earliest first, since one fault often brings others after it."""
    found = [violation for check in CHECKS for violation in check(evidence)]
    return sorted(found, key=lambda violation: violation.at)
