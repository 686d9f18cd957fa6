"""The journal as CSV, for accounting software.

A closed month's file must never change. So a cell comes from a row that cannot change, from a
reference that is given once, from the month's own row, or from words in this package. Do not
reword those, and do not take them from the catalogue.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from payments.models import Line, Merchant, Posting, Seller
from payments.models.ledger import DATED
from payments.services.base import clock
from payments.services.ledger.chart import chart_of, number_of
from payments.services.ledger.export import (
    LANGUAGES,
    NO_MERCHANT,
    Row,
    account_name,
    as_csv,
    as_text,
    in_major_units,
    query,
)
from payments.services.ledger.months import Month, Part

_POSTINGS_PER_BATCH = 250

_COLUMNS = (
    *("date", "piece", "account", "account_title", "label", "debit", "credit", "currency"),
    *("amount_minor", "ledger_account", "kind", "seller", "merchant", "order", "provider"),
    *("provider_reference", "subject", "posting"),
)
_PAYMENT = {"en": "Payment", "fr": "Paiement"}
_REVERSED = {"en": "reversed", "fr": "contre-passation"}

_NEXT_POSTINGS = """
    SELECT posting.id, coalesce(dated_at, booked_at) AS dated_at, fact, subject_id, currency,
        merchant_id, provider, provider_reference,
        (SELECT reference FROM payments_order WHERE id = posting.order_id) AS "order",
        coalesce((SELECT reason FROM payments_adjustment WHERE id = posting.subject_id),
            (SELECT reason FROM payments_financeentry WHERE id = posting.subject_id)) AS reason
    FROM payments_posting posting
    WHERE (coalesce(dated_at, booked_at), id) > (%(after_time)s, %(after_id)s)
        AND coalesce(dated_at, booked_at) < %(end)s
    ORDER BY coalesce(dated_at, booked_at), id LIMIT %(limit)s
"""


def journal_csv(
    parts: Sequence[Part], language: str, merchant_id: int | None = None
) -> Iterator[bytes]:
    """One row for each line, by accounting date. A piece has one number in every extract."""
    batches = (batch for part in parts for batch in _batches(part, language, merchant_id))
    return as_csv(_COLUMNS, batches, language)


def _batches(part: Part, language: str, merchant_id: int | None) -> Iterator[list[list[object]]]:
    month, writer = part.month, _Writer(part.month, language)
    earlier = Posting.objects.alias(dated=DATED).filter(dated__gte=month.start)
    counted = earlier.filter(dated__lt=part.start).count()
    # Without this, the export of a busy month could chase new postings for ever.
    end = min(part.end, clock.now())
    after = {"after_time": part.start, "after_id": 0}
    while postings := query(_NEXT_POSTINGS, **after, end=end, limit=_POSTINGS_PER_BATCH):
        pieces = {
            number: posting
            for number, posting in enumerate(postings, counted + 1)
            if merchant_id in (None, posting["merchant_id"] or NO_MERCHANT)
        }
        yield writer.rows(pieces)
        counted += len(postings)
        after = {"after_time": postings[-1]["dated_at"], "after_id": postings[-1]["id"]}


def merchant_names() -> dict[str, str]:
    return {str(pk): name for pk, name in Merchant.objects.values_list("pk", "name")}


class _Writer:
    def __init__(self, month: Month, language: str) -> None:
        self.month, self.language, self.chart = month, language, chart_of(month)
        self.merchants = month.closing.merchant_names if month.closing else merchant_names()

    def rows(self, pieces: dict[int, Row]) -> list[list[object]]:
        lines = defaultdict(list)
        stored = Line.objects.filter(posting__in=[posting["id"] for posting in pieces.values()])
        for line in stored.order_by("id").values_list("posting", "account", "kind", "amount"):
            lines[line[0]].append(line[1:])
        accounts = self._accounts({line[0] for some in lines.values() for line in some})
        return [
            row
            for number, posting in pieces.items()
            for row in self._piece(number, posting, lines[posting["id"]], accounts)
        ]

    def _accounts(self, accounts: set[str]) -> dict[str, tuple[str, str, str, str]]:
        """For each: its number, its title, our name for it, and its seller's reference."""
        ids = [name.removeprefix("seller:") for name in accounts]
        sellers = dict(Seller.objects.filter(id__in=ids).values_list("id", "reference"))
        cells = {}
        for name in accounts:
            number, title = number_of(name, self.chart, self.language)
            seller = self._text(sellers.get(name.removeprefix("seller:")))
            cells[name] = (number, self._text(title), account_name(name, self.language), seller)
        return cells

    def _piece(
        self,
        number: int,
        posting: Row,
        lines: list[tuple[str, str, int]],
        accounts: dict[str, tuple[str, str, str, str]],
    ) -> Iterator[list[object]]:
        names, currency = LANGUAGES[self.language].names, posting["currency"]
        day = self.month.day_of(posting["dated_at"]).isoformat()
        # With a letter first, or a spreadsheet would take it for a date.
        piece = f"P{self.month.first_day:%Y%m}-{number:06}"
        label = self._label(posting, lines[0][1]) if lines else ""
        origin = [
            self._text(self.merchants.get(str(posting["merchant_id"]))),
            self._text(posting["order"]),
            posting["provider"],
            self._text(posting["provider_reference"]),
            posting["subject_id"],
            posting["id"],
        ]
        zero = in_major_units(0, currency, self.language)
        for account, kind, amount in lines:
            mapped, title, ours, seller = accounts[account]
            size = in_major_units(abs(amount), currency, self.language)
            sides = (size, zero) if amount > 0 else (zero, size)
            details = (amount, ours, names.get(kind, kind), seller)
            yield [day, piece, mapped, title, label, *sides, currency, *details, *origin]

    def _label(self, posting: Row, kind: str) -> str:
        what = LANGUAGES[self.language].names.get(kind, kind).replace("_", " ").capitalize()
        words = [_PAYMENT[self.language] if kind == Line.Kind.GROSS else what]
        if posting["fact"].endswith(":reversed"):
            words.append(f"({_REVERSED[self.language]})")
        about = posting["order"] or posting["reason"] or posting["provider_reference"]
        return self._text(" ".join([*words, *about.split()]))

    def _text(self, text: str | None) -> str:
        return as_text(text, LANGUAGES[self.language].separator) if text else ""
