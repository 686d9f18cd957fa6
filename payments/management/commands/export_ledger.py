import sys
import unicodedata
from collections.abc import Iterable
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from payments.days import day_of
from payments.management.period import add_period, period, read_month, require_order
from payments.models import Merchant
from payments.services.actions.closing.exports import FORMATS, LEDGER, Export
from payments.services.base import clock
from payments.services.ledger import LANGUAGES, NO_MERCHANT, month_after


class Command(BaseCommand):
    help = "Write the ledger, the journal or the trial balance for a period as CSV."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--format", type=str.lower, choices=FORMATS, default=LEDGER, help="default: ledger"
        )
        add_period(parser, "the beginning", "in UTC for the ledger, else in the business's zone")
        parser.add_argument(
            "--month", type=read_month, metavar="YYYY-MM", help="in place of --from and --to"
        )
        owner = parser.add_mutually_exclusive_group()
        owner.add_argument("--merchant", metavar="NAME", help="only this merchant's postings")
        owner.add_argument(
            "--no-merchant", action="store_true", help="only the postings that have no merchant"
        )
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
        month: date | None,
        language: str,
        output: str | None,
        **options: Any,
    ) -> None:
        if month and (first_day or last_day):
            raise CommandError("Give --month, or --from and --to, but not both.")
        if month:
            first_day, last_day = month, month_after(month) - timedelta(days=1)
        merchant_id = NO_MERCHANT if options["no_merchant"] else _merchant_id(options["merchant"])
        export = Export(options["format"], first_day, last_day, language, merchant_id)
        if export.format == LEDGER:
            period(first_day, last_day)  # only for its checks, which go by the day in UTC
        else:
            _check_days(first_day, last_day)
            for warning in export.warnings():
                self.stderr.write(f"Warning: {warning}")
        chunks = export.chunks()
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


def _check_days(first_day: date | None, last_day: date | None) -> None:
    require_order(first_day, last_day)
    if first_day and first_day > (today := day_of(clock.now())):
        raise CommandError(f"{first_day} is in the future: for the business, today is {today}.")


def _merchant_id(typed: str | None) -> int | None:
    if typed is None:
        return None
    ids = dict(Merchant.objects.order_by("name").values_list("name", "pk"))
    alike = [typed] if typed in ids else [name for name in ids if _plain(name) == _plain(typed)]
    if len(alike) != 1:
        names = ", ".join(map(repr, ids)) or "none"
        raise CommandError(f"No merchant is named {typed!r}. The merchants are: {names}.")
    return int(ids[alike[0]])


def _plain(name: str) -> list[str]:
    return unicodedata.normalize("NFKC", name).casefold().split()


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
