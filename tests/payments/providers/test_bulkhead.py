import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from payments.providers.bulkhead import Bulkhead, BulkheadFull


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
