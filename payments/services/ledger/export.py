"""The ledger for a period as CSV, for spreadsheets and for programs.

It is read in short statements, so a slow download holds nothing open in the database.
"""

import codecs
import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from django.db import connection

from payments.money import DIGITS, major_units
from payments.services.base import clock

_POSTINGS_PER_BATCH = 500
# In place of a merchant's id: the postings that have none.
NO_MERCHANT = 0

# Each column, kind of line and account, with its French name. The files of closed months use
# these words, so they never change.
_COLUMNS = {
    "booked_at_utc": "comptabilisé_le_utc",
    "kind": "nature",
    "account": "compte",
    "currency": "devise",
    "amount": "montant",
    "amount_minor": "montant_unités_mineures",
    "merchant": "marchand",
    "order": "commande",
    "seller": "vendeur",
    "refund": "remboursement",
    "payout": "versement",
    "provider": "prestataire",
    "provider_reference": "référence_prestataire",
    "provider_time_utc": "heure_prestataire_utc",
    "subject": "objet",
    "posting": "écriture",
    "fact": "fait",
}
_KINDS = {
    "opening_balance": "solde_initial",
    "closing_balance": "solde_final",
    "gross": "brut",
    "provider_fee": "frais_prestataire",
    "commission": "commission",
    "seller_share": "part_vendeur",
    "merchant_share": "part_marchand",
    "refund": "remboursement",
    "surplus": "trop_perçu",
    "dispute": "litige",
    "payout": "versement",
    "unmatched": "non_rapproché",
    "adjustment": "ajustement",
    "settlement": "règlement",
    "top_up": "approvisionnement",
    "withdrawal": "retrait",
    "assignment": "rattachement",
}
_ACCOUNTS = {
    "provider": "prestataire",
    "seller": "vendeur",
    "sales": "ventes",
    "commission": "commission",
    "fees": "frais",
    "surplus": "trop_perçu",
    "unmatched": "non_rapproché",
    "external": "autres_moyens",
    "adjustments": "ajustements",
    "bank": "banque",
    "in_transit": "en_transit",
    "opening": "ouverture",
    "conversion": "conversion",
    "write_off": "pertes_et_profits",
    "other_system": "autre_système",
}
FAMILIES = tuple(_ACCOUNTS)
_ACCOUNTANTS_COLUMNS = {
    "piece": "pièce",
    "account_title": "intitulé",
    "label": "libellé",
    "debit": "débit",
    "credit": "crédit",
    "ledger_account": "compte_payonce",
    "closing": "clôture",
}
_FREE_TEXT = ("merchant", "order", "seller", "refund", "payout", "provider_reference")


@dataclass(frozen=True)
class Language:
    separator: str
    decimal_mark: str
    names: Mapping[str, str]


LANGUAGES = {
    "en": Language(",", ".", {}),
    "fr": Language(";", ",", _COLUMNS | _ACCOUNTANTS_COLUMNS | _KINDS | _ACCOUNTS),
}

# Spreadsheets read "MAR-24", "sept1", "VRAI" and "EUR 5" as values.
_CALENDAR = """
    january february march april may june july august september october november december
    janvier fevrier mars avril mai juin juillet aout septembre octobre novembre decembre
    monday tuesday wednesday thursday friday saturday sunday
    lundi mardi mercredi jeudi vendredi samedi dimanche
"""
_VALUE_WORDS = {
    *(name[:length] for name in _CALENDAR.split() for length in range(3, 10)),
    *(code.lower() for code in DIGITS),
    *("true", "false", "vrai", "faux", "am", "pm", "cfa", "fcfa", "f", "r"),
}

# Accounts with a balance at the start or a line in the period.
_OPENING_BALANCES = """
    SELECT account, currency, opening, seller.reference AS seller
    FROM (
        SELECT line.account, posting.currency, max(booked_at) AS last_booked_at,
            coalesce(sum(line.amount) FILTER (WHERE booked_at < %(start)s), 0) AS opening
        FROM payments_line line JOIN payments_posting posting ON posting.id = line.posting_id
        WHERE booked_at < %(end)s
            AND (%(merchant)s IS NULL OR coalesce(merchant_id, 0) = %(merchant)s)
        GROUP BY line.account, posting.currency
    ) balance
    LEFT JOIN payments_seller seller ON seller.id = split_part(account, 'seller:', 2)
    WHERE opening <> 0 OR last_booked_at >= %(start)s
"""
# The limit is on postings, so that none is cut in two.
_NEXT_LINES = """
    SELECT booked_at AS booked_at_utc, line.kind, line.account, posting.currency,
        line.amount AS amount_minor, posting.provider, posting.provider_reference,
        provider_time AS provider_time_utc, posting.id AS posting, posting.fact,
        posting.subject_id AS subject,
        (SELECT name FROM payments_merchant WHERE id = posting.merchant_id) AS merchant,
        (SELECT reference FROM payments_order WHERE id = posting.order_id) AS "order",
        (SELECT reference FROM payments_seller
         WHERE id = split_part(line.account, 'seller:', 2)) AS seller,
        (SELECT reference FROM payments_refund WHERE id = posting.subject_id) AS refund,
        (SELECT reference FROM payments_payout WHERE id = posting.subject_id) AS payout
    FROM (
        SELECT * FROM payments_posting
        WHERE (booked_at, id) > (%(after_time)s, %(after_id)s) AND booked_at < %(end)s
            AND (%(merchant)s IS NULL OR coalesce(merchant_id, 0) = %(merchant)s)
        ORDER BY booked_at, id LIMIT %(limit)s
    ) posting
    JOIN payments_line line ON line.posting_id = posting.id
    ORDER BY booked_at, posting.id, line.id
"""

Row = dict[str, Any]


def ledger_csv(
    start: datetime, end: datetime, language: str, merchant_id: int | None = None
) -> Iterator[bytes]:
    """What was booked in [start, end), between the opening and the closing balances."""
    if language not in LANGUAGES:
        raise ValueError(f"The language is one of {', '.join(LANGUAGES)}, not {language!r}.")
    # Without this, the export of a busy ledger could chase new postings for ever.
    end = min(end, clock.now())
    batches = _batches(min(start, end), end, merchant_id)
    cells = ((_cells(row, language) for row in batch) for batch in batches)
    return as_csv(list(_COLUMNS), cells, language)


def account_name(account: str, language: str) -> str:
    """In French, `provider:wave` is `prestataire:wave`."""
    family, colon, owner = account.partition(":")
    return f"{LANGUAGES[language].names.get(family, family)}{colon}{owner}"


def _batches(start: datetime, end: datetime, merchant: int | None) -> Iterator[Iterable[Row]]:
    # The closing balances are summed from the very lines that are written. A second query could
    # count a posting that committed after its turn had passed.
    balances: Counter[tuple[str, str]] = Counter()
    sellers: dict[str, str | None] = {}

    def balance_rows(kind: str, at: datetime) -> Iterator[Row]:
        for (account, currency), amount in sorted(balances.items()):
            row = {"account": account, "currency": currency, "seller": sellers[account]}
            yield {"booked_at_utc": at, "kind": kind, "amount_minor": amount, **row}

    for row in query(_OPENING_BALANCES, start=start, end=end, merchant=merchant):
        balances[row["account"], row["currency"]] = int(row["opening"])
        sellers[row["account"]] = row["seller"]
    yield balance_rows("opening_balance", start)

    after = {"after_time": start, "after_id": 0}
    wanted = {"end": end, "merchant": merchant, "limit": _POSTINGS_PER_BATCH}
    while lines := query(_NEXT_LINES, **after, **wanted):
        for line in lines:
            balances[line["account"], line["currency"]] += line["amount_minor"]
            sellers[line["account"]] = line["seller"]
        after = {"after_time": lines[-1]["booked_at_utc"], "after_id": lines[-1]["posting"]}
        yield lines
    yield balance_rows("closing_balance", end)


def query(sql: str, **parameters: Any) -> list[Row]:
    with connection.cursor() as cursor:
        cursor.execute(sql, parameters)
        names = [column[0] for column in cursor.description]
        return [dict(zip(names, values, strict=True)) for values in cursor.fetchall()]


def as_csv(
    columns: Sequence[str], batches: Iterable[Iterable[Iterable[object]]], code: str
) -> Iterator[bytes]:
    language = LANGUAGES[code]

    def written(rows: Iterable[Iterable[object]]) -> bytes:
        text = io.StringIO()
        # All quoted: LibreOffice splits on commas and semicolons alike unless told otherwise.
        csv.writer(text, delimiter=language.separator, quoting=csv.QUOTE_ALL).writerows(rows)
        return text.getvalue().encode()

    # Without the mark, Excel reads the file in the machine's legacy encoding.
    yield codecs.BOM_UTF8 + written([[language.names.get(name, name) for name in columns]])
    yield from map(written, batches)


def in_major_units(amount: int, currency: str, code: str) -> str:
    return format(major_units(amount, currency), "f").replace(".", LANGUAGES[code].decimal_mark)


def _cells(row: Row, code: str) -> list[object]:
    language = LANGUAGES[code]
    cells = row | {
        "kind": language.names.get(row["kind"], row["kind"]),
        "account": account_name(row["account"], code),
        "amount": in_major_units(row["amount_minor"], row["currency"], code),
    }
    for name, value in row.items():
        if isinstance(value, datetime):
            # The one form that spreadsheets read as the same date in every language.
            cells[name] = f"{value.astimezone(UTC):%Y-%m-%d %H:%M:%S}"
        elif value and name in _FREE_TEXT:
            cells[name] = as_text(value, language.separator)
    return [cells.get(name) for name in _COLUMNS]


def as_text(text: str, separator: str) -> str:
    """Put an apostrophe before whatever a spreadsheet might run, or turn into a number or date."""
    # Excel in the other language ignores our quotes, and starts a cell at its own separator.
    foreign = ";" if separator == "," else ","
    text = re.sub(rf'(?<=[{foreign}\r\n])(?=[ \t"]*[=+\-@])', "'", text)
    unaccented = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.lower()))
    words = re.findall(r"[^\W\d_]+", unaccented)
    return text if text[0].isalpha() and not _VALUE_WORDS.issuperset(words) else f"'{text}"
