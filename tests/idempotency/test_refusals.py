import pytest
from django.contrib.auth.models import Group
from django.db import IntegrityError, connection, transaction
from django.http import Http404, HttpResponse
from rest_framework import exceptions
from rest_framework.response import Response

from idempotency.claims import Claim
from idempotency.models import RequestKey
from tests.idempotency.calls import Gate, post, refusal, replayed
from tests.idempotency.shop import SoldOut, write, writes


@pytest.fixture(autouse=True, params=["autocommit", "atomic_requests"])
def either_mode(request, script):
    if request.param == "atomic_requests":
        request.getfixturevalue("atomic_requests")


class Conflict(exceptions.APIException):
    status_code = 409


def write_then(outcome, hooks=None):
    def view(request):
        write()
        transaction.on_commit(lambda: hooks.append("ran"))
        if isinstance(outcome, BaseException):
            raise outcome
        return outcome

    return view


def test_decision_undoes_the_writes_and_hooks_and_is_stored_alone(script):
    hooks = []
    decisions = [(HttpResponse(status=status), status) for status in (402, 409, 410, 422)]
    for number, (outcome, status) in enumerate(
        [*decisions, (Conflict(), 409), (SoldOut(409), 409)]
    ):
        for path in ("/orders", "/atomic"):
            script.view = write_then(outcome, hooks)
            first, again = post(path, key=str(number)), post(path, key=str(number))
            assert (first.status_code, again.status_code, replayed(again)) == (status, status, True)
    assert (writes(), hooks) == (0, [])


def test_what_decides_nothing_undoes_the_writes_and_uses_up_no_key(script):
    working = script.view
    statuses = (400, 401, 403, 404, 405, 406, 413, 415, 429, 500, 503)
    for outcome in [
        *(HttpResponse(status=status) for status in statuses),
        HttpResponse(status=409, headers={"Retry-After": "1"}),
        exceptions.ValidationError(),
        Http404(),
        RuntimeError("a bug"),
        Response({"cannot be rendered": object()}),
        None,
    ]:
        script.view = write_then(outcome)
        assert post().status_code >= 400
        assert (writes(), RequestKey.objects.count()) == (0, 0)
    script.view = working
    assert post(body='{"mended": true}').status_code == 201


def test_success_is_stored_even_with_retry_after(script):
    script.view = write_then(HttpResponse(status=202, headers={"Retry-After": "5"}), [])
    post()
    assert (replayed(post()), writes()) == (True, 1)


def test_error_that_a_middleware_turns_into_a_200_is_not_stored_as_done(script):
    script.view = write_then(SoldOut(200))
    assert post().json() == {"writes": 0}
    assert not RequestKey.objects.exists()


def test_refusal_after_a_database_error_is_stored(script):
    def view(request):
        try:
            Group.objects.create(name=write())
        except IntegrityError:
            return HttpResponse(status=int(request.headers["Idempotency-Key"]))

    script.view = view
    post(key="409")
    assert replayed(post(key="409"))
    assert post(key="400").status_code == 400
    assert writes() == 0


def test_duplicate_cannot_slip_in_between_the_rollback_and_the_stored_refusal(
    script, start, settings, monkeypatch
):
    settings.IDEMPOTENCY_WAIT_SECONDS = 0
    gate = Gate(Claim.store)
    monkeypatch.setattr(Claim, "store", lambda *args: gate(*args))
    working, script.view = script.view, write_then(Conflict())
    first = start(post)
    gate.wait()
    script.view = working
    assert refusal(post()) == (409, "request_in_progress")
    gate.open()
    assert first.result().content == post().content
    assert writes() == 0


def test_worker_that_is_told_to_exit_in_mid_view_leaves_no_transaction(script):
    script.view = write_then(SystemExit())
    with pytest.raises(SystemExit):
        post()
    assert (connection.in_atomic_block, writes()) == (False, 0)


def test_connection_lost_before_the_commit_answers_503_and_the_retry_works(script):
    def view(request):
        write()
        connection.connection.close()
        return HttpResponse(status=201)

    working, script.view = script.view, view
    assert refusal(post()) == (503, "service_unavailable")
    script.view = working
    assert (post().status_code, writes()) == (201, 1)


def test_frozen_view_loses_its_key_and_its_writes(script, start):
    def view(request):
        write()
        with connection.cursor() as cursor:
            cursor.execute("SET LOCAL idle_in_transaction_session_timeout = '10ms'")
        return gate()

    gate = Gate(lambda: HttpResponse(status=201))
    working, script.view = script.view, view
    frozen = start(post)
    gate.wait()
    script.view = working
    assert post().status_code == 201
    gate.open()
    assert (refusal(frozen.result()), writes()) == ((503, "service_unavailable"), 1)


def test_keys_work_inside_a_test_cases_transaction(script):
    with transaction.atomic():
        assert post(token="revoked").status_code == 401
        assert post().content == post().content
        script.view = write_then(Conflict())
        assert post(key="other").status_code == 409
        assert (writes(), RequestKey.objects.count()) == (1, 2)
