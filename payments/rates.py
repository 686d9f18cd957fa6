"""Limits by the minute, counted in Redis. Without Redis nobody is limited."""

import logging
import threading
import time
from collections import Counter

from redis import RedisError

from payments.broker import redis_client

logger = logging.getLogger(__name__)

WINDOW_SECONDS = 60
# A process draws a thousandth of a large limit at a time, so that few requests wait for Redis.
DRAWS_PER_LIMIT = 1000

_lock = threading.Lock()
_window = 0
_drawn: Counter[str] = Counter()


def within_limit(name: str, per_minute: int) -> bool:
    """Count one request. A payment matters more than a limit, so a failure allows it."""
    global _window
    window = int(time.time() // WINDOW_SECONDS)
    counter = f"payonce:rate:{name}:{window}"
    with _lock:
        if window != _window:
            _window = window
            _drawn.clear()
        if _drawn[counter]:
            _drawn[counter] -= 1
            return True
    granted = _draw(counter, per_minute)
    if granted > 1:
        with _lock:
            _drawn[counter] += granted - 1
    return granted > 0


def seconds_left() -> float:
    return WINDOW_SECONDS - time.time() % WINDOW_SECONDS


def _draw(counter: str, limit: int) -> int:
    wanted = max(1, limit // DRAWS_PER_LIMIT)
    try:
        with redis_client().pipeline() as commands:
            commands.incrby(counter, wanted)
            commands.expire(counter, 2 * WINDOW_SECONDS)
            total, _ = commands.execute()
    except RedisError as error:
        logger.warning("Requests are not being rate-limited: %s", error)
        return wanted
    return min(wanted, limit - (int(total) - wanted))
