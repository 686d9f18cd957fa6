"""What the templates draw as a table, and as a button."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

from backoffice.base.display import Money


@dataclass(frozen=True)
class Button:
    title: object
    address: str
    is_grave: bool = False


@dataclass(frozen=True)
class Table:
    title: object
    headers: Sequence[object]
    # The cells of each row.
    rows: Sequence[Sequence[object]]
    # Where the rest is, if there are more rows.
    more: str = ""
    # What that link says, if it leads to something other than more of these rows.
    more_title: object = ""
    # Those beside each row, if the rows have any.
    buttons: Sequence[Sequence[Button]] = ()

    @property
    def columns(self) -> list[tuple[object, bool]]:
        """Each header, and whether its column has amounts, which are aligned on the right."""
        return [
            (header, any(isinstance(cells[place], Money) for cells in self.rows))
            for place, header in enumerate(self.headers)
        ]

    @property
    def labelled_rows(self) -> list[tuple[list[tuple[object, bool, object]], Sequence[Button]]]:
        columns = self.columns
        return [
            ([(*column, cell) for column, cell in zip(columns, cells, strict=True)], buttons)
            for cells, buttons in zip_longest(self.rows, self.buttons, fillvalue=())
        ]
