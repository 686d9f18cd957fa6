"""The drill fails without the guards that count money. PostgreSQL backs each, so both go."""

import pytest

pytestmark = pytest.mark.slow


DROP_REFUND_LIMIT = """
DO $$ BEGIN EXECUTE format('DROP TRIGGER %I ON payments_refund', (
    SELECT tgname FROM pg_trigger WHERE strpos(tgname, 'refunds_within_amount_paid') > 0
)); END $$
"""


def test_without_the_reservation_refunds_pass_the_amount_paid(mutant):
    mutant.replace(
        "payments/services/splits/shares.py",
        "payment.refunds.filter(reserved=True,",
        "payment.refunds.filter(status='succeeded',",
    )
    mutant.replace(
        "payments/services/dispatch/policy.py", "    the_payment_covers_the_refund,\n", ""
    )
    mutant.migrate(DROP_REFUND_LIMIT)

    violation = mutant.caught("past_limit", "--only", "refund_while_pending", "--orders", "1")

    assert "has refunds of" in violation["detail"]


def test_without_the_unique_posting_a_payment_is_booked_twice(mutant):
    mutant.replace(
        "payments/services/apply/payments.py",
        "if payment.status != PaymentStatus.AUTHORIZED or fact.status",
        "if fact.status",
    )
    mutant.migrate("ALTER TABLE payments_posting DROP CONSTRAINT one_posting_per_fact")

    # A Wave payment is always seen twice, since its fee comes only with reconciliation.
    violation = mutant.caught("ledger_differs", "--only", "purchase")

    assert "has gross of" in violation["detail"]
