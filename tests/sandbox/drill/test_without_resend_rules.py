"""The drill fails without the guards against the service's own retries.

The look-up before a resend stays in the code: in both scenarios the provider's list hides the
first refund, which is the situation that these rules exist for.
"""

import pytest

pytestmark = pytest.mark.slow


def test_without_the_never_resend_rule_a_lost_reply_refunds_twice(mutant):
    mutant.replace(
        "payments/providers/paystack/adapter.py", "resend_refund=None", "resend_refund=Resend()"
    )

    violation = mutant.caught("moved_twice", "--only", "lost_refund_reply", "--orders", "1")

    assert sum("paystack books refund" in line for line in violation["timeline"]) == 2


def test_without_the_resend_window_a_forgotten_key_refunds_twice(mutant):
    mutant.replace(
        "payments/providers/stripe/adapter.py", "Resend(window=timedelta(hours=23))", "Resend()"
    )

    violation = mutant.caught("moved_twice", "--only", "day_long_outage")

    assert sum("stripe books refund" in line for line in violation["timeline"]) == 2
