"""What the templates draw as a table, and as a button."""

from collections.abc import Sequence
from dataclasses import dataclass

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
    rows: Sequence[tuple[Sequence[object], Sequence[Button]]]
    # Where the rest is, if there are more rows.
    more: str = ""
    # What that link says, if it leads to something other than more of these rows.
    more_title: object = ""

    @property
    def columns(self) -> list[tuple[object, bool]]:
        """Each header, and whether its column has amounts, which are aligned on the right."""
        return [
            (header, any(isinstance(cells[place], Money) for cells, _buttons in self.rows))
            for place, header in enumerate(self.headers)
        ]

    @property
    def labelled_rows(self) -> list[tuple[list[tuple[object, bool, object]], Sequence[Button]]]:
        columns = self.columns
        return [
            ([(*column, cell) for column, cell in zip(columns, cells, strict=True)], buttons)
            for cells, buttons in self.rows
        ]
