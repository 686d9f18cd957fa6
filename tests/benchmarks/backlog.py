"""Whether the work that payments set off has ended, and what they left for later."""

import redis

from sandbox.providers.client import Sandbox
from tests.support.waiting import wait_until

UNFINISHED = """
SELECT FROM webhooks_inbounddelivery WHERE due_at IS NOT NULL
UNION ALL SELECT FROM webhooks_outbounddelivery WHERE due_at IS NOT NULL
UNION ALL SELECT FROM idempotency_requestkey WHERE state = 'pending'
UNION ALL SELECT FROM payments_operation WHERE due_at IS NOT NULL
UNION ALL SELECT FROM payments_event WHERE NOT announced
UNION ALL SELECT FROM pg_stat_activity
    WHERE backend_type = 'client backend' AND state <> 'idle' AND pid <> pg_backend_pid()
"""
DUE_TIMES = """
SELECT table_name, column_name FROM information_schema.columns
WHERE table_schema = 'public' AND column_name LIKE '%due_at'
"""


def wait_for_background_work(stack, database):
    with Sandbox(stack.providers_url) as fakes, redis.from_url(stack.redis_url) as broker:
        answers = [False]

        def all_work_has_ended():
            answers.append(
                not any(fakes.deliveries(state=state) for state in ("due", "sending"))
                and not database.execute(UNFINISHED).rowcount
                and not any(broker.scan_iter(_type="list", count=1000))
            )
            # Twice running, since a task that has just left Redis shows nowhere for a moment.
            return all(answers[-2:])

        wait_until(all_work_has_ended)


def due_later(database):
    """How many rows of each table have a time at which a worker will come back to them."""
    return {
        table: database.execute(f"SELECT count({column}) FROM {table}").fetchone()[0]
        for table, column in database.execute(DUE_TIMES).fetchall()
    }
