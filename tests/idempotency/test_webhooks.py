"""`once_per_event`. Real processes and a real kill are in test_distribution.py."""

import hmac
import json
import threading
import uuid

import pytest
from django.contrib.auth.models import Group
from django.db import connection, transaction
from django.http import HttpResponse, JsonResponse
from django.test import Client
from django.urls import path
from rest_framework.decorators import api_view, authentication_classes
from rest_framework.response import Response

from idempotency import upkeep
from idempotency.claims import Claim
from idempotency.models import RequestKey
from idempotency.webhooks import once_per_event
from tests.idempotency.calls import PATIENCE_SECONDS, Gate, pass_time, post, refusal, replayed
from tests.idempotency.shop import plain, write, writes
from tests.support.waiting import wait_until


def signature(body):
    return hmac.new(b"secret", body, "sha256").hexdigest()


def event_id(request):
    if hmac.compare_digest(request.headers["X-Signature"], signature(request.body)):
        return json.loads(request.body)["id"]
    return None


async def event_id_async(request):
    return event_id(request)


@once_per_event("async", event_id_async)
async def asynchronous(request):
    group = await Group.objects.acreate(name=uuid.uuid4().hex)
    return JsonResponse({"id": group.name}, status=json.loads(request.body).get("status", 200))


@once_per_event("drf", event_id)
@api_view(["POST"])
@authentication_classes([])
def by_drf(request):
    return Response({"id": write(), "event": request.data["id"]})


urlpatterns = [
    path("one", once_per_event("one", event_id)(plain)),
    path("one/<moved>", once_per_event("one", event_id)(plain)),
    path("other", once_per_event("other", event_id)(plain)),
    path("async", asynchronous),
    path("drf", by_drf),
]


@pytest.fixture(autouse=True, params=["script", "atomic_requests"])
def site(request, script, settings):
    request.getfixturevalue(request.param)
    settings.ROOT_URLCONF = __name__


def deliver(path="/one", id="evt_1", *, forged=False, key=None, **fields):
    body = json.dumps({"id": id, "sent_at": uuid.uuid4().hex, **fields}).encode()
    headers = {"X-Signature": "0" if forged else signature(body)}
    client = Client(enforce_csrf_checks=True, raise_request_exception=False)
    return post(path, body, key=key, token="", headers=headers, client=client)


@pytest.mark.parametrize("path", ["/one", "/async", "/drf"])
def test_copy_with_another_body_gets_the_first_answer_and_writes_nothing(path):
    first, copy = deliver(path), deliver(path)
    assert (first.status_code // 100, copy.content, replayed(copy)) == (2, first.content, True)
    assert writes() == 1


def test_20_copies_at_once_write_once(script, start, monkeypatch):
    threads, open_claim = set(), Claim.open
    monkeypatch.setattr(
        Claim, "open", lambda claim: (open_claim(claim), threads.add(threading.get_ident()))[0]
    )
    script.view = gate = Gate(script.view)
    together = threading.Barrier(20, timeout=PATIENCE_SECONDS)
    futures = [start(lambda: (together.wait(), deliver())[1]) for _ in range(20)]
    wait_until(lambda: len(threads) == 20)
    gate.open()
    assert len({(f.result().status_code, f.result().content) for f in futures}) == 1
    assert (writes(), len(script.view_runs)) == (1, 1)


def test_copy_is_not_acknowledged_while_the_first_may_yet_fail(script, start, settings):
    settings.IDEMPOTENCY_WAIT_SECONDS = 0
    script.view = gate = Gate(script.view)
    first = start(deliver)
    gate.wait()
    assert refusal(deliver()) == (409, "request_in_progress")
    gate.open()
    assert first.result().status_code == 201


def test_forgery_uses_up_no_id_and_reads_no_answer():
    assert refusal(deliver(forged=True)) == (401, "webhook_not_authentic")
    assert (RequestKey.objects.count(), deliver().status_code) == (0, 201)
    assert refusal(deliver(forged=True)) == (401, "webhook_not_authentic")


def test_anything_but_a_2xx_leaves_the_event_to_the_senders_retry(script):
    def view(request):
        transaction.on_commit(write)
        return write() and HttpResponse(status=json.loads(request.body)["status"])

    script.view = view
    for status in (302, 400, 409, 500, "raises"):
        assert deliver(status=status).status_code == (500 if status == "raises" else status)
    assert (deliver("/async", status=409).status_code, writes()) == (409, 0)
    assert (deliver(status=204).status_code, writes()) == (204, 2)


def test_lost_connection_is_not_acknowledged(script):
    def view(request):
        write()
        connection.connection.close()
        return HttpResponse()

    working, script.view = script.view, view
    assert refusal(deliver()) == (503, "service_unavailable")
    script.view = working
    assert (deliver().status_code, writes()) == (201, 1)


def test_id_belongs_to_its_source_whatever_the_address():
    deliver("/one"), deliver("/one/moved"), deliver("/other")
    assert writes() == 2


def test_senders_own_idempotency_key_changes_nothing():
    answers = [deliver(key="a"), deliver(key="b"), deliver(key="a", id=2), deliver(key="not valid")]
    assert ([answer.status_code for answer in answers], writes()) == ([201] * 4, 2)


def test_purge_forgets_no_event():
    deliver()
    pass_time(days=36_500)
    assert (upkeep.purge_keys(), replayed(deliver()), writes()) == (0, True, 1)


def test_any_id_is_told_from_every_other():
    huge = "".join(uuid.UUID(int=7**number % 2**128).hex for number in range(1000))
    ids = [0, huge + "a", huge + "b", "é", "a b", "a\x00", "\ud800"]
    for id in [*ids, *ids, "0"]:
        assert deliver(id=id).status_code == 201
    assert writes() == len(ids)


def test_what_is_no_id_is_refused():
    for id in ("", " "):
        assert refusal(deliver(id=id)) == (400, "webhook_id_missing")
    assert [deliver(id=id).status_code for id in (False, True, {"a": 1})] == [401, 500, 500]
    assert (writes(), RequestKey.objects.count()) == (0, 0)
