import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import pytest

from payments.providers.bulkhead import Bulkhead, BulkheadFull, Slots
from tests.support.waiting import wait_until


def test_a_burst_on_a_quick_dependency_queues_and_never_passes_the_limit():
    bulkhead, inside, lock = Bulkhead(4, slow_seconds=600), set(), threading.Lock()

    def call(number):
        with bulkhead:
            with lock:
                inside.add(number)
                crowd = len(inside)
            time.sleep(0.001)
            with lock:
                inside.remove(number)
        return crowd

    with ThreadPoolExecutor(16) as threads:
        assert max(threads.map(call, range(400))) <= 4


def test_callers_are_turned_away_while_the_holders_are_slow_and_admitted_after():
    bulkhead = Bulkhead(2, slow_seconds=0.05)
    with bulkhead, bulkhead, pytest.raises(BulkheadFull), bulkhead:
        pass
    with bulkhead, bulkhead:
        pass


def test_one_slow_holder_of_four_turns_nobody_away():
    bulkhead = Bulkhead(4, slow_seconds=1)
    with bulkhead:
        time.sleep(1)
        fresh_from = time.monotonic()
        with bulkhead, bulkhead, bulkhead, pytest.raises(BulkheadFull), bulkhead:
            pass
    assert time.monotonic() - fresh_from >= 1


def test_a_failing_call_gives_its_slot_back():
    bulkhead = Bulkhead(1, slow_seconds=0)
    for _ in range(2):
        with pytest.raises(KeyError), bulkhead:
            raise KeyError


def take_all(held, shared, provider):
    """Fill a new account of that provider with calls that hang. Returns how many it took."""
    bulkhead, before = Bulkhead(4, 0, provider=provider, shared=shared), len(shared.holders)
    with suppress(BulkheadFull):
        while True:
            held.enter_context(bulkhead)
    return len(shared.holders) - before


@pytest.mark.parametrize(
    ("slots", "providers", "taken"),
    [
        (12, "abcd", [4, 4, 3, 1]),
        (12, "abcdefg", [4, 4, 3, 1, 0, 0, 0]),
        (12, "aaaaab", [4, 3, 0, 0, 0, 3]),
        (2, "aab", [1, 0, 1]),
    ],
)
def test_accounts_that_hang_stay_within_the_total_and_leave_room(slots, providers, taken):
    shared = Slots(slots)
    with ExitStack() as held:
        assert [take_all(held, shared, provider) for provider in providers] == taken
    assert shared.holders == shared.queue == []


def test_a_quick_account_waits_for_the_last_slot_though_all_the_others_hang():
    shared = Slots(2)
    hanging, quick, other = (Bulkhead(4, 60, provider=name, shared=shared) for name in "abc")

    def call():
        with other:
            return "answered"

    with ThreadPoolExecutor(1) as thread, hanging:
        shared.holders[0] = shared.holders[0]._replace(since=time.monotonic() - 600)
        with quick:
            waiting = thread.submit(call)
            wait_until(lambda: shared.queue or waiting.done(), interval=0.001)
        assert waiting.result(60) == "answered"
