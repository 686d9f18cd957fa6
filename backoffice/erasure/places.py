"""Every column that a customer's details are erased from. A new one is one more line in `PLACES`.

The reasons on adjustments, entries by finance and assignments are not among them. Triggers keep
those rows as they were booked, and the journal of a closed month quotes the first two.
"""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from django.contrib.admin.models import LogEntry
from django.db.models import BinaryField, Expression, F, Func, Max, Q, QuerySet, TextField, Value
from django.db.models.functions import Cast
from django.db.models.lookups import IRegex
from django.utils.translation import gettext_lazy as _

from backoffice.erasure.cleaning import Cleaner
from backoffice.erasure.customers import Customer
from backoffice.erasure.spellings import rough_pattern
from idempotency.models import RequestKey
from payments.models import Attempt, Case, Event, History, Operation, Order, Payment, Refund
from payments.providers.facts import Notification
from payments.sentences import to_column
from webhooks.inbox.erased import ERASED_BODY, orders_named_in
from webhooks.models import InboundDelivery, OutboundDelivery

if TYPE_CHECKING:
    from django.utils.functional import _StrOrPromise as Text


@dataclass(frozen=True)
class Change:
    row: Any
    order_id: str | None
    values: dict[str, Any]


@dataclass(frozen=True, eq=False)
class Place:
    title: "Text"
    model: Any
    # The path from a row to its order's id.
    order: str
    columns: Mapping[str, Callable[[Cleaner, Any], Any]]
    # A seller may have the customer's name or phone, and is still owed their money there.
    sellers: Q = field(default_factory=Q)

    def search(self, customer: Customer) -> Q:
        """The rows to look at. This reads the whole table, so it is done before any lock."""
        found = self._rows().filter(self._mentions(customer)).values_list("pk", flat=True)
        return Q(pk__in=list(found)) | Q(**{f"{self.order}__in": customer.order_ids})

    def changes(self, customer: Customer, found: Q) -> Iterator[Change]:
        for row in self._rows().filter(found).annotate(of_order=F(self.order)):
            values = self._cleaned(row, customer)
            changed = {n: v for n, v in values.items() if _stored(v) != _stored(getattr(row, n))}
            if changed:
                yield Change(row, row.of_order, changed)

    def _rows(self) -> QuerySet[Any]:
        rows: QuerySet[Any] = self.model.objects.exclude(self.sellers).order_by()
        return rows

    def _cleaned(self, row: Any, customer: Customer) -> dict[str, Any]:
        is_own = row.of_order in customer.order_ids
        cleaner = Cleaner(customer.details if is_own else customer.mention, is_own)
        return {name: clean(cleaner, getattr(row, name)) for name, clean in self.columns.items()}

    def _mentions(self, customer: Customer) -> Q:
        if not customer.contact:
            return Q(pk__in=[])
        pattern = rough_pattern(customer.contact)
        return Q(*(IRegex(self._text(name), pattern) for name in self.columns), _connector=Q.OR)

    def _text(self, name: str) -> Expression:
        if isinstance(self.model._meta.get_field(name), BinaryField):
            return Func(name, Value("escape"), function="encode", output_field=TextField())
        return Cast(name, TextField())


class Answers(Place):
    def _cleaned(self, row: RequestKey, customer: Customer) -> dict[str, Any]:
        values = super()._cleaned(row, customer)
        if values["body"] != row.body and row.headers:
            values["headers"] = [
                pair for pair in row.headers if pair[0].lower() != "content-length"
            ]
        return values


class Webhooks(Place):
    """A body goes whole: it also has what was typed at the provider, which we cannot recognise."""

    def search(self, customer: Customer) -> Q:
        latest = self.model.objects.aggregate(latest=Max("pk"))["latest"] or 0
        return super().search(customer) | Q(pk__gt=latest) & self._mentions(customer)

    def _mentions(self, customer: Customer) -> Q:
        """Many are tied to no order: those that we ignore, and those that are still waiting."""
        ids = set(customer.order_ids)
        kinds: list[tuple[Any, str]] = [(Attempt, "marker"), (Payment, "alias"), (Refund, "id")]
        for model, other in kinds:
            rows = model.objects.filter(order__in=customer.order_ids)
            ids |= {str(each) for pair in rows.values_list("provider_id", other) for each in pair}
        refunds = Refund.objects.filter(order__in=customer.order_ids).only("id")
        ids |= {refund.marker for refund in refunds}
        any_id = "|".join(map(re.escape, ids - {""}))
        return super()._mentions(customer) | (Q(body__regex=any_id) if ids else Q())

    def _cleaned(self, row: Any, customer: Customer) -> dict[str, Any]:
        notification = Notification(**row.cue)
        named_ids = orders_named_in(row.provider, notification, row.body)
        # A seller's payout is tied to the order that earned it, and is not its customer's.
        if notification.subject == "payout" and not named_ids:
            return {}
        orders = named_ids | {row.of_order}
        is_own = bool(orders & customer.order_ids)
        cleaner = Cleaner(customer.details if is_own else customer.mention, is_own)
        body = row.body
        if is_own or customer.mention.are_in(body):
            named = Order.objects.filter(id__in=orders - {None}).exclude(NO_DETAILS)
            is_anothers = not is_own and named.exists()
            body = json.dumps(cleaner.anything(json.loads(body))) if is_anothers else ERASED_BODY
        return {"body": body, "last_error": cleaner.text(row.last_error)}


def _stored(value: Any) -> Any:
    """Two sentences with the same English may differ in their values."""
    return to_column(value) if isinstance(value, str) else value


def _texts(*names: str) -> dict[str, Callable[[Cleaner, Any], Any]]:
    return dict.fromkeys(names, Cleaner.text)


_CONTACTS = ("customer_name", "customer_email", "customer_phone")
NO_DETAILS = Q(**dict.fromkeys(_CONTACTS, ""))
_ABOUT_A_SELLER = Q(subject_id__startswith="sel_") | Q(subject_id__startswith="out_")

PLACES = [
    Place(
        _("Orders"),
        Order,
        "id",
        dict.fromkeys(_CONTACTS, Cleaner.contact)
        | _texts("description", "return_url")
        | {"metadata": Cleaner.anything},
    ),
    Place(_("Payment links"), Attempt, "order_id", _texts("url")),
    Place(
        _("Refunds"), Refund, "order_id", _texts("reason") | {"destination": Cleaner.destination}
    ),
    Place(
        _("Provider calls"),
        Operation,
        "order_id",
        {"parameters": Cleaner.parameters, "last_error": Cleaner.text},
        sellers=Q(payout__isnull=False),
    ),
    Place(_("Events"), Event, "order_id", {"data": Cleaner.shown}),
    Place(_("History lines"), History, "order_id", _texts("detail"), _ABOUT_A_SELLER),
    Place(_("Cases"), Case, "order_id", _texts("detail", "resolution"), _ABOUT_A_SELLER),
    Answers(
        _("Stored answers"),
        RequestKey,
        "subject",
        {"body": Cleaner.answer}
        | dict.fromkeys(["finisher_argument", "presenter_argument"], Cleaner.shown),
    ),
    Webhooks(_("Webhooks received"), InboundDelivery, "order_id", _texts("body", "last_error")),
    Place(_("Deliveries to the shop"), OutboundDelivery, "event__order_id", _texts("last_error")),
    Place(
        _("Lines of Django's log"), LogEntry, "object_id", _texts("object_repr", "change_message")
    ),
]
