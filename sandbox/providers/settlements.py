"""Money that a provider sends to the merchant's own bank, and its fees on disputes."""

from typing import TYPE_CHECKING

from .store import Record

if TYPE_CHECKING:
    from .bank import Bank


def send_to_bank(bank: "Bank", amount: int, currency: str, status: str, destination: str) -> Record:
    record = bank.new("settlement", status, amount, currency, data={"destination": destination})
    bank.funds.follow(record, "failed", status)
    return bank.change(record, status, new=True)


def move_settlement(bank: "Bank", record: Record, status: str) -> Record:
    bank.funds.follow(record, record.status, status)
    return bank.change(record, status)


def charge_dispute_fee(bank: "Bank", dispute: Record) -> None:
    """Once it is a chargeback. The switch `dispute_fee_returned` gives it back if it is won."""
    lines = bank.store.find(provider=bank.name, kind="dispute_fee", parent=dispute.id)
    held = sum(line.amount for line in lines)
    if dispute.status in ("open", "lost"):
        change = 0 if held else bank.switches.dispute_fee
    else:
        change = -held if bank.switches.dispute_fee_returned else 0
    if change:
        currency = bank.parent(dispute).data.get("settled_in") or dispute.currency
        bank.store.save(bank.new("dispute_fee", "succeeded", change, currency, parent=dispute.id))
