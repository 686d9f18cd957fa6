"""Finance closes a month, numbers the accounts and exports the journal."""

import re

import pytest

from payments import tasks
from payments.models import ClosedMonth, History, MonthCheck
from payments.services import ledger
from tests.backoffice.staff import Staff
from tests.backoffice.test_whole_french import english_phrases
from tests.payments.books.closing.steps import book, export, only_these_providers
from tests.payments.books.reading import succeeds

JUNE, NUMBERS = "/admin/months/2024-06/", "/admin/account-numbers/"
EXPORT = "/admin/payments/posting/export/"
PERIOD = {"first": "2024-06-01", "last": "2024-06-30", "language": "en"}


@pytest.fixture
def shop(shop, settings):
    only_these_providers(shop, settings, "flutterwave")
    book(25_000, "2024-06-10 12:00")
    return shop


def read_providers(shop, finance):
    calls = len(shop.sandbox.calls())
    page = finance.act(f"{JUNE}check/")
    assert len(shop.sandbox.calls()) == calls
    tasks.check_month("2024-06-01")
    return page


def test_only_finance_has_these_pages(db):
    operator = Staff("operator")
    pages = [
        "/admin/months/",
        JUNE,
        f"{JUNE}check/",
        f"{JUNE}close/",
        NUMBERS,
        f"{NUMBERS}syscohada/",
    ]
    for address in pages:
        assert operator.client.get(address).status_code == 403
        assert operator.client.post(address).status_code == 403
    finance = Staff("finance")
    for name in ("2024-13", "0001-01", "9999-12", "june"):
        assert finance.get(f"/admin/months/{name}/").status_code == 404


def test_finance_has_a_worker_read_the_providers_then_closes_once(shop, finance):
    assert "June 2024 To close" in finance.read("/admin/months/")
    page = finance.read(JUNE)
    assert "have not been read" in page
    assert "Close the month" not in page
    assert "The providers are being read" in read_providers(shop, finance)
    assert "Every list is reconciled" in finance.read(JUNE)

    form = finance.open(f"{JUNE}close/")
    assert "This month is closed" in finance.submit(form)
    assert "nothing was done" in finance.submit(form)
    assert ClosedMonth.objects.get().closed_by == "kofi"
    assert "kofi Closed a month" in Staff("administrator").read("/admin/audit/")


def test_a_reading_counts_for_a_day(shop, finance):
    read_providers(shop, finance)
    form = finance.open(f"{JUNE}close/")
    shop.pass_time(hours=25)
    MonthCheck.objects.update(ends_at=ledger.month_of(MonthCheck.objects.get().first_day).end)
    assert "have not been read" in finance.submit(form)
    assert not ClosedMonth.objects.exists()


def test_a_signature_needs_the_box_and_a_reason(shop, finance):
    shop.sandbox.configure(refund_list_unauthorized=True)
    read_providers(shop, finance)
    assert "with your signature" in finance.read(JUNE)
    form = finance.open(f"{JUNE}close/")
    assert "required" in finance.submit(form)
    assert "Say why" in finance.submit(form, reason="", signed="on")
    assert "Signed for The refunds at Flutterwave" in finance.submit(form, "Seen", signed="on")


def test_account_numbers_start_from_the_example_are_audited_and_refuse_a_stale_page(finance):
    example = finance.get(f"{NUMBERS}syscohada/").text
    assert "accountant confirm" in example
    typed = dict(re.findall(r'name="([\w:]+_[01])" value="(.*?)"', example))
    assert (typed["sales_0"], ledger.present_chart()) == ("7011", {})

    form, colleagues = finance.open(f"{NUMBERS}syscohada/"), finance.open(NUMBERS)
    page = finance.submit(form, **typed | {"bank_0": "=1"})
    assert "A number starts with" in page
    assert "are saved" in finance.submit(form, **typed)
    assert ledger.present_chart() == ledger.syscohada_example()
    assert "nothing was done" in finance.submit(colleagues, bank_0="512")
    assert "bank: – → 521 Banques locales" in History.objects.get(source="kofi").detail


def test_the_export_warns_of_a_period_that_is_not_over_or_not_reconciled(shop, finance):
    assert "This period is not over" in finance.read(EXPORT)
    for format in ("ledger", "journal"):
        page = finance.read(EXPORT, format=format, **PERIOD)
        assert "not reconciled with Flutterwave" in page
        assert "not over" not in page
    anyway = finance.get(EXPORT, format="journal", warned="2024-06-01-2024-06-30", **PERIOD)
    assert anyway.getvalue() == export("--month", "2024-06")

    succeeds("reconcile", "--from", "2024-06-01", "--to", "2024-06-20")
    assert "not reconciled" in finance.read(EXPORT, format="journal", **PERIOD)
    succeeds("reconcile", "--from", "2024-06-21", "--to", "2024-06-30")
    assert "not reconciled" not in finance.read(EXPORT, format="journal", **PERIOD)
    succeeds("close_period", "2024-06")
    assert finance.get(EXPORT, format="journal", **PERIOD).streaming


def test_the_page_shows_the_trial_balance_of_one_merchant_or_of_all(shop, finance):
    book(1_999, "2024-05-10 12:00", currency="EUR", merchant=shop.merchant)
    page = finance.read(EXPORT, show=1, **PERIOD)
    assert "Bank €19.99 €0.00 €0.00 €19.99" in page
    assert "All accounts 0 F CFA 25 000 F CFA 25 000 F CFA 0 F CFA" in page
    assert "XOF" not in finance.read(EXPORT, show=1, merchant=shop.merchant.pk, **PERIOD)


def test_the_pages_are_whole_in_french(shop):
    finance = Staff("finance", language="fr")
    shop.sandbox.configure(refund_list_unauthorized=True)
    pages = [finance.read(JUNE), finance.read(f"{JUNE}check/"), read_providers(shop, finance)]
    pages += map(finance.read, ["/admin/months/", f"{JUNE}close/", NUMBERS, EXPORT])
    pages += [finance.read(EXPORT, show=1, **PERIOD), finance.act(f"{JUNE}close/", signed="on")]
    assert "Juin 2024" in pages[0]
    text = re.sub("«.*?»", "", " ".join(pages))
    assert [phrase for phrase in english_phrases() if phrase in text] == []
