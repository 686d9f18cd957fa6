from datetime import timedelta

import pytest
from django.db import DatabaseError, transaction
from django.utils import timezone

from payments.models import FinanceEntry, History, Posting
from payments.services.actions.entries import reverse_entry
from payments.services.base.errors import Invalid, Refusal
from tests.payments.balances.steps import enter
from tests.payments.books.reading import succeeds
from tests.support.shop import at_once


def test_each_entry_is_booked_on_its_day_audited_and_undone_by_one_reversal(shop):
    day = timezone.now().date() - timedelta(days=3)
    entries = [
        enter("top_up", "stripe", 9_000, day=day),
        enter("withdrawal", "stripe", -2_000, day=day),
        enter("write_off", "stripe", -30, day=day),
        enter("conversion", "stripe", -6_560, bought=1_000, bought_currency="EUR", day=day),
    ]
    francs = {"provider:stripe": 410, "bank": -7_000, "write_off": 30, "conversion": 6_560}
    assert shop.ledger() == francs
    assert shop.ledger("EUR") == {"provider:stripe": 1_000, "conversion": -1_000}
    assert {posting.provider_time.date() for posting in Posting.objects.all()} == {day}
    assert History.objects.filter(what__startswith="staff.", detail="Statement 12").count() == 4
    succeeds("verify_books")

    for entry in entries:
        reversal = reverse_entry(entry, day=day, reason="Wrong account", by="finance")
        assert reverse_entry(entry, day=day, reason="Again", by="finance") == reversal
    assert shop.ledger() == shop.ledger("EUR") == {}
    succeeds("verify_books")
    with pytest.raises(Refusal):
        reverse_entry(reversal, day=day, reason="Right after all", by="finance")
    for change in (lambda rows: rows.update(amount=1), lambda rows: rows.delete()):
        with pytest.raises(DatabaseError), transaction.atomic():
            change(FinanceEntry.objects.filter(id=reversal.id))


def test_two_submits_at_once_book_once(shop):
    at_once(*[lambda: enter("top_up", "wave", 500)] * 2)
    assert shop.ledger() == {"provider:wave": 500, "bank": -500}


@pytest.mark.parametrize(
    ("field", "kind", "amount", "changes"),
    [
        ("amount", "top_up", -1, {}),
        ("amount", "write_off", 0, {}),
        ("reason", "top_up", 1, {"reason": " "}),
        ("currency", "top_up", 1, {"currency": "XXX"}),
        ("day", "top_up", 1, {"day": timezone.now().date() + timedelta(days=2)}),
        ("bought_currency", "conversion", -1, {"bought": 1, "bought_currency": "XOF"}),
    ],
)
def test_bad_terms_name_their_field(db, field, kind, amount, changes):
    with pytest.raises(Invalid) as error:
        enter(kind, "wave", amount, **changes)
    assert error.value.field == field


def test_an_opening_balance_needs_a_reading_that_asks_for_one(db):
    with pytest.raises(Refusal, match="must be read first"):
        enter("opening", "wave", 500)
