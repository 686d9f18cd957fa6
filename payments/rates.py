"""Limits by the minute, counted in Redis. Without Redis nobody is limited."""

import logging
import time

from redis import RedisError

from payments.broker import redis_client

logger = logging.getLogger(__name__)

WINDOW_SECONDS = 60


def within_limit(name: str, per_minute: int) -> bool:
    """Count one request. A payment matters more than a limit, so a failure allows it."""
    counter = f"payonce:rate:{name}:{int(time.time() // WINDOW_SECONDS)}"
    try:
        with redis_client().pipeline(transaction=False) as commands:
            commands.incr(counter)
            commands.expire(counter, 2 * WINDOW_SECONDS)
            total, _ = commands.execute()
    except RedisError as error:
        logger.warning("Requests are not being rate-limited: %s", error)
        return True
    return int(total) <= per_minute


def seconds_left() -> float:
    return WINDOW_SECONDS - time.time() % WINDOW_SECONDS
