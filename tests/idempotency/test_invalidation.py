import re

import pytest
from django.db import connection, transaction
from django.http import JsonResponse
from django.test.utils import CaptureQueriesContext

from idempotency import upkeep
from idempotency.finishers import finish_later
from idempotency.models import RequestKey
from idempotency.subjects import attach, invalidate
from tests.idempotency.calls import Gate, pass_time, post, refusal, replayed
from tests.idempotency.shop import write, writes

PRESENT = {"present": {"order": 1}}


def about(subject, respond, presenter="test.present"):
    def view(request):
        attach(request, subject, presenter, {"order": 1})
        write()
        return respond(request)

    return view


def created(request):
    return JsonResponse({"link": "old"}, status=201)


def later(request):
    return finish_later(request, "test.finish", {})


def test_late_retry_gets_the_present_state_and_starts_nothing(script):
    script.view = about("ord_1", created)
    post()
    assert invalidate("ord_1") == 1
    with CaptureQueriesContext(connection) as queries:
        late = post()
    assert (late.json(), replayed(late), writes()) == (PRESENT, True, 1)
    assert not [query for query in queries if re.search("INSERT|UPDATE|DELETE", query["sql"])]
    assert RequestKey.objects.get().body is None
    assert refusal(post(body="{}")) == (422, "idempotency_key_reused")


def test_refusals_other_subjects_and_keys_without_a_presenter_keep_their_answers(script):
    views = {
        "refused": about("ord_1", lambda request: JsonResponse({}, status=409)),
        "other": about("ord_2", created),
        "refund": about("ord_1", created, presenter=""),
    }
    for key, script.view in views.items():
        post(key=key)
    assert invalidate("ord_1") == 0
    listed = RequestKey.objects.filter(subject="ord_1").values_list("key", flat=True)
    assert set(listed) == {"refused", "refund"}


def test_invalidation_is_undone_with_the_callers_transaction(script):
    script.view = about("ord_1", created)
    first = post()
    with transaction.atomic():
        invalidate("ord_1")
        transaction.set_rollback(True)
    assert post().content == first.content


@pytest.mark.parametrize("status", [200, 503])
def test_running_finisher_cannot_store_or_return_a_stale_answer(script, start, status):
    script.view = about("ord_1", later)
    script.finisher = gate = Gate(lambda *args: JsonResponse({"link": "old"}, status=status))
    first = start(post)
    gate.wait()
    pass_time(days=8)
    invalidate("ord_1")
    gate.open()
    assert first.result().json() == post().json() == PRESENT
    assert (upkeep.due_keys(), len(script.finisher_runs), writes()) == ([], 1, 1)


def test_attaching_without_a_key_does_nothing(script):
    script.view = about("ord_1", created)
    assert post(key=None).status_code == 201
