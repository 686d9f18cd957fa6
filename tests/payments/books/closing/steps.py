"""Postings at chosen times, and the files that show them."""

import csv
import io
import re
import shutil
import subprocess
import uuid
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import pytest
from django.core.management import call_command
from django.db import transaction

from payments.services.ledger import posting
from payments.services.ledger.posting import Entry
from tests.payments.books.reading import succeeds

JUNE = date(2024, 6, 1)
MANUAL = Path(__file__).parents[4] / "docs/journal.md"


def at(text):
    return datetime.fromisoformat(text if "+" in text else f"{text}+00:00")


def subject(currency="XOF", reference="", merchant=None):
    names = {"id": uuid.uuid4().hex, "provider": "", "provider_id": reference}
    return SimpleNamespace(currency=currency, merchant_id=merchant and merchant.pk, **names)


@transaction.atomic
def book(amount, when, about=None, *, fact="", debit="bank", credit="sales", **terms):
    about = about or subject(**terms)
    entries = [Entry(debit, "gross", amount), Entry(credit, "merchant_share", -amount)]
    posting.post(fact or about.id, about, entries, provider_time=when and at(when))
    return about


def close(month="2024-06"):
    assert f"{month} is closed." in succeeds("close_period", month)


def export(*options, format="journal", warnings=None):
    with TemporaryDirectory() as folder:
        path = Path(folder) / "export.csv"
        arguments = ["--format", format, "--output", path, *options]
        call_command("export_ledger", *arguments, stderr=warnings or io.StringIO())
        return path.read_bytes()


def rows_of(data, separator=","):
    text = io.StringIO(data.decode("utf-8-sig"), newline="")
    return list(csv.DictReader(text, delimiter=separator))


def debits(month, *options):
    rows = rows_of(export("--month", month, *options))
    return [int(row["amount_minor"]) for row in rows if row["kind"] == "gross"]


def only_these_providers(shop, settings, *names):
    """Wave's statement takes a call a day. Each account starts with nothing."""
    settings.PAYONCE_PROVIDERS = {name: settings.PAYONCE_PROVIDERS[name] for name in names}
    shop.sandbox.configure(opening_float=0)


def by_hledger(folder, journals, *query):
    """Each account's balance in each currency, by the rules that the manual gives."""
    if not shutil.which("hledger"):
        pytest.skip("needs hledger")
    (rules,) = re.findall(r"^```hledger\n(.*?)^```", MANUAL.read_text(), re.S | re.M)
    (folder / "payonce.rules").write_text(rules)
    command = ["hledger", "--rules-file", "payonce.rules"]
    for number, data in enumerate(journals):
        (folder / f"{number}.csv").write_bytes(data)
        command += ["-f", f"{number}.csv"]
    command += ["balance", "--no-total", "--output-format", "csv", *query]
    environment = {"LANG": "C.UTF-8", "PATH": str(Path(shutil.which("hledger")).parent)}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr
    return {
        (currency, row["account"]): Decimal(amount)
        for row in rows_of(done.stdout)
        for amount, currency in re.findall(r"(-?[\d.]+) ([A-Z]{3})", row["balance"])
    }


def column(trial_balance, name, sign=1):
    cells = {(row["currency"], row["account"]): row[name] for row in rows_of(trial_balance)}
    return {key: sign * Decimal(cell) for key, cell in cells.items() if Decimal(cell)}
