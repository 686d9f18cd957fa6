"""What finance does, and what it then reads."""

import pytest
from django.utils import timezone

from payments.models import Case
from payments.services.actions.entries import make_entry
from payments.services.actions.unmatched import assign
from payments.services.ledger import unmatched_amounts
from payments.services.sync import compare_balances
from tests.payments.books.reading import succeeds


def slow(value):
    return pytest.param(value, marks=pytest.mark.slow)


def compared(account, currency="XOF"):
    [row] = [row for row in compare_balances([account]) if row.currency == currency]
    if row.unexplained is not None:
        assert row.provider == row.ledger + row.in_transit + row.unexplained
    return row


def assert_explained(shop, account, balance, in_transit=0):
    row = compared(account)
    assert (row.provider, row.in_transit, row.unexplained) == (balance, in_transit, 0)
    assert row.not_checked == ""
    assert "difference" not in shop.cases()
    succeeds("verify_books")


def enter(kind, provider, amount, currency="XOF", **fields):
    usual = {"day": timezone.now().date(), "reason": "Statement 12", "reference": "first"}
    terms = {"provider": provider, "amount": amount, "currency": currency, "by": "finance"}
    return make_entry(kind, **terms, **usual | fields)


def assign_all(owner, target=None, **options):
    made = assign(unmatched_amounts(), owner, target, by="finance", reason="Checked", **options)
    succeeds("verify_books")
    return made


def open_details():
    return [" ".join(case.detail.split()) for case in Case.objects.filter(closed_at=None)]
