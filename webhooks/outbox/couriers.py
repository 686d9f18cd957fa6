"""The threads that wait for the shop's servers.

Each endpoint has its own few, apart from Celery's. So however many endpoints hang, they hold no
thread that another endpoint or a provider needs, and no database connection.
"""

import logging
import threading
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import ParamSpec, TypeVar

from django.db import close_old_connections, connections

from webhooks.outbox import deliveries
from webhooks.outbox.posting import post

logger = logging.getLogger(__name__)

P = ParamSpec("P")
T = TypeVar("T")

COURIERS_PER_ENDPOINT = 4


class Couriers:
    def __init__(self) -> None:
        # All couriers share this thread's one database connection.
        self._clerk = ThreadPoolExecutor(1, "clerk")
        self._out: defaultdict[str, list[threading.Thread]] = defaultdict(list)
        # Endpoints with new deliveries, which came while all their couriers were out.
        self._wanted: set[str] = set()
        self._lock = threading.Lock()
        self._stopping = False

    def dispatch(self, endpoint_id: str) -> None:
        """Start a courier on the endpoint's due deliveries, unless enough are at it. No waiting."""
        with self._lock:
            out = self._out[endpoint_id]
            out[:] = filter(threading.Thread.is_alive, out)
            if len(out) < COURIERS_PER_ENDPOINT and not self._stopping:
                courier = threading.Thread(target=self._deliver, args=[endpoint_id], daemon=True)
                courier.start()
                out.append(courier)
            else:
                self._wanted.add(endpoint_id)

    def stop(self) -> None:
        """Finish and record the deliveries in flight, and start no other."""
        with self._lock:
            self._stopping = True
        for out in list(self._out.values()):
            for courier in list(out):
                courier.join()
        self._clerk.submit(connections.close_all).result()
        self._clerk.shutdown()

    def _deliver(self, endpoint_id: str) -> None:
        try:
            while not self._stopping and (claim := self._ask(deliveries.claim_next, endpoint_id)):
                self._ask(deliveries.record, claim, post(claim.message))
                if not (claim.more_are_due or self._is_wanted_again(endpoint_id)):
                    return
        except Exception:
            # A claimed delivery falls due again when its lease ends.
            logger.exception("Could not deliver to %s", endpoint_id)

    def _is_wanted_again(self, endpoint_id: str) -> bool:
        """True for one courier, if `dispatch` has found them all out."""
        with self._lock:
            is_wanted = endpoint_id in self._wanted
            self._wanted.discard(endpoint_id)
        return is_wanted

    def _ask(self, work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        def on_a_sound_connection() -> T:
            close_old_connections()
            return work(*args, **kwargs)

        return self._clerk.submit(on_a_sound_connection).result()
