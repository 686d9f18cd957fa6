"""Redis, for what may be lost: counters and marks. Nothing waits long for it."""

import re
from functools import cache

from django.conf import settings
from redis import ConnectionPool, Redis
from redis.backoff import NoBackoff
from redis.retry import Retry


def redis_client() -> Redis:
    return _client(settings.REDIS_URL)


@cache
def _client(url: str) -> Redis:
    # REDIS_URL is in Celery's spelling, which differs from redis-py's in these three.
    url = re.sub(r"^redis\+socket:", "unix:", url)
    url = re.sub(r"(?<=[?&])virtual_host=", "db=", url)
    url = re.sub(r"(?<=[?&]ssl_cert_reqs=)CERT_(\w+)", lambda match: match[1].lower(), url)
    pool = ConnectionPool.from_url(
        url,
        socket_timeout=0.25,
        socket_connect_timeout=0.25,
        retry=Retry(NoBackoff(), 0),
    )
    # Two first requests at once each make a client, and the cache drops one. A client from
    # `Redis.from_url` would then close its connections under that request's pipeline.
    return Redis(connection_pool=pool)
