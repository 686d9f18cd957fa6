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
from payments.services.ledger.verifying import differences

__all__ = [
    "LANGUAGES",
    "account_name",
    "as_text",
    "book_adjustment",
    "book_fee",
    "book_payment",
    "book_payout",
    "book_repayment",
    "differences",
    "ledger_csv",
    "rebook_repayment",
    "reverse_outflow",
    "reverse_payment",
]
