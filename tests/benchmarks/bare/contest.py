"""Times the bare view behind each middleware, through Django's WSGI handler in this process."""

import asyncio
import os
import random
import statistics
import sys
import tempfile
from collections import defaultdict
from contextlib import contextmanager
from typing import NamedTuple

import django
from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler
from django.core.management import call_command
from django.db import connection
from django.test import override_settings
from django.urls import path

from tests.benchmarks import report
from tests.benchmarks.traffic import new_order, post

BARE, OURS, OPTED_IN = "bare", "PayOnce", "PayOnce, with a Policy"
DATABASE, REDIS = "drf-idempotency, database", "drf-idempotency, Redis"
REQUESTS_A_TURN = 50


class Contestant(NamedTuple):
    path: str
    middleware: tuple = ()
    settings: dict = {}


def contestants():
    """Each set up as its own README says."""
    from drf_idempotencykey.mixins import DrfIdempotencyKeyMixin
    from idemkit import HttpConfig, PostgresBackend, RedisBackend
    from idemkit.backends.postgres import init_pg
    from idemkit.contrib.drf import idempotent_view

    from idempotency.policy import Policy
    from tests.benchmarks.bare.urls import SaleView, urlpatterns

    def mixed_in(name, mixin):
        urlpatterns.append(path(name, type(name, (mixin, SaleView), {}).as_view()))
        return Contestant(f"/{name}")

    def idemkit(backend):
        config = HttpConfig(scope=lambda request: str(request.user.pk))
        return idempotent_view(backend=backend, config=config)

    def drf_idempotency(backend, **options):
        chosen = {"BACKEND": f"drf_idempotency.backends.{backend}", "BACKEND_OPTIONS": options}
        middleware = "drf_idempotency.middleware.IdempotencyMiddleware"
        return Contestant("/api/orders", (middleware,), {"IDEMPOTENCY": chosen})

    database_url, redis_url = os.environ["DATABASE_URL"], os.environ["REDIS_URL"]
    asyncio.run(init_pg(database_url))
    urlpatterns.append(path("opted-in", Policy()(SaleView.as_view())))
    ours = ("idempotency.middleware.IdempotencyMiddleware",)
    return {
        BARE: Contestant("/api/orders"),
        OURS: Contestant("/api/orders", ours),
        OPTED_IN: Contestant("/opted-in", ours),
        DATABASE: drf_idempotency("database.DatabaseBackend"),
        REDIS: drf_idempotency("redis.RedisBackend", url=redis_url),
        "idemkit, PostgreSQL": mixed_in("a", idemkit(PostgresBackend.from_url(database_url))),
        "idemkit, Redis": mixed_in("b", idemkit(RedisBackend.from_url(redis_url))),
        "drf-idempotencykey": mixed_in("c", DrfIdempotencyKeyMixin),
    }


def commits_of_one(contestant):
    """On the wire: the replies after which PostgreSQL says that no transaction is open."""
    with serving(contestant) as handler, tempfile.TemporaryFile("w+") as wire:
        connection.connection.pgconn.trace(wire.fileno())
        post(handler, contestant.path, new_order(""))
        connection.connection.pgconn.untrace()
        wire.seek(0)
        return wire.read().count("ReadyForQuery\t I")


@contextmanager
def serving(contestant):
    middleware = [*settings.MIDDLEWARE, *contestant.middleware]
    with override_settings(MIDDLEWARE=middleware, **contestant.settings):
        handler = WSGIHandler()
        post(handler, contestant.path, new_order(""))
        yield handler


def take_turn(name, contestant):
    """The seconds of each first request, and of each replay."""
    requests = [new_order("") for _ in range(REQUESTS_A_TURN)]
    with serving(contestant) as handler:
        firsts = [post(handler, contestant.path, request) for request in requests]
        replays = [post(handler, contestant.path, request) for request in requests]
    for (_, first), (_, replay) in zip(firsts, replays, strict=True):
        # An answer holds its row's number, so a view that ran again would give another.
        assert (first == replay) == (name != BARE), f"{name} answered {first}, then {replay}"
    return [seconds for seconds, _ in firsts], [seconds for seconds, _ in replays]


def main(rounds):
    settings.INSTALLED_APPS += ["idempotency", "drf_idempotency", "drf_idempotencykey"]
    django.setup()
    call_command("migrate", run_syncdb=True, verbosity=0)
    from tests.benchmarks.bare.urls import CALLER

    CALLER.save()
    field = contestants()
    firsts, replays = defaultdict(list), defaultdict(list)
    for number in range(rounds + 1):
        for name in random.Random(number).sample(list(field), len(field)):
            first, replay = take_turn(name, field[name])
            if number:  # The first round only warms up.
                firsts[name] += first
                replays[name] += replay
    assert commits_of_one(field[BARE]) == 1
    show(firsts, replays, commits_of_one(field[OURS]) - 1)


def show(firsts, replays, extra):
    bare = statistics.median(firsts.pop(BARE))
    added = {name: statistics.median(times) - bare for name, times in firsts.items()}
    replay = {name: statistics.median(times) for name, times in replays.items()}
    report.figure("The bare view", report.ms(bare))
    for name in sorted(added, key=added.get):
        figures = f"adds {report.ms(added[name])}, replay {report.ms(replay[name])}"
        report.figure(name, figures)
    report.at_most(f"Added, against {DATABASE}", added[OURS] / added[DATABASE], 0.4)
    report.figure("The same, with a Policy", f"{added[OPTED_IN] / added[DATABASE]:.2f}x")
    report.at_most(f"Added, against {REDIS}", added[OURS] / added[REDIS], 1)
    report.at_most(f"Replay, against {DATABASE}", replay[OURS] / replay[DATABASE], 1)
    report.figure("Commits beyond the view's own", f"{extra:g}", "none", extra == 0)
    slow = report.p95(firsts[OURS]) - bare
    report.figure("p95, less the bare view's median", report.ms(slow), "under 5 ms", slow < 0.005)


if __name__ == "__main__":
    main(int(sys.argv[1]))
