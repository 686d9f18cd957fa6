"""From an email address or a phone number, as somebody typed it, to a customer's orders."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property

import phonenumbers
from django.conf import settings
from django.db.models import Q, QuerySet
from django.db.models.functions import Lower
from django.db.models.lookups import In

from backoffice.erasure.spellings import FEWEST_DIGITS, Details, rough_pattern
from payments.countries import likely_countries
from payments.models import Operation, Order
from payments.models.erasure import ERASED
from payments.phones import contact_phone, dialable, without_separators
from payments.providers.requests import StartPayment
from payments.services.base.errors import Invalid

_EMAIL = re.compile(r"[^\s<>()\"“”«»:,;@]+@[^\s<>()\"“”«»,;@?]+")


@dataclass(frozen=True)
class Customer:
    # The email or phone that names them, if there is one. It is erased wherever it is found.
    contact: str
    orders: list[Order]

    @cached_property
    def order_ids(self) -> set[str]:
        return {order.id for order in self.orders}

    @cached_property
    def details(self) -> Details:
        """All that their orders say of them. Elsewhere, the same name may be another person's."""
        starts = Operation.objects.filter(order__in=self.order_ids, kind=StartPayment.kind)
        # An address that a provider refused has been replaced on the order.
        sent = {each.get("email", "") for each in starts.values_list("parameters", flat=True)}
        emails = sent - {settings.PAYONCE_FALLBACK_EMAIL, ERASED}
        return Details(
            {*self.mention.emails, *emails, *(order.customer_email for order in self.orders)},
            {*self.mention.phones, *(phone for order in self.orders for phone in _readings(order))},
            {order.customer_name for order in self.orders},
            national=True,
        )

    @cached_property
    def mention(self) -> Details:
        return Details([self.contact]) if "@" in self.contact else Details(phones=[self.contact])

    def other_orders(self) -> QuerySet[Order]:
        """Those that share another of their details. Families share a phone, so these are left."""
        emails = [email.lower() for email in self.details.emails]
        shared = _with_email(emails) | Q(customer_phone__in=self.details.phones) & _HAS_PHONE
        return Order.objects.filter(shared).exclude(id__in=self.order_ids).order_by("created_at")


# With this, and its like for the email, PostgreSQL can use the partial index.
_HAS_PHONE = ~Q(customer_phone="")


def customer_by_email(typed: str) -> Customer:
    found = _EMAIL.findall(_visible(typed).lower())
    if len(found) != 1 or not rough_pattern(found[0]):
        raise Invalid("email", "Give one email address, as in awa@example.com.")
    email = found[0].strip(".'‘’")
    if _is_stand_in(email):
        raise Invalid("email", "This is PAYONCE_FALLBACK_EMAIL, which is no customer's address.")
    return Customer(email, _listed(Order.objects.filter(_with_email([email]))))


def customer_by_phone(typed: str) -> Customer:
    text = without_separators(_visible(typed).lower().strip("\"'“”<> ").removeprefix("tel:"))
    if not re.fullmatch(rf"\+?[0-9]{{{FEWEST_DIGITS},17}}", text):
        raise Invalid("phone", "Give one phone number, as in +221 77 000 00 00.")
    near = _listed(Order.objects.filter(_HAS_PHONE, customer_phone__iregex=rough_pattern(text)))
    number = dialable(text) or _number_meant(text, near)
    spelt = Details(phones=[number], national=True)

    def is_theirs(order: Order) -> bool:
        stored = dialable(order.customer_phone)
        return stored == number if stored else spelt.are_in(order.customer_phone)

    return Customer(number, list(filter(is_theirs, near)))


def customer_of(order: Order) -> Customer:
    """By the order's email or, failing that, its phone. A name alone tells of no other order."""
    if order.customer_email and not _is_stand_in(order.customer_email):
        email = order.customer_email.lower()
        return Customer(email, _listed(Order.objects.filter(_with_email([email]) | Q(id=order.id))))
    if dialable(order.customer_phone):
        return customer_by_phone(order.customer_phone)
    return Customer("", [order])


def _number_meant(national: str, near: list[Order]) -> str:
    stored = {dialable(order.customer_phone) for order in near} - {""}
    numbers = {n for n in stored if Details(phones=[n], national=True).erase(national) == ERASED}
    if len(numbers) > 1:
        codes = " or ".join(sorted(f"+{phonenumbers.parse(n).country_code}" for n in numbers))
        raise Invalid("phone", f"Customers in several countries have it. Start it with {codes}.")
    return numbers.pop() if numbers else contact_phone(national, "", "")


def _readings(order: Order) -> set[str]:
    """A phone that was kept as it was typed may be written elsewhere with its country code."""
    countries = likely_countries(order.country, "", order.currency)
    readings = {contact_phone(order.customer_phone, each, order.currency) for each in countries}
    return {order.customer_phone, *readings}


def _with_email(emails: list[str]) -> Q:
    return Q(In(Lower("customer_email"), emails)) & ~Q(customer_email="")


def _is_stand_in(email: str) -> bool:
    return email.lower() == str(settings.PAYONCE_FALLBACK_EMAIL).lower()


def _listed(orders: QuerySet[Order]) -> list[Order]:
    return list(orders.select_related("merchant").order_by("created_at"))


def _visible(typed: str) -> str:
    text = unicodedata.normalize("NFKC", typed)
    return "".join(c for c in text if unicodedata.category(c) not in ("Cf", "Cc", "Cs"))
