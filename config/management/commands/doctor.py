import time
from collections.abc import Callable
from functools import partial
from typing import Any

from django.conf import settings
from django.core import checks
from django.core.management.base import BaseCommand, CommandError
from django.db import Error as DatabaseError
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from kombu.exceptions import OperationalError
from redis import RedisError

from config import remedies
from config.celery import app
from config.monitoring.heartbeats import silence_seconds, stopped_parts
from config.monitoring.refusals import HOURS, recent_refusals
from payments.broker import redis_client
from payments.checks import keys_match_the_database
from payments.models import Operation
from payments.providers.interface import Provider, Unavailable
from payments.providers.registry import ADAPTERS, account_names, enabled_providers, variable_of
from payments.services.actions.recovery import unchecked
from payments.services.base.account_keys import confirm_key
from payments.services.intents import operations
from payments.services.sync import watch_for_restore

# Far inside the five minutes after which a signed webhook is refused as stale.
CLOCK_TOLERANCE_SECONDS = 5
WORKER_REPLY_SECONDS = 3


class Problem(Exception):
    """What is wrong, and what to do about it."""


class Command(BaseCommand):
    help = (
        "Check the settings, database, recovery, clock, broker, workers, beat, "
        "providers' keys and webhooks."
    )
    requires_system_checks = []  # reported below, with the rest

    def handle(self, *args: Any, **options: Any) -> None:
        self.failed: list[str] = []
        self._examine("settings", _settings)
        migrated = False
        if self._examine("database", _database):
            if migrated := self._examine("migrations", _migrations):
                self._examine("mode", _mode)
                self._examine("recovery", _recovery)
            self._examine("clock", _clock)
        if self._examine("broker", _broker):
            self._examine("workers", _workers)
            # After the wait for the workers, so that a beat just started has had time to report.
            if migrated:
                self._examine("beat", _beat)
        if self._examine("providers", _providers):
            for name, provider in enabled_providers().items():
                self._examine(name, partial(_credentials, provider, migrated))
        if migrated:
            self._examine("accounts", _accounts)
            self._examine("webhooks", _webhooks)
        if self.failed:
            raise CommandError(f"To mend: {', '.join(self.failed)}.")

    def _examine(self, subject: str, check: Callable[[], str]) -> bool:
        try:
            self.stdout.write(f"ok    {subject:<12} {check()}")
        except Exception as error:
            self.stdout.write(f"FAIL  {subject:<12} {' '.join(_advice(error).split())}")
            self.failed.append(subject)
        return subject not in self.failed


def _advice(error: Exception) -> str:
    """Either server may refuse in the middle of any check, and the other checks must still run."""
    match error:
        case Problem():
            return str(error)
        case RedisError() | OperationalError():
            return remedies.for_redis(error)
        case DatabaseError():
            return remedies.for_postgresql(error)
    return f"The check itself failed: {type(error).__name__}: {error}"


def _settings() -> str:
    found = checks.run_checks()
    if errors := [error for error in found if error.is_serious() and not error.is_silenced()]:
        raise Problem(" ".join(f"{error.msg} {error.hint or ''} ({error.id})" for error in errors))
    return "a sandbox's" if settings.PAYONCE_SANDBOX else "safe for production"


def _database() -> str:
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT current_setting('server_version'),"
            " current_setting('transaction_read_only')::boolean"
        )
        version, read_only = cursor.fetchone()
    if read_only:
        raise Problem(remedies.READ_ONLY)
    return f"PostgreSQL {version}"


def _migrations() -> str:
    executor = MigrationExecutor(connection)
    if plan := executor.migration_plan(executor.loader.graph.leaf_nodes()):
        raise Problem(f"{len(plan)} are not applied. Run `payonce migrate`.")
    return "all applied"


def _mode() -> str:
    if errors := keys_match_the_database(databases=["default"]):
        raise Problem(f"{errors[0].msg} {errors[0].hint}")
    return "test and live payments are apart"


def _recovery() -> str:
    recovery = watch_for_restore()
    if recovery is None:
        return "no sign that the database has gone back"
    if recovery.is_restore and not recovery.accepted_at:
        raise Problem(
            "The database has been restored, so refunds, payouts and expiry are held. "
            "`payonce recovery` shows what was found, and `payonce resume` ends it."
        )
    if failing := [each.provider for each in unchecked(recovery) if each.tries]:
        raise Problem(
            f"The lists of {', '.join(failing)} cannot be read, so their refunds and all payouts "
            "are held. `payonce recovery` says why."
        )
    return "reading the providers' lists; refunds and payouts wait for that"


def _clock() -> str:
    with connection.cursor() as cursor:
        before = time.time()
        cursor.execute("SELECT extract(epoch FROM clock_timestamp())::float8")
        (theirs,) = cursor.fetchone()
    # A slow reply is not a wrong clock.
    apart = max(before - theirs, theirs - time.time(), 0)
    if apart > CLOCK_TOLERANCE_SECONDS:
        raise Problem(f"This machine and the database are {apart:.0f} s apart. Run NTP on both.")
    return "agrees with the database's"


def _broker() -> str:
    # A Redis that is full, or a replica, still answers a ping.
    redis_client().set("payonce:doctor", 1, ex=1)
    with app.connection_for_write(transport_options={"socket_timeout": 5}) as broker:
        broker.ensure_connection(max_retries=0)
    return "Redis answers, and takes writes"


def _workers() -> str:
    workers = app.control.inspect(timeout=WORKER_REPLY_SECONDS).active_queues()
    if not workers:
        raise Problem("None answered. Start `payonce worker`, with the same REDIS_URL.")
    served = {queue["name"] for queues in workers.values() for queue in queues}
    if idle := sorted({queue.name for queue in app.conf.task_queues} - served):
        raise Problem(f"None takes work from {', '.join(idle)}. Start `payonce worker`.")
    return f"{len(workers)} answered"


def _beat() -> str:
    lately = f"in the last {silence_seconds():g} s"
    if "beat" in stopped_parts():
        raise Problem(f"Not seen {lately}, so nothing is retried or polled. Start `payonce beat`.")
    return f"seen {lately}"


def _providers() -> str:
    if names := list(enabled_providers()):
        return ", ".join(names)
    raise Problem("None is on, so nobody can pay. Set a key, such as STRIPE_SECRET_KEY.")


def _credentials(provider: Provider, migrated: bool) -> str:
    try:
        provider.check_credentials()
    except Unavailable as error:
        variables = f"{provider.name.upper()}_*"
        raise Problem(f"Check the key and the URL in the {variables} settings: {error}") from None
    try:
        if migrated:
            confirm_key(provider)
    except Unavailable as error:
        raise Problem(str(error)) from None
    return f"accepts our {'live' if provider.live else 'test'} key"


def _accounts() -> str:
    """An added account without its key, and work at an account that is off, would go unseen."""
    on = enabled_providers()
    if keyless := [name for name in account_names() if name not in (*ADAPTERS, *on)]:
        variables = ", ".join(variable_of(name, "secret_key") for name in keyless)
        raise Problem(f"PAYONCE_ACCOUNTS names an account that has no key. Set {variables}.")
    waiting = operations.outgoing(Operation.objects.filter(due_at__isnull=False))
    if off := sorted(set(waiting.exclude(provider__in=on).values_list("provider", flat=True))):
        raise Problem(f"Refunds or payouts wait for {', '.join(off)}, which is off. Set its key.")
    return "no refund or payout waits for one that is off"


def _webhooks() -> str:
    refusals = recent_refusals()
    counts = ", ".join(f"{each.count} for {each.account}" for each in refusals) or "none"
    if variables := ", ".join(each.variable for each in refusals if not each.is_mended):
        raise Problem(
            f"Refused in the last {HOURS} hours: {counts}. None has been accepted since. Compare "
            f"{variables} with the provider's dashboard, then send a webhook again from there."
        )
    since = ", and others accepted since" if refusals else ""
    return f"refused in the last {HOURS} hours: {counts}{since}"
