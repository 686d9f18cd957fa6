"""The home page's money: today by provider, and the last 30 days. Each figure links to its rows."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import date
from typing import Any

from django.db.models import Count, Model, Sum
from django.utils.html import format_html, format_html_join
from django.utils.http import urlencode
from django.utils.text import capfirst
from django.utils.translation import gettext as _

from backoffice.base import display
from backoffice.base.tables import Table
from config.monitoring.takings import Takings, past_takings
from payments.days import business_zone, day_of
from payments.filters import in_period
from payments.models import Attempt, Payment, Refund
from payments.reading import reading
from payments.sentences import day_in_words
from payments.services.base import clock

# In place of an account's name: all of them together.
ALL = ""


@dataclass(frozen=True)
class Chart:
    currency: str
    total: str
    description: str
    # Each day's height in percent, or None if it has no takings, and its label.
    bars: list[tuple[int | None, str]]


def takings_context() -> dict[str, Any]:
    now = clock.now()
    today = day_of(now)
    with reading():
        payments, refunds = _money_on(today, Payment), _money_on(today, Refund)
        attempts = _attempts_on(today)
    days = past_takings(now) | {today: payments[ALL]["succeeded"]}
    currencies = sorted({currency for takings in days.values() for currency in takings.amounts})
    accounts = sorted({*payments, *refunds, *attempts} - {ALL})
    rows = [
        [
            display.provider_title(account) if account else _("All providers"),
            _sum(payments[account]["succeeded"], _address(Payment, today, account, "succeeded")),
            _sum(refunds[account]["succeeded"], _address(Refund, today, account, "succeeded")),
            _sum(refunds[account]["pending"], _address(Refund, today, account, "pending")),
            _success_rate(attempts[account], today, account),
        ]
        for account in (*accounts, ALL)
    ]
    headers = [_("Provider"), _("Takings"), capfirst(_("refunds")), _("Refunds under way")]
    title = _("Today, %(day)s (%(zone)s)") % {"day": day_in_words(today), "zone": business_zone()}
    by_day = [
        [day_in_words(day), _sum(takings, _address(Payment, day, ALL, "succeeded"))]
        for day, takings in reversed(days.items())
    ]
    return {
        "today": Table(title, [*headers, _("Success rate")], rows),
        "charts": [_chart(currency, days) for currency in currencies],
        "first_day": day_in_words(min(days)),
        "days": Table("", [_("Day"), _("Takings")], by_day),
    }


def _money_on(day: date, model: type[Payment | Refund]) -> dict[str, dict[str, Takings]]:
    """By account, then by status."""
    rows: Any = model._default_manager.filter(in_period(day, day))
    groups = rows.values_list("provider", "status", "currency")
    found: dict[str, dict[str, Takings]] = defaultdict(lambda: defaultdict(Takings))
    for account, status, currency, count, amount in groups.annotate(
        n=Count("*"), sum=Sum("amount")
    ):
        for name in (account, ALL):
            found[name][status].add(currency, count, amount)
    return found


def _attempts_on(day: date) -> dict[str, Counter[str]]:
    """How many there are, by account and then by status."""
    groups = Attempt.objects.filter(in_period(day, day)).values_list("provider", "status")
    found: dict[str, Counter[str]] = defaultdict(Counter)
    for account, status, count in groups.annotate(n=Count("*")):
        for name in (account, ALL):
            found[name][status] += count
    return found


def _address(model: type[Model], day: date, account: str, status: str = "") -> str:
    query = {"created_from": day, "created_to": day, "provider": account, "status": status}
    given = {name: str(value) for name, value in query.items() if value}
    return f"{display.list_address(model)}?{urlencode(given)}"


def _sum(takings: Takings, address: str) -> str:
    if not takings.count:
        return "–"
    amounts = ((display.money(n, currency),) for currency, n in sorted(takings.amounts.items()))
    return format_html(
        '<a href="{}">{} ({})</a>',
        address,
        format_html_join(" · ", "{}", amounts),
        display.number(takings.count),
    )


def _success_rate(attempts: Counter[str], day: date, account: str) -> str:
    paid, started = attempts["succeeded"], attempts.total()
    if not started:
        return "–"
    # Neither 0 nor 100 is reached by rounding.
    percent = min(max(round(100 * paid / started), int(paid > 0)), 100 - (paid < started))
    return format_html(
        '{} (<a href="{}">{}</a> / <a href="{}">{}</a>)',
        _("%(number)s%%") % {"number": percent},
        _address(Attempt, day, account, "succeeded"),
        display.number(paid),
        _address(Attempt, day, account),
        display.number(started),
    )


def _chart(currency: str, days: dict[date, Takings]) -> Chart:
    amounts = {day: takings.amounts.get(currency, 0) for day, takings in days.items()}
    best = max(amounts, key=lambda day: amounts[day])
    description = _("Best day: %(day)s, with %(amount)s") % {
        "day": day_in_words(best),
        "amount": display.money(amounts[best], currency),
    }
    bars = [
        (
            round(100 * amount / amounts[best]) if amount else None,
            f"{day_in_words(day)} · {display.money(amount, currency)}",
        )
        for day, amount in amounts.items()
    ]
    return Chart(currency, display.money(sum(amounts.values()), currency), description, bars)
