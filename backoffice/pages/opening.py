"""Reading the balances from a page, and giving the opening ones."""

from datetime import date
from functools import cached_property
from typing import Any

from django import forms
from django.http import HttpResponse
from django.urls import reverse
from django.utils.text import capfirst
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from backoffice.access.rights import Right
from backoffice.base.actions import Action
from backoffice.base.amounts import SignedAmountField
from backoffice.base.display import moment_text, money, provider_title
from backoffice.base.fields import DayField
from payments.days import day_of
from payments.models import BalanceWatch, ClosedMonth, FinanceEntry, Posting
from payments.providers.transport import waiting_at_most
from payments.sentences import Sentence
from payments.services.actions.entries import make_entry
from payments.services.base import clock
from payments.services.base.errors import Invalid
from payments.services.base.queue import enqueue
from payments.services.sync import BalanceComparison, compare_balances, last_comparisons

# For how long the providers are read while a person waits for the page.
_READ_SECONDS = 25

_NONE_GIVEN = Sentence("entry.no_opening_given", "Give at least one opening balance.")


class ReadBalances(Action[None]):
    name = "read_balances"
    title = _("Read the balances now")
    right = Right.MOVE_MONEY
    needs_reason = False
    calls_provider = True

    @property
    def way_back(self) -> str:
        return reverse("balances")

    def consequences(self) -> list[str]:
        return [
            gettext(
                "PayOnce books what has moved since the last reading, as a reconciliation does, "
                "then reads each balance."
            )
        ]

    def perform(self, reason: str, values: dict[str, Any]) -> str | HttpResponse:
        with waiting_at_most(_READ_SECONDS):
            unread = {row.account for row in compare_balances() if row.unexplained is None}
        for account in sorted(unread):
            enqueue("payments.compare_balances", account)
        if unread:
            return self.warn(
                gettext("Some balances were not checked. A worker is trying again: come back soon.")
            )
        return gettext("The balances have been read.")


class GiveOpeningBalances(Action[None]):
    name = "opening"
    noted_as = "staff.opening"
    title = _("Give the opening balances")
    right = Right.MOVE_MONEY
    is_grave = True

    @property
    def way_back(self) -> str:
        return reverse("balances")

    @cached_property
    def asked(self) -> dict[str, BalanceComparison]:
        return _asked()

    def is_offered(self) -> bool:
        return bool(self.asked)

    def state(self) -> object:
        return {name: row.unexplained for name, row in _asked().items()}

    def consequences(self) -> list[str]:
        return [
            gettext(
                "An opening balance is all that the ledger has not seen: what the account held "
                "before, less older settlements and withdrawals. Each field proposes the present "
                "difference. Empty a field to give that one later."
            ),
            gettext("From then on, a difference in that balance is a case."),
        ]

    def fields(self) -> dict[str, forms.Field]:
        fields: dict[str, forms.Field] = {}
        for name, row in self.asked.items():
            note = gettext("The provider showed %(provider)s on %(when)s. The ledger has %(ours)s.")
            fields[name] = SignedAmountField(
                row.currency,
                row.unexplained or 0,
                label=f"{provider_title(row.account)} · {row.currency}",
                help_text=note
                % {
                    "provider": money(row.provider or 0, row.currency),
                    "when": moment_text(row.read_at),
                    "ours": money(row.ledger, row.currency),
                },
            )
        return fields | {"day": DayField(label=capfirst(_("date")), initial=self._first_day())}

    def _first_day(self) -> date:
        """From when the ledger is whole, so that each month since then ends on the true balance."""
        accounts = {row.account for row in self.asked.values()}
        postings = Posting.objects.filter(provider__in=accounts).order_by("booked_at")
        if (first := postings.first()) is None:
            return day_of(clock.now())
        since = BalanceWatch.objects.filter(provider__in=accounts).values_list("since", flat=True)
        closed_until = ClosedMonth.objects.values_list("ends_at", flat=True)
        return day_of(max(first.provider_time or first.booked_at, min(since), *closed_until))

    def perform(self, reason: str, values: dict[str, Any]) -> str:
        given = {name: row for name, row in self.asked.items() if values[name] is not None}
        if not given:
            raise Invalid("", _NONE_GIVEN())
        for name, row in given.items():
            earlier = FinanceEntry.objects.filter(
                kind=self.name, provider=row.account, currency=row.currency
            )
            make_entry(
                self.name,
                provider=row.account,
                amount=values[name],
                currency=row.currency,
                day=values["day"],
                reason=reason,
                by=self.by,
                reference=str(earlier.count()),
            )
        return gettext("The opening balances are booked.")


def _asked() -> dict[str, BalanceComparison]:
    return {f"{row.account}_{row.currency}": row for row in last_comparisons() if row.needs_opening}
