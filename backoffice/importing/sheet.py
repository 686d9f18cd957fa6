"""A file's cells, from CSV as spreadsheets save it."""

import csv
import io
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

import charset_normalizer
from django.utils.translation import gettext as _

from backoffice.base.display import number
from backoffice.importing.columns import folded, names_by_heading
from backoffice.importing.faults import Fault

# The confirmation carries the file back in base 64, within Django's limit on a form.
MAX_KILOBYTES = 500
MAX_BYTES = MAX_KILOBYTES * 1000
# One transaction writes them all, and a payment for one of its sellers waits for it.
MAX_ROWS = 1000
_MOST_TITLE_ROWS = 20
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
# How .xlsx, .ods and .numbers, then .xls and PDF begin.
_NOT_TEXT = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"%PDF")


@dataclass(frozen=True)
class Sheet:
    # By a column's name, its heading in the file.
    headings: dict[str, str]
    ignored: list[str]
    # By a row's number, its cells by their column's name.
    rows: dict[int, dict[str, str]]


def read_sheet(data: bytes) -> Sheet:
    # Excel hides a first line that names the separator, so it has no row number.
    text = re.sub(r'\A"?sep=.[^\r\n]*(\r\n?|\n)', "", _text_of(data), flags=re.IGNORECASE)
    known = names_by_heading()
    separator, header_row = _find_header(text, known)
    records = islice(_records(text, separator), header_row - 1, None)
    header = [heading.strip() for heading in next(records)[1]]
    names = [known.get(folded(heading), "") for heading in header]
    for index, name in enumerate(names):
        if name and name in names[:index]:
            cause = _("It means the same as the column “%(other)s”. Keep one of them.")
            raise Fault(cause % {"other": header[names.index(name)]}, header_row, header[index])

    rows: dict[int, dict[str, str]] = {}
    for row, cells in records:
        if not "".join(cells).strip():
            continue
        if len(rows) == MAX_ROWS:
            cause = _("The file has more than %(limit)s rows. Split it into several.")
            raise Fault(cause % {"limit": number(MAX_ROWS)})
        _require_headings(row, cells, header)
        rows[row] = {name: cell for name, cell in zip(names, cells, strict=False) if name}
    if not rows:
        raise Fault(_("The file has its headings, but no seller under them."))
    columns = list(zip(names, header, strict=True))
    ignored = [heading for name, heading in columns if heading and not name]
    return Sheet({name: heading for name, heading in columns if name}, ignored, rows)


def _text_of(data: bytes) -> str:
    if len(data) > MAX_BYTES:
        cause = _("The file is larger than %(limit)s kB. Split it into several.")
        raise Fault(cause % {"limit": MAX_KILOBYTES})
    if data.startswith(_NOT_TEXT):
        raise Fault(_("This is a workbook or a PDF, not a CSV file. Save the sheet as CSV UTF-8."))
    decoded = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=10).best()
    if decoded is None:
        raise Fault(_("The file's encoding cannot be read. Save the sheet as CSV UTF-8."))
    if not str(decoded).strip():
        raise Fault(_("The file is empty."))
    return str(decoded)


def _find_header(text: str, known: Mapping[str, str]) -> tuple[str, int]:
    """The separator, and the row, that give the most headings. A title may stand above them."""
    found = []
    for separator in ",;\t|":
        with suppress(Fault):  # quotes are out of place under any separator but the file's own
            for row, cells in islice(_records(text, separator), _MOST_TITLE_ROWS + 1):
                names = {known.get(folded(cell)) for cell in cells} - {None}
                if "reference" in names:
                    found.append((-len(names), row, separator))
    if not found:
        raise Fault(
            _("No row has the heading “Reference”. Start the file with the template's headings.")
        )
    _count, row, separator = min(found)
    return separator, row


def _records(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    lines = io.StringIO(text, newline="")
    reader, row = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True), 0
    try:
        for row, cells in enumerate(reader, 1):
            yield row, cells
    except csv.Error:
        raise Fault(_("A quotation mark is not closed, or is out of place."), row + 1) from None


def _require_headings(row: int, cells: list[str], header: list[str]) -> None:
    """An unquoted 1250,50 is two cells, and would otherwise be read as 1250."""
    stray = any(cell.strip() and not heading for cell, heading in zip(cells, header, strict=False))
    if stray or len(cells) > len(header):
        cause = _(
            "It has a cell under no heading. If a name or an amount contains the separator, "
            "put it in quotation marks."
        )
        raise Fault(cause, row)
