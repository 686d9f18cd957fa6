"""Limits on guessing passwords and codes. They are kept in PostgreSQL, so they hold without Redis.

A guess counts as wrong from before it is checked, so guesses made together get no further than
guesses made in turn. Nothing here asks whether a name is an account's, so no answer can tell.
Addresses play no part: behind a proxy, everyone has the same one.
"""

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Count, Max, OuterRef, QuerySet, Subquery
from django.db.models.functions import Now

from backoffice.models import Guess
from payments.services.base import clock
from payments.services.base.locks import lock_name

logger = logging.getLogger(__name__)

# Every browser that an account does not know has this id, so strangers share one count for it.
UNKNOWN = ""
TRIES = 5
LOCK_OUT = timedelta(minutes=15)
# A password takes about 300 ms of processor to check. Under all names together, unknown browsers
# get a burst of wrong ones, and after that a tenth of one core.
BURST = 15
PACE = timedelta(seconds=3)
# They also get only this many of a process's threads, and never wait for one.
_threads = threading.BoundedSemaphore(5)


@dataclass
class TooManyGuesses(Exception):
    # Whose guesses: this "browser"'s, all unknown browsers' at this "name", or "everyone"'s.
    scope: str
    wait: timedelta


def check_password(name: str, browser: str, is_right: Callable[[], bool]) -> bool:
    """Ask `is_right`, if the limits allow. Call it outside any transaction."""
    if browser != UNKNOWN:
        return _check(name, browser, is_right, is_paced=False)
    if not _threads.acquire(blocking=False):
        raise TooManyGuesses("everyone", PACE)
    try:
        return _check(name, browser, is_right, is_paced=True)
    finally:
        _threads.release()


def check_code(name: str, browser: str, is_right: Callable[[], bool]) -> bool:
    """A code is cheap to check and follows a right password, so a flood need not delay it."""
    return _check(name, browser, is_right, is_paced=False)


def forget(name: str, browser: str) -> None:
    """After a whole sign-in. Other counts stay, or each sign-in would buy a stranger more tries."""
    with transaction.atomic():
        _lock(browser)
        _counted().filter(name=name, browser=browser).delete()


@transaction.atomic
def lift_lock_out(user: User) -> None:
    _lock(UNKNOWN)
    _counted().filter(name=user.get_username()).delete()
    # They are told that they can sign in at once, so a flood that has ended must not delay them.
    _counted().filter(paced_until__gt=Now()).update(paced_until=None)


def with_lock_outs(users: QuerySet[User]) -> QuerySet[User]:
    """Adds `locked_until`, which is None for an account that is locked in no browser."""
    counts = _counted().filter(name=OuterRef("username")).values("browser")
    locking = counts.annotate(tries=Count("*"), end=Max("expires_at")).filter(tries__gte=TRIES)
    return users.annotate(locked_until=Subquery(locking.order_by("-end").values("end")[:1]))


def purge_guesses() -> None:
    Guess.objects.filter(expires_at__lte=Now()).delete()


def _check(name: str, browser: str, is_right: Callable[[], bool], *, is_paced: bool) -> bool:
    name = name[: Guess.LONGEST_NAME]
    guess = _count(name, browser, is_paced=is_paced)
    if is_right():
        guess.delete()
        return True
    logger.warning("A wrong password or code was given to the back-office.")
    # Here as well as at night, so that the table stays small however long a flood lasts.
    purge_guesses()
    _refuse_if_locked(name, browser, clock.now())
    return False


@transaction.atomic
def _count(name: str, browser: str, *, is_paced: bool) -> Guess:
    _lock(browser)
    now = clock.now()
    _refuse_if_locked(name, browser, now)
    paced_until = _take_turn(now) if is_paced else None
    # A count lapses as a whole, so a lock-out lasts its full time from the last guess.
    _counted().filter(name=name, browser=browser).update(expires_at=now + LOCK_OUT)
    return Guess.objects.create(
        name=name, browser=browser, expires_at=now + LOCK_OUT, paced_until=paced_until
    )


def _refuse_if_locked(name: str, browser: str, now: datetime) -> None:
    ends = _counted().filter(name=name, browser=browser).values_list("expires_at", flat=True)
    if len(ends) >= TRIES:
        raise TooManyGuesses("name" if browser == UNKNOWN else "browser", max(ends) - now)


def _take_turn(now: datetime) -> datetime:
    """A leaky bucket: each guess books the next free `PACE`, at most `BURST` of them ahead."""
    booked_until: datetime | None = Guess.objects.aggregate(last=Max("paced_until"))["last"]
    until = max(booked_until or now, now) + PACE
    if until > now + BURST * PACE:
        raise TooManyGuesses("everyone", until - now - BURST * PACE)
    return until


def _counted() -> QuerySet[Guess]:
    return Guess.objects.filter(expires_at__gt=Now())


def _lock(browser: str) -> None:
    """A known browser has a lock of its own, so it never queues behind a flood."""
    lock_name(f"staff:guesses:{browser}")
