"""The key and the view's writes share one transaction, whatever the project's database options."""

import pytest
from django.contrib.auth.models import Group
from django.db import connection, connections, transaction
from django.db.backends.postgresql.base import DatabaseWrapper
from django.http import JsonResponse
from django.test.utils import CaptureQueriesContext
from psycopg import IsolationLevel, pq

from idempotency.models import RequestKey
from tests.idempotency.calls import post, replayed
from tests.idempotency.shop import write, writes

pytestmark = pytest.mark.usefixtures("script")


@pytest.fixture
def use_djangos_back_end():
    ours = connections["default"]

    def use(**options):
        connections["default"] = DatabaseWrapper(
            ours.settings_dict | {"OPTIONS": ours.settings_dict["OPTIONS"] | options}
        )

    yield use
    connections["default"].close()
    connections["default"] = ours


def showing(setting):
    def view(request):
        with connection.cursor() as cursor:
            cursor.execute(f"SHOW {setting}")
            return JsonResponse({"value": cursor.fetchone()[0], "id": write()})

    return view


@pytest.mark.parametrize(("site", "path"), [("script", "/orders"), ("unaware", "/drf")])
def test_first_request_makes_one_commit_and_leaves_no_lock(
    request, use_djangos_back_end, tmp_path, site, path
):
    request.getfixturevalue(site)
    use_djangos_back_end()
    connection.ensure_connection()
    with (tmp_path / "wire").open("w") as wire:
        connection.connection.pgconn.trace(wire.fileno())
        connection.connection.pgconn.set_trace_flags(pq.Trace.SUPPRESS_TIMESTAMPS)
        assert post(path).status_code == 201
        connection.connection.pgconn.untrace()
    lines = (tmp_path / "wire").read_text().splitlines()

    # T is inside a transaction, and I is outside one.
    *before, last = [line[-1] for line in lines if "ReadyForQuery" in line]
    assert (set(before), last) == ({"T"}, "I")
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1 FROM pg_locks WHERE locktype='advisory' AND pid=pg_backend_pid()")
        assert cursor.fetchall() == []


@pytest.mark.parametrize(
    ("site", "path", "statements"),
    [
        ("unaware", "/drf", ["SELECT", "INSERT"]),
        ("script", "/orders", ["SELECT", "SAVEPOINT", "INSERT", "RELEASE"]),
    ],
)
def test_a_key_costs_few_trips(request, script, site, path, statements):
    def sent_for_a_request():
        with CaptureQueriesContext(connection) as queries:
            post(path)
        return [query["sql"].split()[0] for query in queries]

    request.getfixturevalue(site)
    script.view = lambda request: JsonResponse({})
    assert sent_for_a_request() == ["BEGIN", *statements, "COMMIT"]
    assert sent_for_a_request() == ["BEGIN", "SELECT", "COMMIT"]


def test_look_up_uses_its_index_though_it_was_planned_for_an_empty_table():
    def scans():
        cursor.execute("SELECT pg_stat_get_xact_numscans('idempotency_requestkey'::regclass)")
        return cursor.fetchone()[0]

    with connection.cursor() as cursor:
        cursor.execute("VACUUM ANALYZE idempotency_requestkey")
        # The counts are not sent off, and so not reset, within a transaction.
        with transaction.atomic():
            before = scans()
            assert [post(key=str(number)).status_code for number in range(8)] == [201] * 8
            assert scans() == before


def test_a_commit_that_fails_stores_nothing_and_runs_no_hook(script):
    hooks = []

    def view(request):
        transaction.on_commit(lambda: hooks.append("ran"))
        # Foreign keys are checked at the commit.
        Group.permissions.through.objects.create(group_id=-1, permission_id=-1)
        return JsonResponse({"id": write()})

    sound, script.view = script.view, view
    assert post().status_code == 500
    assert (writes(), RequestKey.objects.count(), hooks) == (0, 0, [])
    script.view = sound
    assert (post().status_code, writes(), hooks) == (201, 1, [])


def test_the_projects_isolation_level_is_kept(script, use_djangos_back_end):
    use_djangos_back_end(isolation_level=IsolationLevel.REPEATABLE_READ)
    script.view = showing("transaction_isolation")
    assert post().json()["value"] == "repeatable read"


def test_server_side_binding_works(use_djangos_back_end):
    use_djangos_back_end(server_side_binding=True)
    first, again = post(key="'%s;--"), post(key="'%s;--")
    assert (again.content, replayed(again), writes()) == (first.content, True, 1)


def test_the_services_own_limits_hold_under_a_key(script):
    with connection.cursor() as cursor:
        cursor.execute("SET idle_in_transaction_session_timeout = '24h'")
    script.view = showing("idle_in_transaction_session_timeout")
    try:
        assert post().json()["value"] == "1min"
    finally:
        connection.close()


@pytest.mark.parametrize(("site", "limit"), [("script", "1min"), ("unaware", "0")])
def test_only_a_view_that_opted_in_has_its_wait_for_a_lock_limited(
    request, script, use_djangos_back_end, site, limit
):
    request.getfixturevalue(site)
    use_djangos_back_end()
    script.view = showing("lock_timeout")
    assert post("/plain").json()["value"] == limit
    script.view = showing("idle_in_transaction_session_timeout")
    assert post("/plain", key="other").json()["value"] == "10min"


def test_the_projects_next_transaction_is_still_one(use_djangos_back_end):
    use_djangos_back_end()
    post()
    with transaction.atomic():
        write()
        transaction.set_rollback(True)
    assert writes() == 1


def test_a_refusal_that_could_not_be_undone_is_not_given_as_final(script):
    def view(request):
        write()
        connection.connection.close()
        return JsonResponse({}, status=409)

    sound, script.view = script.view, view
    assert (post().status_code, writes(), RequestKey.objects.count()) == (503, 0, 0)
    script.view = sound
    assert (post().status_code, writes()) == (201, 1)
