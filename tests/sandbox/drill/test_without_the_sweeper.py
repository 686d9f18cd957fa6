import pytest

pytestmark = pytest.mark.slow


def test_without_the_sweeper_a_lost_webhook_leaves_a_paid_order_open(mutant):
    mutant.replace("payments/services/sync/poll.py", "queue in due_work():", "queue in ():")

    arguments = ("--only", "lost_webhook", "--orders", "1", "--patience", "20")
    violation = mutant.caught("unsettled", *arguments)

    assert violation["detail"].endswith("succeeded, and the order is open.")
