"""The double-entry books: writing, verifying and exporting them."""

from payments.services.ledger.chart import (
    CHART_AUDIT_LINE,
    CHART_SUBJECT_ID,
    Chart,
    Number,
    accounts_to_number,
    present_chart,
    set_chart,
    syscohada_example,
)
from payments.services.ledger.dating import require_open
from payments.services.ledger.entries import (
    book_adjustment,
    book_fee,
    book_payment,
    book_payout,
    book_repayment,
    rebook_repayment,
    reverse_outflow,
    reverse_payment,
    unmatched_since,
)
from payments.services.ledger.export import (
    LANGUAGES,
    NO_MERCHANT,
    account_name,
    as_text,
    found_references,
    ledger_csv,
)
from payments.services.ledger.journal import journal_csv, merchant_names
from payments.services.ledger.months import (
    Month,
    Part,
    books_begin,
    month_after,
    month_at,
    month_of,
    months_between,
    parts_of,
)
from payments.services.ledger.posting import provider_account
from payments.services.ledger.totals import AccountTotal, trial_balance, trial_balance_csv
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
    "CHART_AUDIT_LINE",
    "CHART_SUBJECT_ID",
    "LANGUAGES",
    "NO_MERCHANT",
    "AccountTotal",
    "Chart",
    "Item",
    "Month",
    "Number",
    "Part",
    "account_for",
    "account_name",
    "accounts_to_number",
    "as_text",
    "book_adjustment",
    "book_assignment",
    "book_entry",
    "book_fee",
    "book_movement",
    "book_payment",
    "book_payout",
    "book_repayment",
    "books_begin",
    "differences",
    "found_references",
    "items_by_id",
    "journal_csv",
    "ledger_csv",
    "merchant_names",
    "month_after",
    "month_at",
    "month_of",
    "months_between",
    "parts_of",
    "present_chart",
    "provider_account",
    "rebook_repayment",
    "require_open",
    "reverse_outflow",
    "reverse_payment",
    "rows_of",
    "set_chart",
    "syscohada_example",
    "trial_balance",
    "trial_balance_csv",
    "unmatched_amount",
    "unmatched_amounts",
    "unmatched_since",
]
