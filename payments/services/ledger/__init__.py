"""The double-entry books: writing, verifying and exporting them."""

from payments.services.ledger.entries import (
    book_adjustment,
    book_fee,
    book_payment,
    book_payout,
    book_repayment,
    rebook_repayment,
    reverse_outflow,
    reverse_payment,
)
from payments.services.ledger.export import LANGUAGES, account_name, as_text, ledger_csv
from payments.services.ledger.treasury import book_entry, book_movement
from payments.services.ledger.unmatched import (
    Item,
    account_for,
    book_assignment,
    items_by_id,
    rows_of,
    unmatched_amount,
    unmatched_amounts,
)
from payments.services.ledger.verifying import differences

__all__ = [
    "LANGUAGES",
    "Item",
    "account_for",
    "account_name",
    "as_text",
    "book_adjustment",
    "book_assignment",
    "book_entry",
    "book_fee",
    "book_movement",
    "book_payment",
    "book_payout",
    "book_repayment",
    "differences",
    "items_by_id",
    "ledger_csv",
    "rebook_repayment",
    "reverse_outflow",
    "reverse_payment",
    "rows_of",
    "unmatched_amount",
    "unmatched_amounts",
]
