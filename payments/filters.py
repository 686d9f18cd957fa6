"""What each filter of a list means, in the API and in the back-office alike."""

from collections.abc import Sequence
from datetime import date, datetime

from django.db.models import Case, Exists, Model, OuterRef, Q, Subquery, TextField, Value, When
from django.db.models.functions import Coalesce
from django.db.models.lookups import Exact

from payments.days import end_of, start_of
from payments.models import EXTERNAL, Attempt, Line, Order, Payment, Posting, Split
from payments.models.ledger import OF_A_SELLER


def has_field(model: type[Model], name: str) -> bool:
    return any(field.name == name for field in model._meta.fields)


def path_to(model: type[Model], name: str) -> str:
    """The look-up for this field of the model, or of a row that it points to. "" if none has it."""
    if has_field(model, name):
        return name
    for field in model._meta.fields:
        if isinstance(field.related_model, type) and has_field(field.related_model, name):
            return f"{field.name}__{name}"
    return ""


def moment_from(bound: date) -> datetime:
    return bound if isinstance(bound, datetime) else start_of(bound)


def moment_to(bound: date) -> datetime:
    return bound if isinstance(bound, datetime) else end_of(bound)


def in_period(first: date | None, last: date | None, column: str = "created_at") -> Q:
    """Each bound is a day or a time, and is included."""
    since = Q(**{f"{column}__gte": moment_from(first)}) if first else Q()
    return since & (Q(**{f"{column}__lte": moment_to(last)}) if last else Q())


def at_provider(model: type[Model], account: str) -> Q:
    """An order is at the account that paid it. Until one has, it is at each that was tried."""
    if model is not Order:
        return Q(provider=account)
    tried = Attempt.objects.filter(order=OuterRef("pk"), provider=account)
    kept = Payment.objects.filter(order=OuterRef("pk"), role=Payment.Role.KEPT)
    if account == EXTERNAL:
        return Q(Exists(kept.filter(provider=EXTERNAL)))
    # Not a second EXISTS: PostgreSQL would expect it to rule out nearly every order that was tried
    # at a small account, and read the whole table to find one page.
    paid_at = Coalesce(Subquery(kept.values("provider")), Value(account), output_field=TextField())
    return Q(Exists(tried), Case(When(Exact(paid_at, account), then=True), default=False))


def of_sellers(model: type[Model], seller_ids: Sequence[str]) -> Q:
    """The sellers' own rows or, for a model that names no seller, those of orders they share in."""
    if has_field(model, "seller"):
        return Q(seller__in=seller_ids)
    if model is Posting:
        lines = Line.objects.filter(OF_A_SELLER, account__in=[f"seller:{id}" for id in seller_ids])
        return Q(Exists(lines.filter(posting=OuterRef("pk"))))
    order = OuterRef("pk" if model is Order else path_to(model, "order"))
    return Q(Exists(Split.objects.filter(order=order, seller__in=seller_ids)))
