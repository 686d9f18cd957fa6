"""The home page: what needs a person, and how healthy request keys are."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from django.http import HttpRequest
from django.utils.formats import number_format
from django.utils.translation import gettext as _

from backoffice.base.display import address_of, list_address, moment
from backoffice.base.records import Table
from backoffice.base.secrecy import safe_text
from backoffice.base.timeline import source_name
from backoffice.navigation import record_admin
from backoffice.pages.recovery import verdict_on_recovery
from config.monitoring.figures import KeyFigures, key_figures
from config.monitoring.heartbeats import stopped_parts
from idempotency.models import RequestKey
from payments.models import Case, History, Operation
from payments.services.actions import pause
from payments.services.actions.recovery import open_recovery
from payments.services.base.installation import is_paused
from webhooks.models import InboundDelivery, OutboundDelivery

QUEUES = (
    (RequestKey, "stuck"),
    (Operation, "unknown"),
    (Case, "open"),
    (InboundDelivery, "parked"),
    (InboundDelivery, "stuck"),
    (OutboundDelivery, "failing"),
)
ROWS_PER_QUEUE = 5
# In a quieter hour, one retry or one new connection would put a figure over its limit.
ENOUGH_REQUESTS = 100


@dataclass(frozen=True)
class Bar:
    percent: int | None
    is_high: bool
    label: str


@dataclass(frozen=True)
class Chart:
    title: str
    normal: str
    latest: str
    is_high: bool
    limit_percent: int
    bars: list[Bar]


def dashboard(request: HttpRequest, context: dict[str, Any]) -> dict[str, Any]:
    if not record_admin(RequestKey).has_view_permission(request):
        return context | {"has_no_role": True}
    return context | {
        "alarms": _alarms(),
        "pause": _pause(),
        "recovery": _recovery(),
        "buttons": record_admin(Operation).list_buttons(request),
        "queues": [_queue(request, model, name) for model, name in QUEUES],
        "charts": _charts(key_figures()),
    }


def _queue(request: HttpRequest, model: Any, name: str) -> Table:
    pages = record_admin(model)
    title = pages.filters[name][0]
    if not pages.has_view_permission(request):
        return Table("", [], [])
    oldest, _column = pages.oldest_first(request, name)
    rows = list(oldest[: ROWS_PER_QUEUE + 1])
    more = f"{list_address(model)}?show={name}" if len(rows) > ROWS_PER_QUEUE else ""
    without = ["status", "standing"]
    return pages.table(request, rows[:ROWS_PER_QUEUE], title, without=without, more=more)


def _alarms() -> list[tuple[str, str]]:
    waiting = _("Nothing is lost, but webhooks, refunds and payouts wait.")
    match stopped_parts():
        case []:
            return []
        case ["worker"]:
            advice = _("Start “payonce worker”.")
            return [(_("The workers have stopped"), f"{waiting} {advice}")]
        case ["beat"]:
            cost = _("Nothing is retried, polled or reconciled. Start “payonce beat”.")
            return [(_("Beat has stopped"), cost)]
        case _:
            advice = _("Check Redis, then “payonce worker” and “payonce beat”.")
            return [(_("The workers and beat have stopped"), f"{waiting} {advice}")]


def _recovery() -> dict[str, object] | None:
    if (recovery := open_recovery()) is None:
        return None
    return {"verdict": verdict_on_recovery(recovery), "address": address_of(recovery)}


def _pause() -> dict[str, str] | None:
    if not is_paused():
        return None
    lines = History.objects.filter(subject_id=pause.SUBJECT_ID, what="staff.pause")
    line = max(lines, key=lambda line: line.pk, default=None)
    if line is None:
        return {"by": "–"}
    by = source_name(line.source)
    return {"by": by, "at": moment(line.created_at), "why": safe_text(line.detail)}


def _charts(hours: Sequence[KeyFigures]) -> list[Chart]:
    def percent(rate: float) -> str:
        return _("%(number)s%%") % {"number": number_format(round(rate * 100, 2), 2)}

    def milliseconds(time: float) -> str:
        return f"{number_format(round(time, 1), 1)} ms"

    return [
        _chart(
            _("Replayed requests"),
            _("1 to 5 in 100 is normal"),
            hours,
            "replay_rate",
            0.05,
            percent,
        ),
        _chart(
            _("Keys reused (422)"),
            _("Under 1 in 1,000 is normal"),
            hours,
            "reuse_rate",
            0.001,
            percent,
        ),
        _chart(_("Time added, p95"), _("Under 5 ms is normal"), hours, "p95_ms", 5, milliseconds),
    ]


def _chart(
    title: str,
    normal: str,
    hours: Sequence[KeyFigures],
    figure: str,
    limit: float,
    write: Callable[[float], str],
) -> Chart:
    values: list[float | None] = [getattr(hour, figure) for hour in hours]
    top = max([limit * 1.25, *filter(None, values)])
    bars = [
        Bar(None, False, f"{hour.hour:%H:%M} UTC")
        if value is None
        else Bar(
            round(100 * value / top),
            value > limit and hour.requests >= ENOUGH_REQUESTS,
            f"{hour.hour:%H:%M} UTC: {write(value)}",
        )
        for hour, value in zip(hours, values, strict=True)
    ]
    latest = "–" if values[-1] is None else write(values[-1])
    return Chart(title, normal, latest, bars[-1].is_high, round(100 * limit / top), bars)
