"""Entries by finance: what moved a provider's balance, and only a person can tell us of."""

from datetime import date
from uuid import UUID

from django.db import transaction

from idempotency.derivation import derive
from payments import days
from payments.models import BalanceReading, FinanceEntry
from payments.money import DIGITS, MAX_AMOUNT, MAX_BALANCE
from payments.providers.registry import account_names
from payments.sentences import Sentence, account
from payments.services.base import clock
from payments.services.base.errors import Invalid, Refusal
from payments.services.base.history import note
from payments.services.ledger import book_entry, require_open
from payments.services.sync import follow_entry, lock_readings

Kind = FinanceEntry.Kind

# Entries belong to no merchant, so their ids derive under a namespace of their own.
_ENTRIES = UUID("b7c1f0de-3a59-4c0e-8f65-2d9a4e71c3b8")
_FIRST_DAY = date(2000, 1, 1)
_SIGNS: dict[str, int] = {Kind.TOP_UP: 1, Kind.WITHDRAWAL: -1, Kind.CONVERSION: -1}

_SAY_WHY = Sentence("entry.say_why", "Say why: it is kept with the entry.")
_NO_ACCOUNT = Sentence("entry.no_account", "There is no such account.")
_NO_CURRENCY = Sentence("entry.no_currency", "PayOnce does not know this currency.")
_BAD_AMOUNT = Sentence("entry.bad_amount", "The amount is zero, too large or of the wrong sign.")
_ONE_CURRENCY = Sentence("entry.one_currency", "A conversion is between two different currencies.")
_BAD_DAY = Sentence("entry.bad_day", "Give the day on which the money moved: today, or earlier.")
_BEFORE_ENTRY = Sentence("entry.before_original", "A reversal cannot be dated before its entry.")
_NOT_ASKED = Sentence(
    "entry.opening_not_asked",
    "The balance in %(currency)s at %(provider)s already has its opening, or must be read first.",
)
_OF_A_REVERSAL = Sentence(
    "entry.of_a_reversal", "A reversal cannot be reversed. Make the entry again."
)


@transaction.atomic
def make_entry(
    kind: str,
    *,
    provider: str,
    amount: int,
    currency: str,
    day: date,
    reason: str,
    by: str,
    reference: str,
    bought: int = 0,
    bought_currency: str = "",
) -> FinanceEntry:
    """`amount` is what it did to the provider's balance. A repeat of a reference books nothing."""
    terms = (kind, provider, amount, currency, bought, bought_currency, day.isoformat())
    entry = FinanceEntry(
        id=f"ent_{derive(_ENTRIES, reference, *terms).hex}",
        kind=kind,
        provider=provider,
        amount=amount,
        currency=currency,
        bought=bought,
        bought_currency=bought_currency,
        day=day,
        reason=reason,
        entered_by=by,
    )
    _check_terms(entry)
    readings = lock_readings(provider)
    if existing := FinanceEntry.objects.filter(id=entry.id).first():
        return existing
    if kind == Kind.OPENING and not (currency in readings and readings[currency].needs_opening):
        detail = _NOT_ASKED(currency=currency, provider=account(provider))
        raise Refusal("opening_not_needed", detail)
    return _enter(entry, readings, f"staff.{kind}")


@transaction.atomic
def reverse_entry(entry: FinanceEntry, *, day: date, reason: str, by: str) -> FinanceEntry:
    """The one reversal of an entry."""
    if entry.reverses_id:
        raise Refusal("not_reversible", _OF_A_REVERSAL())
    readings = lock_readings(entry.provider)
    if existing := FinanceEntry.objects.filter(reverses=entry).first():
        return existing
    if day < entry.day:
        raise Invalid("day", _BEFORE_ENTRY())
    reversal = FinanceEntry(
        id=f"ent_{derive(_ENTRIES, 'reversal', entry.id).hex}",
        kind=entry.kind,
        provider=entry.provider,
        amount=-entry.amount,
        currency=entry.currency,
        bought=-entry.bought,
        bought_currency=entry.bought_currency,
        day=day,
        reason=reason,
        entered_by=by,
        reverses=entry,
    )
    return _enter(reversal, readings, "staff.reverse_entry")


def _check_terms(entry: FinanceEntry) -> None:
    if entry.provider not in account_names():
        raise Invalid("provider", _NO_ACCOUNT())
    if entry.kind == Kind.OPENING:
        if abs(entry.amount) > MAX_BALANCE:
            raise Invalid("amount", _BAD_AMOUNT())
        return
    if entry.currency not in DIGITS:
        raise Invalid("currency", _NO_CURRENCY())
    if not 0 < abs(entry.amount) <= MAX_AMOUNT or entry.amount * _SIGNS.get(entry.kind, 0) < 0:
        raise Invalid("amount", _BAD_AMOUNT())
    if entry.kind == Kind.CONVERSION:
        if entry.bought_currency not in DIGITS.keys() - {entry.currency}:
            raise Invalid("bought_currency", _ONE_CURRENCY())
        if not 0 < entry.bought <= MAX_AMOUNT:
            raise Invalid("bought", _BAD_AMOUNT())


def _enter(entry: FinanceEntry, readings: dict[str, BalanceReading], line: str) -> FinanceEntry:
    now = clock.now()
    if not entry.reason.strip():
        raise Invalid("reason", _SAY_WHY())
    if not _FIRST_DAY <= entry.day <= days.day_of(now):
        raise Invalid("day", _BAD_DAY())
    moved_at = min(days.end_of(entry.day), now)
    require_open(moved_at)
    entry.save(force_insert=True)
    book_entry(entry, moved_at)
    note(line, subject_id=entry.id, order_id=None, source=entry.entered_by, detail=entry.reason)
    follow_entry(entry, readings)
    return entry
