import threading

import pytest
from django.db import connection, transaction
from django.http import HttpResponse, JsonResponse

from idempotency.claims import Claim
from idempotency.finishers import finish_later
from tests.idempotency.calls import PATIENCE_SECONDS, Gate, post, refusal, replayed
from tests.idempotency.shop import write, writes
from tests.support.waiting import wait_until


@pytest.fixture
def tries(monkeypatch):
    """The thread of each finished try at a key."""
    threads, open_claim = [], Claim.open

    def counted(claim):
        stored = open_claim(claim)
        threads.append(threading.get_ident())
        return stored

    monkeypatch.setattr(Claim, "open", counted)
    return threads


@pytest.mark.parametrize("slow_part", ["view", "finisher"])
@pytest.mark.parametrize("set_up", ["script", "atomic_requests", "unaware"])
def test_32_duplicates_at_once_all_get_the_first_answer(
    request, script, start, tries, slow_part, set_up
):
    request.getfixturevalue(set_up)
    path = "/drf" if set_up == "unaware" else "/orders"
    if slow_part == "finisher":
        script.view = lambda request: finish_later(request, "test.finish", {"id": write()})
    gate = Gate(getattr(script, slow_part))
    setattr(script, slow_part, gate)
    together = threading.Barrier(32, timeout=PATIENCE_SECONDS)
    futures = [start(lambda: (together.wait(), post(path))[1]) for _ in range(32)]
    wait_until(lambda: len(set(tries)) == 32)
    gate.open()
    responses = [future.result() for future in futures]

    assert len({(response.status_code, response.content) for response in responses}) == 1
    assert sum(map(replayed, responses)) == 31
    assert (writes(), len(script.view_runs)) == (1, 1)
    assert len(script.finisher_runs) == (slow_part == "finisher")


def test_view_slower_than_the_lease_is_never_run_twice(script, start, settings):
    settings.IDEMPOTENCY_LEASE_SECONDS = 0.01
    settings.IDEMPOTENCY_WAIT_SECONDS = 0.1
    script.view = gate = Gate(script.view)
    slow = start(post)
    gate.wait()
    duplicate = post()
    assert (refusal(duplicate), duplicate["Retry-After"]) == ((409, "request_in_progress"), "1")
    assert post(key="another").status_code == 201
    gate.open()
    assert slow.result().content == post().content
    assert writes() == 2


def test_duplicate_takes_over_from_a_failed_first_with_the_views_own_lock_timeout(
    script, start, tries
):
    def lock_timeout():
        with connection.cursor() as cursor:
            cursor.execute("SHOW lock_timeout")
            return cursor.fetchone()[0]

    script.view = gate = Gate(lambda request: HttpResponse(status=503))
    first = start(post)
    gate.wait()
    script.view = lambda request: JsonResponse({"lock_timeout": lock_timeout()})
    duplicate = start(post)
    wait_until(lambda: len(set(tries)) == 2)
    gate.open()
    assert first.result().status_code == 503
    with transaction.atomic():
        assert duplicate.result().json() == {"lock_timeout": lock_timeout()}


def test_duplicate_whose_statement_began_before_the_first_committed_is_replayed(script, start):
    def held_up(execute, sql, *arguments):
        late = "idempotency_try_key((SELECT 0 FROM pg_advisory_xact_lock(7)) + "
        return execute(sql.replace("idempotency_try_key(", late), *arguments)

    def duplicate():
        with connection.execute_wrapper(held_up):
            return post()

    def is_held_up():
        cursor.execute("SELECT FROM pg_locks WHERE objid = 7 AND NOT granted")
        return cursor.rowcount

    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(7)")
        try:
            again = start(duplicate)
            wait_until(is_held_up)
            first = post()
        finally:
            cursor.execute("SELECT pg_advisory_unlock(7)")
    assert (again.result().content, len(script.view_runs)) == (first.content, 1)


def test_racing_bodies_under_one_key_have_one_winner(script, start):
    together = threading.Barrier(4, timeout=PATIENCE_SECONDS)

    def race(amount):
        statuses = []
        for key in range(20):
            together.wait()
            statuses.append(post(body=str(amount), key=str(key)).status_code)
        return statuses

    futures = [start(race, amount) for amount in range(4)]
    for statuses in zip(*(future.result() for future in futures), strict=True):
        assert sorted(statuses) == [201, 422, 422, 422]
    assert writes() == len(script.view_runs) == 20
