"""Seeing what an erasure would do, and doing it: all of it, or nothing."""

from dataclasses import dataclass

from django.contrib.postgres.functions import TransactionNow
from django.db import connection, transaction
from django.db.models import Q

from backoffice.erasure.customers import Customer
from backoffice.erasure.in_flight import work_in_flight
from backoffice.erasure.places import PLACES, Change, Place
from backoffice.erasure.spellings import Details
from payments.models import ErasedOrder, History, Operation, Order
from payments.models.erasure import AUDIT_LINE
from payments.sentences import Said, Sentence, joined
from payments.services.actions import pause
from payments.services.base.errors import Refusal
from webhooks.models import InboundDelivery

_IN_FLIGHT = Sentence("erasure.in_flight", "Nothing was erased. %(causes)s")


@dataclass(frozen=True)
class Plan:
    customer: Customer
    found: dict[Place, Q]
    changes: dict[Place, list[Change]]

    def counts(self) -> list[tuple[str, int]]:
        return [(str(place.title), len(changes)) for place, changes in self.changes.items()]

    def obstacles(self) -> list[Said]:
        calls = [c.row.pk for p, each in self.changes.items() if p.model is Operation for c in each]
        return work_in_flight(self.customer.order_ids, calls)

    def refuse_work_in_flight(self) -> None:
        if causes := self.obstacles():
            raise Refusal("work_in_flight", _IN_FLIGHT(causes=joined(causes)))


def plan_erasure(customer: Customer) -> Plan:
    """Changes nothing, and locks nothing."""
    return _plan(customer, {place: place.search(customer) for place in PLACES})


@transaction.atomic
def erase_customer(shown: Plan, *, by: str, reason: str = "") -> Plan:
    """Returns what it did. The plan says only where to look: each row is read again under lock."""
    own = shown.customer.order_ids
    touched = {change.order_id or "" for changes in shown.changes.values() for change in changes}
    rows = Order.objects.filter(id__in=own | touched).order_by("id")
    locked = list(rows.select_for_update(no_key=True))
    with connection.cursor() as cursor:
        # A webhook takes no order's lock. So each is stored before we read, or after we commit.
        cursor.execute(f"LOCK {InboundDelivery._meta.db_table} IN SHARE ROW EXCLUSIVE MODE")
    done = set(ErasedOrder.objects.filter(order__in=own).values_list("order", flat=True))
    orders = [order for order in locked if order.id in own - done]
    plan = _plan(Customer(shown.customer.contact, orders), shown.found)
    plan.refuse_work_in_flight()
    if not plan.changes:
        return plan

    _audit(plan.customer, by, reason)
    ErasedOrder.objects.bulk_create(ErasedOrder(order=order) for order in orders)
    for place, changes in plan.changes.items():
        for change in changes:
            place.model.objects.filter(pk=change.row.pk).update(**change.values)
    return plan


def _plan(customer: Customer, found: dict[Place, Q]) -> Plan:
    changes = {place: list(place.changes(customer, rows)) for place, rows in found.items()}
    return Plan(customer, found, {place: each for place, each in changes.items() if each})


def _audit(customer: Customer, by: str, reason: str) -> None:
    """The triggers allow the erasure only in the transaction whose time these lines bear."""
    known = customer.details
    # The reason is about this person, so even their first name alone is theirs.
    names = known.names | known.name_parts()
    detail = Details(known.emails, known.phones, names, national=True).erase(reason)
    order_ids: list[str | None] = [*sorted(customer.order_ids)] or [None]
    History.objects.bulk_create(
        History(
            what=AUDIT_LINE,
            subject_id=order_id or pause.SUBJECT_ID,
            order_id=order_id,
            source=by,
            detail=detail,
            created_at=TransactionNow(),
        )
        for order_id in order_ids
    )
