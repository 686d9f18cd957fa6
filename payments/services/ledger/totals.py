"""The trial balance: each account of the journal, by currency."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from payments.services.ledger.chart import Chart, chart_of, number_of
from payments.services.ledger.export import LANGUAGES, as_csv, as_text, in_major_units, query
from payments.services.ledger.months import Part

_COLUMNS = ("currency", "account", "account_title", "opening", "debit", "credit", "closing")
_SUMS = """
    SELECT currency, account,
        coalesce(sum(amount) FILTER (WHERE amount > 0), 0) AS debit,
        coalesce(-sum(amount) FILTER (WHERE amount < 0), 0) AS credit
    FROM payments_line JOIN payments_posting posting ON posting.id = posting_id
    WHERE coalesce(dated_at, booked_at) >= %(start)s AND coalesce(dated_at, booked_at) < %(end)s
        AND (%(merchant)s IS NULL OR coalesce(merchant_id, 0) = %(merchant)s)
    GROUP BY currency, account ORDER BY account COLLATE "C"
"""


@dataclass
class AccountTotal:
    """In minor units. A debit balance is positive."""

    currency: str
    account: str
    title: str
    opening: int = 0
    debit: int = 0
    credit: int = 0

    @property
    def closing(self) -> int:
        return self.opening + self.debit - self.credit


def trial_balance(
    parts: Sequence[Part], language: str, merchant_id: int | None = None
) -> list[AccountTotal]:
    """Opening balances go by the first month's numbers, and movements by their own month's."""
    totals: dict[tuple[str, str], AccountTotal] = {}

    def sums(
        start: datetime | str, end: datetime, chart: Chart
    ) -> Iterator[tuple[AccountTotal, int, int]]:
        for row in query(_SUMS, start=start, end=end, merchant=merchant_id):
            currency, (number, title) = row["currency"], number_of(row["account"], chart, language)
            total = totals.setdefault((currency, number), AccountTotal(currency, number, title))
            yield total, int(row["debit"]), int(row["credit"])

    if parts:
        first = parts[0]
        for total, debit, credit in sums("-infinity", first.start, chart_of(first.month)):
            total.opening += debit - credit
    for part in parts:
        for total, debit, credit in sums(part.start, part.end, chart_of(part.month)):
            total.debit += debit
            total.credit += credit
    in_order = (totals[key] for key in sorted(totals))
    return [total for total in in_order if total.opening or total.debit or total.credit]


def trial_balance_csv(
    parts: Sequence[Part], language: str, merchant_id: int | None = None
) -> Iterator[bytes]:
    def cells(total: AccountTotal) -> list[object]:
        title = total.title and as_text(total.title, LANGUAGES[language].separator)
        amounts = (total.opening, total.debit, total.credit, total.closing)
        written = (in_major_units(amount, total.currency, language) for amount in amounts)
        return [total.currency, total.account, title, *written]

    return as_csv(_COLUMNS, [map(cells, trial_balance(parts, language, merchant_id))], language)
