"""Booking what moves between a provider and the business itself: settlements, fees, entries."""

from datetime import datetime

from payments.models import FinanceEntry, Line, Movement
from payments.services.ledger import posting
from payments.services.ledger.posting import Entry, provider_account

BANK = "bank"
OPENING = "opening"
CONVERSION = "conversion"
WRITE_OFF = "write_off"
OTHER_SYSTEM = "other_system"

# The other side of each kind of entry.
COUNTERPARTS: dict[str, str] = {
    FinanceEntry.Kind.TOP_UP: BANK,
    FinanceEntry.Kind.WITHDRAWAL: BANK,
    FinanceEntry.Kind.CONVERSION: CONVERSION,
    FinanceEntry.Kind.WRITE_OFF: WRITE_OFF,
    FinanceEntry.Kind.OPENING: OPENING,
}


def book_entry(entry: FinanceEntry, moved_at: datetime) -> None:
    """One posting in each of its currencies."""
    for currency, change in entry.changes.items():
        lines = [
            Entry(provider_account(entry.provider), entry.kind, change),
            Entry(COUNTERPARTS[entry.kind], entry.kind, -change),
        ]
        fact = f"{entry.id}:{entry.kind}:{currency}"
        if entry.reverses_id:
            fact = f"{entry.reverses_id}:{entry.kind}:{currency}:reversed"
        posting.post(fact, entry, lines, provider_time=moved_at, currency=currency)


def book_movement(movement: Movement, status: str, moved_at: datetime | None) -> None:
    """Take a locked movement's money to where this status says that it is. The caller saves it."""
    was, now = _holder(movement, movement.status), _holder(movement, status)
    movement.status = status
    if was == now:
        return
    kind = Line.Kind.PROVIDER_FEE if movement.kind == Movement.Kind.FEE else Line.Kind.SETTLEMENT
    lines = [Entry(now, kind, -movement.amount), Entry(was, kind, movement.amount)]
    ending = ":reversed" if status == Movement.Status.FAILED else ""
    fact = f"{movement.id}:{movement.kind}:{movement.steps}{ending}"
    posting.post(fact, movement, lines, provider_time=moved_at)
    movement.steps += 1


def _holder(movement: Movement, status: str) -> str:
    match movement.kind, status:
        case Movement.Kind.FEE, Movement.Status.SUCCEEDED:
            return posting.FEES
        case Movement.Kind.SETTLEMENT, Movement.Status.PENDING:
            return f"in_transit:{movement.provider}"
        case Movement.Kind.SETTLEMENT, Movement.Status.SUCCEEDED:
            return BANK
    return provider_account(movement.provider)
