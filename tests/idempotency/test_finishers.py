from datetime import timedelta

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.db import connection, transaction
from django.db.models import F
from django.db.models.functions import Now
from django.http import JsonResponse

from idempotency import upkeep
from idempotency.finishers import finish_later, finisher
from idempotency.models import RequestKey
from idempotency.problems import problem
from tests.idempotency.calls import PATIENCE_SECONDS, Gate, pass_time, post, refusal, replayed
from tests.idempotency.shop import write, writes


@pytest.fixture(autouse=True)
def intent(script):
    script.view = lambda request: finish_later(request, "test.finish", {"id": write()})


def not_yet(argument, run):
    return problem(409, "payment_in_progress", "Wait.", retry_after=1)


def broken(argument, run):
    raise RuntimeError("a bug")


def test_hooks_and_finisher_run_after_the_commit_with_no_transaction_open(script, start):
    seen = []

    def look():
        elsewhere = start(lambda: (writes(), RequestKey.objects.get().state))
        seen.append((connection.in_atomic_block, *elsewhere.result(PATIENCE_SECONDS)))

    def view(request):
        transaction.on_commit(look)
        return finish_later(request, "test.finish", {"id": write()})

    script.view = view
    script.finisher = lambda argument, run: look() or JsonResponse(argument, status=201)
    first, again = post(), post()

    assert seen == [(False, 1, "pending")] * 2
    assert (first.status_code, replayed(first), list(first.json())) == (201, False, ["id"])
    assert list(again.items()) == [*first.items(), ("Idempotent-Replayed", "true")]
    assert again.content == first.content


def test_plain_view_can_finish_later(browser):
    assert post("/plain", client=browser).json() == post("/plain", client=browser).json()
    assert RequestKey.objects.get().runs == 1


def test_retry_after_not_yet_runs_the_finisher_at_once_and_never_the_view(script):
    working, script.finisher = script.finisher, not_yet
    assert refusal(post()) == (409, "payment_in_progress")
    script.finisher = broken
    failed = post()
    assert (refusal(failed), failed["Retry-After"]) == ((503, "service_unavailable"), "2")
    assert refusal(post(body="{}")) == (422, "idempotency_key_reused")
    script.finisher = working
    assert post().json() == post().json()
    assert (len(script.view_runs), len(script.finisher_runs)) == (1, 3)


def test_finishers_refusal_is_final_and_keeps_the_intent(script):
    script.finisher = lambda argument, run: problem(409, "provider_refused", "No.")
    assert refusal(post()) == refusal(post()) == (409, "provider_refused")
    assert (len(script.finisher_runs), writes()) == (1, 1)


def test_duplicate_gets_409_while_the_finisher_runs(script, start, settings):
    settings.IDEMPOTENCY_WAIT_SECONDS = 0.05
    script.finisher = gate = Gate(script.finisher)
    first = start(post)
    gate.wait()
    assert refusal(post()) == (409, "request_in_progress")
    gate.open()
    assert first.result().content == post().content
    assert len(script.finisher_runs) == 1


@pytest.mark.parametrize("late_answer", [lambda *args: JsonResponse({"late": 1}), not_yet])
def test_after_the_lease_runs_overlap_and_the_first_stored_answer_wins(script, start, late_answer):
    working, script.finisher = script.finisher, (gate := Gate(late_answer))
    slow = start(post)
    gate.wait()
    assert not upkeep.stuck_keys()
    pass_time(seconds=61)
    assert upkeep.stuck_keys().count() == 1
    script.finisher = working
    winner = post()
    gate.open()
    assert slow.result().content == winner.content == post().content
    assert "link" in winner.json()
    assert writes() == 1


def test_overstaying_run_does_not_end_the_next_runs_lease(script, start):
    script.finisher = first_gate = Gate(not_yet)
    first = start(post)
    first_gate.wait()
    pass_time(seconds=61)
    script.finisher = second_gate = Gate(not_yet)
    second = start(post)
    second_gate.wait()
    first_gate.open()
    first.result()
    assert RequestKey.objects.get().running_until is not None
    second_gate.open()
    second.result()


def test_sweeper_backs_off_by_doubling_up_to_the_lease(script):
    script.finisher = not_yet
    post()
    key = RequestKey.objects.get()
    for seconds in (10, 20, 40, 60, 60):
        left = RequestKey.objects.values_list(F("due_at") - Now(), flat=True).get()
        assert timedelta(seconds=seconds / 2) < left <= timedelta(seconds=seconds)
        assert (upkeep.due_keys(), upkeep.finish_due_key(key.id)) == ([], False)
        pass_time(seconds=seconds)
        assert upkeep.due_keys() == [(key.id, "")]
        assert upkeep.finish_due_key(key.id)


@pytest.mark.parametrize("failing", [not_yet, broken])
def test_finisher_that_never_finishes_ends_in_a_stored_answer(script, failing):
    script.finisher = failing
    post()
    pass_time(seconds=500)
    assert post().has_header("Retry-After")
    pass_time(seconds=101)
    last = post()
    assert (refusal(last), last.has_header("Retry-After")) == ((409, "request_abandoned"), False)
    assert replayed(post())
    assert [run.last_chance for run in script.finisher_runs] == [False, False, True]
    assert script.finisher_runs[-1].age_seconds > 600


def test_key_finished_after_its_retention_is_still_replayed(script):
    working, script.finisher = script.finisher, not_yet
    post()
    pass_time(days=40)
    assert upkeep.purge_keys() == 0
    script.finisher = working
    assert post().json() == post().json()
    assert (upkeep.purge_keys(), writes()) == (0, 1)


def test_view_that_names_a_finisher_and_then_refuses_starts_nothing(script):
    script.view = lambda request: (
        finish_later(request, "test.finish", {}) and problem(409, "sold_out", "No.")
    )
    assert refusal(post()) == refusal(post()) == (409, "sold_out")
    assert script.finisher_runs == []


def test_misspelt_finisher_fails_before_anything_commits(script):
    script.view = lambda request: finish_later(request, "test.finsh", {"id": write()})
    assert (post().status_code, writes()) == (500, 0)


def test_two_finishers_cannot_share_a_name():
    with pytest.raises(ImproperlyConfigured, match="Two finishers"):
        finisher("test.finish")(not_yet)
