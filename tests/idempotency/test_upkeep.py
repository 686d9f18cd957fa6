import io
import json

import pytest
from django.core.management import CommandError, call_command
from django.db import connection, transaction
from django.http import HttpResponse, JsonResponse
from django.test.utils import CaptureQueriesContext

from idempotency import tasks, upkeep
from idempotency.finishers import finish_later
from idempotency.models import RequestKey
from idempotency.subjects import invalidate
from tests.idempotency.calls import PATIENCE_SECONDS, Gate, pass_time, post, replayed
from tests.idempotency.shop import write, writes
from tests.support.waiting import wait_until

MANY_KEYS = """
INSERT INTO idempotency_requestkey
    (id, source, caller, endpoint, key, fingerprint, state, expires_at, status, body, subject)
SELECT gen_random_uuid(), 'http', 'ama', 'POST /orders', n, '', 'done',
    now() + n * interval '1 hour', 201, '', 'ord_' || n
FROM generate_series(%s, %s) n
"""


def keys(*arguments):
    output = io.StringIO()
    call_command("keys", *arguments, stdout=output)
    return output.getvalue()


@pytest.fixture
def leave_stuck(script):
    def leave(*names):
        working, script.finisher = script.finisher, lambda *args: HttpResponse(status=503)
        script.view = lambda request: finish_later(
            request, "test.finish", {"id": write()}, queue="stripe"
        )
        for name in names:
            post(key=name)
        script.finisher = working
        pass_time(seconds=61)

    return leave


def test_operator_finds_a_stuck_key_and_finishes_it_without_the_view(leave_stuck):
    leave_stuck("k-1")
    assert "k-1  POST /orders" in keys("stuck")
    [stuck] = json.loads(keys("stuck", "--json"))
    assert "state: pending" in keys("show", stuck["id"])
    assert json.loads(keys("retry", '"k-1"', "--json"))[0]["status"] == 200
    assert "not pending" in keys("retry", "k-1")
    assert (keys("--json", "stuck"), replayed(post(key="k-1")), writes()) == ("[]\n", True, 1)


def test_command_fails_for_an_unknown_key_and_for_a_retry_that_did_not_finish(leave_stuck, script):
    leave_stuck("k")
    script.finisher = lambda *args: HttpResponse(status=503)
    with pytest.raises(CommandError, match="could not finish yet"):
        keys("retry", "k")
    with pytest.raises(CommandError, match="No key 'other' is stored"):
        keys("show", "other")


def test_show_prints_no_secret(script):
    body = {"reference": "A-1", "client_token": "hush", "attempts": [{"client_secret": "hush"}]}
    script.view = lambda request: JsonResponse(body, headers={"Location": "/pay/hush"})
    post()
    for output in (keys("show", "k"), keys("show", "k", "--json")):
        assert "A-1" in output
        assert "hush" not in output


def test_sweep_sends_one_task_a_key_and_a_redelivered_one_does_nothing(
    leave_stuck, script, monkeypatch
):
    sent = []
    monkeypatch.setattr(tasks.finish, "apply_async", lambda args, **o: sent.append((args, o)))
    leave_stuck("a", "b")
    tasks.sweep()
    assert [options["queue"] for _, options in sent] == ["stripe", "stripe"]
    for args, _ in sent * 2:
        tasks.finish(*args)
    assert (upkeep.stuck_keys().count(), len(script.finisher_runs)) == (0, 4)


def test_hanging_finisher_holds_up_no_other_in_the_commands_sweep(leave_stuck, script, start):
    leave_stuck("a")
    leave_stuck("b")
    oldest = upkeep.stuck_keys()[0].finisher_argument
    working, gate = script.finisher, Gate(script.finisher)
    script.finisher = lambda argument, run: (gate if argument == oldest else working)(argument, run)
    sweep = start(keys, "sweep", "--json")
    wait_until(lambda: upkeep.stuck_keys().count() == 1)
    gate.open()
    assert json.loads(sweep.result()) == {"ran": 2}


def test_purge_takes_expired_keys_in_batches_and_never_a_pending_one(leave_stuck):
    leave_stuck("pending")
    pass_time(days=40)
    with connection.cursor() as cursor:
        cursor.execute(MANY_KEYS, [-24, 1])
    with CaptureQueriesContext(connection) as queries:
        assert upkeep.purge_keys(batch_size=10) == 25
    assert len(queries) == 3
    assert set(RequestKey.objects.values_list("key", flat=True)) == {"pending", "1"}
    pass_time(days=1)
    assert json.loads(keys("purge", "--json")) == {"purged": 1}


def test_purge_waits_for_no_locked_key(script, start):
    post(key="a"), post(key="b")
    pass_time(days=8)
    with transaction.atomic():
        RequestKey.objects.select_for_update().get(key="a")
        start(tasks.purge).result(PATIENCE_SECONDS)
    assert RequestKey.objects.get().key == "a"


def test_no_chore_reads_the_whole_table(script):
    with connection.cursor() as cursor:
        cursor.execute(MANY_KEYS, [1, 10_000])
        cursor.execute("ANALYZE idempotency_requestkey")
        with CaptureQueriesContext(connection) as queries:
            upkeep.due_keys(), list(upkeep.stuck_keys()), list(upkeep.find_keys("7"))
            invalidate("ord_7"), upkeep.purge_keys()
        indexes = ["pending", "pending", "by_key", "by_subject", "by_expiry"]
        for query, index in zip(queries.captured_queries, indexes, strict=True):
            cursor.execute(f"EXPLAIN {query['sql']}")
            plan = str(cursor.fetchall())
            assert f"keys_{index}" in plan
            assert "Seq Scan" not in plan
