import threading
from contextlib import contextmanager

import pytest

from config.management.commands.worker import SharedPool
from config.serving.routes import may_call_provider
from payments.providers import bulkhead, paging, threads
from payments.providers.bulkhead import PROCESS_SLOTS, Bulkhead, Slots
from payments.providers.interface import Unavailable
from payments.providers.threads import Threads, threads_are_short
from tests.support.waiting import wait_until


@contextmanager
def hanging():
    release = threading.Event()
    try:
        yield release.wait
    finally:
        release.set()


@pytest.mark.parametrize(("count", "calls"), [(1, 2), (2, 2), (4, 2), (8, 6), (16, 12), (64, 48)])
def test_callers_never_take_every_thread_and_none_is_refused(count, calls):
    slots = Slots()
    with Threads(count, slots) as pool:
        with hanging() as hang:
            callers = [pool.submit_caller(hang) for _ in range(100)]
            assert pool.submit(lambda: "prompt").result(60) == "prompt"
        assert all(caller.result(60) for caller in callers)
    assert slots.count == calls


def test_a_caller_that_fails_or_is_cancelled_gives_its_place_back():
    with Threads(4, Slots()) as pool:
        with hanging() as hang:
            for _ in range(3):
                pool.submit_caller(hang)
            assert all(pool.submit_caller(pytest.fail).cancel() for _ in range(4))
        for failure in [pool.submit_caller(lambda: 1 / 0) for _ in range(4)]:
            assert isinstance(failure.exception(60), ZeroDivisionError)
        together = threading.Barrier(3, timeout=60)
        meeting = [pool.submit_caller(together.wait) for _ in range(3)]
        assert {each.result() for each in meeting} == {0, 1, 2}


def test_stopping_finishes_the_callers_that_began_and_starts_no_other():
    pool = Threads(4, Slots())
    with hanging() as hang:
        callers = [pool.submit_caller(hang) for _ in range(5)]
        wait_until(lambda: all(each.running() for each in callers[:3]), interval=0.001)
        pool.shutdown(wait=False, cancel_futures=True)
    assert [each.cancelled() for each in callers] == [False, False, False, True, True]
    assert all(each.result(60) for each in callers[:3])


@pytest.mark.parametrize("slow", [bulkhead, threads], ids=["a call is slow", "the line is slow"])
def test_threads_are_short_only_with_a_line_and_a_delay(monkeypatch, slow):
    for module in (bulkhead, threads):
        monkeypatch.setattr(module, "SLOW_SECONDS", 600)
    slots = Slots()
    with Threads(4, slots) as pool, hanging() as hang, Bulkhead(4, shared=slots):
        for _ in range(3):
            pool.submit_caller(hang)
        monkeypatch.setattr(slow, "SLOW_SECONDS", 0)
        assert not pool.submit(threads_are_short).result(60)
        pool.submit_caller(hang)
        assert pool.submit(threads_are_short).result(60)
        monkeypatch.setattr(slow, "SLOW_SECONDS", 600)
        assert not pool.submit(threads_are_short).result(60)


@pytest.mark.parametrize(("patience", "waits"), [(paging.SEARCH, False), (paging.WHOLE_LIST, True)])
def test_only_a_whole_list_pauses_on_a_thread_that_is_needed(monkeypatch, patience, waits):
    monkeypatch.setattr(paging, "threads_are_short", lambda: True)
    reads = []

    def read():
        reads.append(1)
        raise Unavailable("The provider is slow", 0.001)

    with pytest.raises(Unavailable):
        paging.retried(read, patience)
    assert (len(reads) > 1) == waits


@pytest.mark.parametrize("name", ["payments.sweep", "webhooks.deliver"])
def test_a_workers_sweeps_and_deliveries_pass_the_tasks_that_hang(monkeypatch, name):
    monkeypatch.setattr(PROCESS_SLOTS, "count", PROCESS_SLOTS.count)
    pool, ran = SharedPool(1), []
    with pool.executor, hanging() as hang:
        for _ in range(20):
            pool.on_apply(lambda name: hang(), ["payments.send"], {}, lambda _: None)
        pool.on_apply(str, [name], {}, ran.append).get(60)
    assert ran == [name]


@pytest.mark.parametrize(
    ("line", "calls"),
    [
        *(("GET /healthz", False), ("GET /api/orders/ord_1", False), ("POST /api/orders", False)),
        *(("POST /webhooks/wave_ci/", False), ("GET /pay/ord_1/2", False)),
        *(("POST /api/checkout", True), ("POST /api/orders/ord_1/cancel", True)),
        *(("GET /pay/ord_1/2/status", True), ("GET /pay/ord_1/2/return", True)),
        *(("GET /admin/", True), ("POST /admin/payments/order/ord_1/check/", True)),
    ],
)
def test_a_request_may_call_a_provider_unless_it_is_known_not_to(line, calls):
    assert may_call_provider(*line.split()) == calls
