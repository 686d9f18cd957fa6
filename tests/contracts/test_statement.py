"""Searches of Wave's statement, counted in the pages that the fake was asked for."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from payments.providers.bulkhead import Slots
from payments.providers.interface import LookUpNotAllowed, Unavailable
from payments.providers.threads import Threads
from payments.providers.wave import statement
from tests.contracts.choosing import only

pytestmark = only("wave")


@pytest.fixture
def sessions(counter):
    """Nine payments, on five pages."""
    counter.sandbox.configure(page_size=2)
    return [counter.sandbox.stray_payment("wave", 1000, "XOF")["link"] for _ in range(9)]


def search(counter, session, most_rows=None):
    now = datetime.now(UTC)
    since = datetime.fromtimestamp(counter.sandbox.movements()[0]["created"], UTC)
    return counter.adapter.search_refunds(session, "", since, now + timedelta(seconds=1), most_rows)


def reads(counter):
    """How often each page was asked for, in the order of the pages."""
    calls = counter.sandbox.calls("wave", contains="/transactions")
    return list(Counter(call["query"].get("after") for call in calls).values())


def test_later_searches_read_only_the_page_that_grows(counter, sessions):
    assert [search(counter, session) for session in sessions[:3]] == [[]] * 3
    assert reads(counter) == [1, 1, 1, 1, 3]


def test_a_refund_is_found_both_ahead_of_the_last_search_and_behind_it(counter, sessions):
    assert search(counter, sessions[0]) == []
    for session in sessions[:4]:
        counter.sandbox.dashboard_refund(session)
    for session in sessions[3::-1]:
        assert [refund.payment_id for refund in search(counter, session, 6)] == [session]
    assert reads(counter)[:4] == [1] * 4


def test_a_search_that_stopped_short_is_carried_on(counter, sessions):
    with pytest.raises(LookUpNotAllowed):
        search(counter, sessions[0], 3)
    counter.sandbox.fault("rate_limit", operation="list", seconds=3)
    with pytest.raises(Unavailable):
        search(counter, sessions[0])
    counter.adapter._http._quiet_until.clear()
    assert search(counter, sessions[0]) == []
    assert reads(counter) == [1, 1, 2, 1, 1]


def test_searches_at_once_share_their_pages(counter, sessions):
    counter.sandbox.fault("hold", operation="list")
    with ThreadPoolExecutor() as threads:
        searches = [threads.submit(search, counter, sessions[0]) for _ in range(3)]
        counter.sandbox.wait_held()
        counter.sandbox.release()
    assert [each.result() for each in searches] == [[]] * 3
    assert reads(counter) == [1, 1, 1, 1, 3]


def test_searches_behind_a_slow_one_give_way_to_other_work(counter, sessions, monkeypatch):
    monkeypatch.setattr("payments.providers.threads.SLOW_SECONDS", 0)
    counter.sandbox.fault("hold", operation="list")
    with Threads(4, Slots()) as threads:
        slow = threads.submit_caller(lambda: search(counter, sessions[0]))
        counter.sandbox.wait_held()
        behind = [threads.submit_caller(lambda: search(counter, sessions[1])) for _ in range(2)]
        try:
            assert not threads.submit_caller(slow.done).result(60)
        finally:
            counter.sandbox.release()
    assert slow.result() == []
    assert Unavailable in {type(each.exception()) for each in behind}


@pytest.mark.parametrize(("settled_after", "is_found"), [(7200, True), (-60, False)])
def test_only_recent_pages_are_read_again_for_a_row_that_was_listed_late(
    counter, sessions, monkeypatch, settled_after, is_found
):
    monkeypatch.setattr(statement, "RECENT_PAGES_TRUSTED_SECONDS", -3600)
    monkeypatch.setattr(statement, "SETTLED_AFTER_SECONDS", settled_after)
    counter.sandbox.configure(list_lag_seconds=600)
    counter.sandbox.dashboard_refund(sessions[0])
    counter.sandbox.configure(list_lag_seconds=0)
    for _ in range(4):
        counter.sandbox.stray_payment("wave", 1000, "XOF")
    assert search(counter, sessions[0]) == []
    counter.sandbox.advance(601)
    assert bool(search(counter, sessions[0])) == is_found


def test_refunds_that_there_is_no_room_to_keep_are_read_again(counter, sessions, monkeypatch):
    monkeypatch.setattr(statement, "REFUNDS_KEPT_A_DAY", 2)
    for session in sessions[:8]:
        counter.sandbox.dashboard_refund(session)
    assert search(counter, sessions[8]) == []
    assert all(search(counter, session) for session in sessions[:8])
    assert sum(len(day.refunds) for day in counter.adapter._statement._days.values()) <= 2


def test_a_cursor_that_wave_refuses_is_given_up(counter, sessions):
    search(counter, sessions[0])
    counter.sandbox.fault("refuse", operation="list", contains="after=", times=3)
    with pytest.raises(Unavailable):
        search(counter, sessions[0])
    assert search(counter, sessions[0]) == []
    assert reads(counter)[0] == 2
