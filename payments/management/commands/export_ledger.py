import sys
from collections.abc import Iterable
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from payments.management.period import add_period, period
from payments.services.ledger import LANGUAGES, ledger_csv


class Command(BaseCommand):
    help = "Write the ledger for a period as CSV, with opening and closing balances."

    def add_arguments(self, parser: CommandParser) -> None:
        add_period(parser, "the beginning")
        parser.add_argument(
            "--language",
            type=str.lower,
            choices=list(LANGUAGES),
            default="en",
            help="that of the spreadsheet which will open the file (default: en)",
        )
        parser.add_argument("--output", metavar="FILE", help="default: standard output")

    def handle(
        self,
        *args: Any,
        first_day: date | None,
        last_day: date | None,
        language: str,
        output: str | None,
        **options: Any,
    ) -> None:
        chunks = ledger_csv(*period(first_day, last_day), language)
        try:
            if output in (None, "-"):
                sys.stdout.buffer.writelines(chunks)
                sys.stdout.buffer.flush()
            else:
                _save(chunks, Path(str(output)).expanduser().resolve())
        except OSError as error:
            raise CommandError(
                f"Cannot write {output or 'the export'}: {error.strerror}."
            ) from None


def _save(chunks: Iterable[bytes], path: Path) -> None:
    """An export that fails half-way leaves no partial file, and spares the one that was there."""
    if path.exists() and not path.is_file():
        raise CommandError(f"{path} is not a file. Give --output a file's name.")
    with TemporaryDirectory(dir=path.parent, prefix=".export-") as folder:
        draft = Path(folder) / path.name
        with draft.open("wb") as file:
            file.writelines(chunks)
        if path.exists():
            draft.chmod(path.stat().st_mode)
        draft.replace(path)
