"""The home page: what needs a person, the takings, and how healthy request keys are."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from django.http import HttpRequest
from django.utils.formats import number_format
from django.utils.translation import gettext as _

from backoffice.base.display import address_of, hour, list_address, moment, number
from backoffice.base.secrecy import safe_text
from backoffice.base.tables import Table
from backoffice.base.timeline import source_name
from backoffice.navigation import record_admin
from backoffice.pages.recovery import verdict_on_recovery
from backoffice.pages.takings import takings_context
from config.monitoring.figures import KeyFigures, key_figures
from config.monitoring.heartbeats import stopped_parts
from config.monitoring.refusals import HOURS, Refusals, recent_refusals
from idempotency.models import RequestKey
from payments.models import (
    Case,
    DestinationChange,
    FinanceEntry,
    History,
    Operation,
    Order,
    Payment,
    Payout,
    Refund,
)
from payments.providers.registry import title_of
from payments.services.actions import pause
from payments.services.actions.recovery import open_recovery
from payments.services.base.installation import is_paused
from payments.services.sync import last_comparisons
from webhooks.models import InboundDelivery, OutboundDelivery

QUEUES = (
    (RequestKey, "stuck"),
    (Operation, "unknown"),
    (Case, "open"),
    (DestinationChange, "waiting"),
    (Payout, "approval"),
    (Refund, "approval"),
    (InboundDelivery, "parked"),
    (InboundDelivery, "stuck"),
    (OutboundDelivery, "failing"),
)
ROWS_PER_QUEUE = 5
# A longer queue reads “more than” this. Its own list counts it to the end.
MOST_COUNTED = 50_000
# In a quieter hour, one retry or one new connection would put a figure over its limit.
ENOUGH_REQUESTS = 100


@dataclass(frozen=True)
class Queue:
    count: str
    address: str
    oldest: Table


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
    def may_view(*models: Any) -> bool:
        return all(record_admin(model).has_view_permission(request) for model in models)

    if not may_view(RequestKey):
        return context | {"has_no_role": True}
    return context | {
        "alarms": [*_alarms(), *map(_refused_webhooks, recent_refusals())],
        "pause": _pause(),
        "needs_opening": may_view(FinanceEntry) and _needs_opening(),
        "recovery": _recovery(),
        "buttons": record_admin(Operation).list_buttons(request),
        "queues": [_queue(request, model, name) for model, name in QUEUES if may_view(model)],
        "takings": takings_context() if may_view(Order, Payment, Refund) else None,
        "charts": _charts(key_figures()),
    }


def _needs_opening() -> bool:
    return any(row.needs_opening for row in last_comparisons())


def _queue(request: HttpRequest, model: Any, name: str) -> Queue:
    pages, address = record_admin(model), f"{list_address(model)}?show={name}"
    oldest, _column = pages.oldest_first(request, name)
    rows = list(oldest[: ROWS_PER_QUEUE + 1])
    has_more = len(rows) > ROWS_PER_QUEUE
    count = oldest.order_by().values("pk")[: MOST_COUNTED + 1].count() if has_more else len(rows)
    table = pages.table(
        request,
        rows[:ROWS_PER_QUEUE],
        pages.filters[name][0],
        without=["status", "standing"],
        more=address if has_more else "",
    )
    too_many = _("more than %(count)s") % {"count": number(MOST_COUNTED)}
    return Queue(too_many if count > MOST_COUNTED else number(count), address, table)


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


def _refused_webhooks(refusals: Refusals) -> tuple[str, str]:
    title = _("Webhooks refused for %(provider)s in the last %(hours)s hours: %(count)s")
    if refusals.is_mended:
        advice = _("Others have been accepted since, so %(variable)s is right.")
    else:
        advice = _(
            "None has been accepted since, so payments there are noticed late. "
            "Have %(variable)s compared with the provider's dashboard."
        )
    values = {"provider": title_of(refusals.account), "hours": HOURS, "count": refusals.count}
    return title % values, advice % {"variable": refusals.variable}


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
    values: list[float | None] = [getattr(figures, figure) for figures in hours]
    top = max([limit * 1.25, *filter(None, values)])
    bars = [
        Bar(None, False, hour(figures.hour, "%H:%M"))
        if value is None
        else Bar(
            round(100 * value / top),
            value > limit and figures.requests >= ENOUGH_REQUESTS,
            f"{hour(figures.hour, '%H:%M')}: {write(value)}",
        )
        for figures, value in zip(hours, values, strict=True)
    ]
    latest = "–" if values[-1] is None else write(values[-1])
    return Chart(title, normal, latest, bars[-1].is_high, round(100 * limit / top), bars)
