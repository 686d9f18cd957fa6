"""What is wrong with a file, and where."""

from collections.abc import Sequence

from django.utils.translation import gettext as _

from backoffice.base.secrecy import safe_text

_MOST_SHOWN = 50


class Fault(Exception):
    """The row is counted as a spreadsheet counts it, and the column has the file's own heading."""

    def __init__(self, cause: str, row: int = 0, column: str = "") -> None:
        self.row = row
        if column:
            place = _("Row %(row)s, column “%(column)s”: %(cause)s")
        else:
            place = _("Row %(row)s: %(cause)s") if row else "%(cause)s"
        super().__init__(safe_text(place % {"row": row, "column": column, "cause": cause}))


class BadFile(Exception):
    def __init__(self, faults: Sequence[Fault]) -> None:
        in_order = sorted(faults, key=lambda fault: fault.row)
        self.lines = [str(fault) for fault in in_order[:_MOST_SHOWN]]
        if more := len(in_order[_MOST_SHOWN:]):
            self.lines.append(_("Other errors, not shown: %(count)s") % {"count": more})
        super().__init__("\n".join(self.lines))
