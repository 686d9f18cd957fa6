import uuid
from types import SimpleNamespace

import pytest

from payments import rates
from payments.broker import redis_client


@pytest.fixture
def clock(redis_url, monkeypatch):
    clock = SimpleNamespace(now=600.0)
    monkeypatch.setattr(rates, "time", SimpleNamespace(time=lambda: clock.now))
    return clock


@pytest.mark.parametrize("limit", [1, 12, 2500, 7001])
def test_exactly_the_limit_is_allowed_each_minute(clock, limit):
    name = uuid.uuid4().hex
    answers = [rates.within_limit(name, limit) for _ in range(limit + 10)]
    assert answers == [True] * limit + [False] * 10
    clock.now += 60
    assert rates.within_limit(name, limit)


def test_requests_to_other_processes_count(clock):
    name = uuid.uuid4().hex
    redis_client().set(f"payonce:rate:{name}:10", 59_990)
    assert sum(rates.within_limit(name, 60_000) for _ in range(100)) == 10
    assert 0 < redis_client().ttl(f"payonce:rate:{name}:10") <= 120
