"""Chores that a process repeats on a thread of their own."""

import atexit
import logging
import threading
from collections.abc import Callable

from django.db import connection

logger = logging.getLogger(__name__)

# A frozen database must not keep a process from ending.
LAST_RUN_SECONDS = 2


def repeat(chore: Callable[[], None], seconds: float, *, also_at_exit: bool = False) -> None:
    ending = threading.Event()

    def run() -> None:
        working = True
        while True:
            last = ending.is_set()
            try:
                chore()
                working = True
            except Exception as error:
                # One line for an outage, however long it lasts.
                if working:
                    logger.warning("%s failed, and will be tried again: %s", thread.name, error)
                working = False
                connection.close()
            if last:
                return
            ending.wait(seconds)

    def end() -> None:
        ending.set()
        thread.join(LAST_RUN_SECONDS)

    thread = threading.Thread(target=run, name=chore.__name__, daemon=True)
    thread.start()
    if also_at_exit:
        atexit.register(end)
