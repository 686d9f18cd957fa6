"""How things stand now. Each query reads an index that holds only unfinished work."""

from collections.abc import Iterator

from django.db.models import Count
from prometheus_client.core import GaugeMetricFamily

from config.monitoring import heartbeats
from idempotency.upkeep import stuck_keys
from payments.models import Case, Operation
from payments.services.actions.recovery import open_recovery
from payments.services.base import clock
from payments.services.base.installation import is_paused
from payments.services.base.signs import is_recovering
from payments.services.intents import operations
from payments.services.sync import nightly_run_overdue
from webhooks.inbox.processing import parked_webhooks, waiting_webhooks
from webhooks.outbox.deliveries import failing_deliveries


def read_gauges() -> Iterator[GaugeMetricFamily]:
    unknown = operations.unknown(Operation.objects.all())
    for name, meaning, rows in [
        ("stuck_keys", "Request keys pending for too long (60 s by default).", stuck_keys()),
        ("unknown_operations", "Provider calls whose outcome is not known.", unknown),
        ("parked_webhooks", "Webhooks set aside for a person.", parked_webhooks()),
        ("failing_deliveries", "Events that a shop has not taken.", failing_deliveries()),
    ]:
        yield GaugeMetricFamily(f"payonce_{name}", meaning, rows.count())
    yield GaugeMetricFamily("payonce_paused", "1 while refunds and payouts are held.", is_paused())
    recovery = open_recovery()
    restored = bool(recovery and recovery.is_restore)
    yield GaugeMetricFamily(
        "payonce_recovering", "1 while a recovery holds money.", is_recovering()
    )
    yield GaugeMetricFamily(
        "payonce_restored", "1 from a restore until its recovery ends.", restored
    )

    oldest = waiting_webhooks().values_list("armed_at", flat=True).first()
    yield GaugeMetricFamily(
        "payonce_inbox_lag_seconds",
        "How long the oldest unprocessed webhook has waited.",
        (clock.now() - oldest).total_seconds() if oldest else 0,
    )

    yield GaugeMetricFamily(
        "payonce_reconciliation_overdue_seconds",
        "How long a night's reconciliation has been due without succeeding.",
        nightly_run_overdue().total_seconds(),
    )

    cases = dict(Case.objects.filter(closed_at=None).values_list("kind").annotate(n=Count("*")))
    by_kind = {kind: cases.get(kind, 0) for kind in Case.Kind.values}
    yield _labelled("payonce_open_cases", "Cases that wait for a person.", "kind", by_kind)

    stopped = heartbeats.stopped_parts()
    running = {part: int(part not in stopped) for part in heartbeats.PARTS}
    yield _labelled("payonce_running", "1 while a worker, or beat, does its job.", "part", running)


def _labelled(name: str, meaning: str, label: str, values: dict[str, int]) -> GaugeMetricFamily:
    family = GaugeMetricFamily(name, meaning, labels=[label])
    for text, value in values.items():
        family.add_metric([text], value)
    return family
