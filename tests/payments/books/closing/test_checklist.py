"""What `payonce close_period` asks before it closes a month."""

from datetime import timedelta

import pytest

from payments.days import day_of
from payments.management.commands import close_period
from payments.models import Case, ClosedMonth, History, MonthCheck, Operation, Payment, Recovery
from payments.services import ledger
from payments.services.actions.closing.checklist import checklist
from payments.services.actions.entries import make_entry, reverse_entry
from payments.services.base import clock
from tests.backoffice import situations
from tests.payments.books.closing.steps import (
    JUNE,
    at,
    close,
    move_postings_to,
    only_these_providers,
)
from tests.payments.books.reading import run, succeeds


@pytest.fixture
def shop(shop, settings):
    only_these_providers(shop, settings, "paystack", "flutterwave")
    return shop


def refused(*options, month="2024-06"):
    status, said = run("close_period", month, *options)
    assert (status, ClosedMonth.objects.count()) == (1, 0), said
    return said.partition("cannot be closed")[2]


def kept():
    return {str(words): standing for standing, words in checklist(ledger.month_of(JUNE))}


@pytest.mark.parametrize("typed", ["2024-06", " 2024/6 ", "06/2024"])
def test_a_month_is_read_as_people_type_it(books, typed):
    assert "2024-06 can be closed" in succeeds("close_period", typed, "--check")
    assert not ClosedMonth.objects.exists()


@pytest.mark.parametrize("typed", ["2024-13", "june", "2024-06-30", "24-06", "0000-01", "9999-12"])
def test_anything_else_is_refused_with_the_cause(books, typed):
    assert "is not a month" in run("close_period", typed)[1]


def test_a_month_that_is_not_over_and_a_recovery_are_both_named_and_nobody_is_asked(shop):
    now = clock.now()
    Recovery.objects.create(sign="restart", records_end_at=now, noticed_at=now, lists_whole_at=now)
    said = refused(month=str(ledger.month_at(now)))
    assert "not over" in said
    assert "A recovery is under way" in said
    assert shop.sandbox.calls() == []


def test_a_list_that_fails_cannot_be_signed_for_until_it_has_failed_for_a_day(shop):
    shop.sandbox.fault("error", "paystack", times=None)
    assert "The payments at paystack were not checked" in refused("--sign", "It is down")
    check = MonthCheck.objects.get()
    for result in (*check.lists, *check.balances):
        result["failing_since"] = (check.read_at - timedelta(days=1)).isoformat()
    check.save()
    assert "add --sign" in refused()
    shop.sandbox.heal()
    close()
    assert "to_sign" not in kept().values()


def test_finance_signs_for_a_list_that_the_key_may_never_read(shop):
    shop.sandbox.configure(refund_list_unauthorized=True)
    assert "The refunds at flutterwave were not checked" in refused()
    assert "reason" in run("close_period", "2024-06", "--sign", " ")[1]
    succeeds("close_period", "2024-06", "--sign", "Seen in the dashboard")
    (signed,) = [words for words, standing in kept().items() if standing == "to_sign"]
    line = History.objects.get(what="staff.sign_month")
    assert (line.source, line.detail) == ("command line", f"Seen in the dashboard · {signed}")


def test_a_balance_that_the_key_may_never_read_needs_a_signature_too(shop, settings):
    shop.paid_order("paystack")
    settings.PAYONCE_PROVIDERS = {"flutterwave": settings.PAYONCE_PROVIDERS["flutterwave"]}
    assert "The balance at paystack was not checked" in refused()
    succeeds("close_period", "2024-06", "--sign", "The account is closed")


def test_a_difference_prevents_closing_while_its_case_is_open(shop, monkeypatch):
    monkeypatch.setattr(close_period, "_PROGRESS_SECONDS", 0)
    shop.paid_order("paystack")
    Payment.objects.update(created_at=at("2024-06-10 12:00"), provider_id="404")
    status, said = run("close_period", "2024-06", "--sign", "Never mind")
    assert status == 1
    assert "paystack payments: 0 so far" in said
    assert "The lists are not reconciled. Open cases: 1" in said
    assert "does not know it" in said
    Case.objects.update(closed_at=clock.now(), closed_by="kofi")
    assert not any("not reconciled" in words for words in kept())


def test_a_balance_needs_its_opening_and_then_an_explanation(shop):
    shop.paid_order("paystack")
    shop.sandbox.configure("flutterwave", opening_float=50_000)
    assert "flutterwave has no opening balance" in refused("--sign", "Never mind")
    shop.sandbox.configure("flutterwave", opening_float=0)
    shop.sandbox.top_up("paystack", "XOF", 700)
    assert "At paystack, 700" in refused("--sign", "Never mind")


def test_unknown_outcomes_at_the_cut_off_are_listed_and_kept(shop):
    situations.unknown_refund(shop)
    call = Operation.objects.get(kind="refund")
    assert "No outcome from before the cut-off" in succeeds("close_period", "2024-06", "--check")
    Operation.objects.filter(id=call.id).update(first_sent_at=at("2024-06-30 23:59"))
    assert f"({call.order.reference})" in succeeds("close_period", "2024-06")
    Operation.objects.filter(id=call.id).update(status="refused")
    assert any(call.order.reference in words and "25" in words for words in kept())


def test_a_month_does_not_close_without_the_opening_of_an_account_that_it_used(shop):
    shop.paid_order("paystack")
    shop.sandbox.top_up("paystack", "XOF", 700)
    run("balances")
    today, by = day_of(clock.now()), {"by": "kofi", "reason": "Before PayOnce"}
    terms = {"provider": "paystack", "amount": 700, "currency": "XOF", **by}
    move_postings_to(at("2024-06-10 12:00"))
    late = make_entry("opening", day=today, reference="late", **terms)
    assert "is dated after this month" in refused("--sign", "Never mind")
    reverse_entry(late, day=today, **by)
    make_entry("opening", day=JUNE, reference="in time", **terms)
    close()
