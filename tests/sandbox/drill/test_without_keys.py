"""The drill fails without the guards against a client's own duplicates."""

import pytest

pytestmark = pytest.mark.slow


def test_without_the_request_key_a_retry_gets_another_answer(mutant):
    # The reference still keeps the money right, so this is all that the key's loss shows.
    mutant.replace(
        "idempotency/claims.py",
        "if expired and state != State.PENDING:",
        "if state != State.PENDING:",
    )

    violation = mutant.caught("replay_differs", "--only", "double_click", "--orders", "1")

    assert "POST orders" in violation["detail"]


def test_without_the_unique_reference_a_lost_key_refunds_twice(mutant):
    # Two guards: the id that derives from the reference, and the constraint behind it.
    mutant.replace(
        "payments/services/intents/outgoing.py",
        'merchant.derive("refund", reference)',
        "__import__('uuid').uuid4().hex",
    )
    mutant.migrate("ALTER TABLE payments_refund DROP CONSTRAINT one_refund_per_reference")

    violation = mutant.caught("moved_twice", "--only", "lost_key", "--orders", "1")

    assert violation["detail"].startswith("2 refunds")
