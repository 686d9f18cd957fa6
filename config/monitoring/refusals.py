"""Webhooks that were refused lately. A wrong webhook secret shows nowhere else."""

from dataclasses import dataclass
from datetime import timedelta

from django.db.models import Sum
from django.db.models.functions import Now

from config.models import HourlyTotal, Total
from config.monitoring.totals import SEPARATOR
from payments.providers.registry import enabled_providers, variable_of
from webhooks.inbox.receiving import RECEIVED, REFUSED

HOURS = 24


@dataclass(frozen=True)
class Refusals:
    account: str
    count: int
    # One that was accepted since shows that the secret is right now.
    is_mended: bool

    @property
    def variable(self) -> str:
        return variable_of(self.account, "webhook_secret")


def recent_refusals() -> list[Refusals]:
    accounts = {f"{REFUSED.name}{SEPARATOR}{name}": name for name in enabled_providers()}
    hours = HourlyTotal.objects.filter(hour__gt=Now() - timedelta(hours=HOURS), series__in=accounts)
    counts = hours.values_list("series").annotate(Sum("value")).order_by("series")
    return [
        Refusals(accounts[series], int(count), _is_accepted_since(series, accounts[series]))
        for series, count in counts
    ]


def _is_accepted_since(refused: str, account: str) -> bool:
    last_refused = Total.objects.filter(series=refused).values("counted_at")
    accepted = Total.objects.filter(series=f"{RECEIVED.name}{SEPARATOR}{account}")
    return accepted.filter(counted_at__gt=last_refused).exists()
