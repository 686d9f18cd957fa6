"""The pay button, payout runs and their schedules."""

import re

import pytest

from backoffice.pages import run_start
from payments.models import History, Payout, PayoutRun, PayoutSchedule
from payments.services.actions import pause
from tests.backoffice.staff import Staff, page_of, text_of
from tests.payments.books.conftest import backup
from tests.payments.books.reading import succeeds
from tests.payments.runs.steps import earn, paid, refuse_payouts, run_now, sellers_owed
from tests.support.shop import at_once, expect

__all__ = ["backup"]

NEW_RUN = "/admin/payments/payoutrun/start_run/"
NEW_SCHEDULE = "/admin/payments/payoutschedule/add_schedule/"


def pay_page(seller):
    return page_of("seller", seller["id"], "pay_seller")


def askers():
    return set(History.objects.filter(what="payout.pending").values_list("source", flat=True))


def test_a_double_click_pays_a_part_once(shop, finance):
    (seller,) = sellers_owed(shop, 25_000)
    page = finance.read(pay_page(seller))
    assert "25 000 F CFA available" in page
    assert seller["destination"]["mobile"] in page
    form = finance.open(pay_page(seller))
    assert "less than this payout" in finance.submit(form, amount="25 001")
    assert "no decimals" in finance.submit(form, amount="10,5")

    def click():
        return finance.submit_in_another_tab(form, amount="10.000 FCFA", description="Mai")

    assert sorted("is under way to" in page for page in at_once(click, click)) == [False, True]
    finance.act(pay_page(seller), amount="10000")
    shop.work()
    assert (paid(shop), askers()) == ([10_000, 10_000], {"kofi"})
    assert Payout.objects.filter(description="Mai").count() == 1


def test_a_page_pays_nothing_after_another_payout_or_a_new_destination(shop, finance):
    (seller,) = sellers_owed(shop, 25_000)
    form = finance.open(pay_page(seller))
    expect(shop.payout(seller, 5000), 202)
    assert "nothing was done" in finance.submit(form, amount="5000")
    form = finance.open(pay_page(seller))
    expect(shop.post(f"sellers/{seller['id']}", {"destination": {"mobile": "+221770009999"}}), 200)
    assert "nothing was done" in finance.submit(form, amount="5000")
    assert Payout.objects.count() == 1


@pytest.mark.slow
def test_the_button_takes_a_currency_and_says_why_the_payout_waits(shop):
    finance, seller = Staff("finance", language="fr"), shop.seller("stripe")
    earn(shop, (seller, 1999), currency="EUR")
    assert 'value="19,99"' in finance.get(pay_page(seller)).text
    earn(shop, (seller, 5000))
    pause.pause("awa")
    assert "suspendues" in finance.act(pay_page(seller), currency="EUR", amount="19,99 €")
    assert list(Payout.objects.values_list("amount", "currency")) == [(1999, "EUR")]


@pytest.mark.slow
def test_the_same_press_after_a_restore_finds_its_payout(shop, finance, backup):
    (seller,) = sellers_owed(shop, 25_000)
    backup.take()
    finance.act(pay_page(seller), amount="10000")
    shop.settle(rounds=1)
    backup.restore()
    shop.settle(rounds=1)
    assert "nothing more was sent" in finance.act(pay_page(seller), amount="10000")
    succeeds("resume")
    shop.settle(rounds=2)
    assert paid(shop) == [10_000]


@pytest.mark.slow
def test_a_run_is_previewed_and_then_started_once(shop, finance, monkeypatch):
    monkeypatch.setattr(run_start, "PAGE_SIZE", 2)
    sellers_owed(shop, 5000, 6000, 900)
    shop.sandbox.set_balance("wave", "XOF", 4000)
    address = f"{NEW_RUN}?merchant={shop.merchant.pk}&currency=XOF&minimum="
    assert "in figures" in finance.read(f"{address}many")

    response = finance.get(f"{address}1+000+F")
    for words in ("pays 11 000 F CFA in all", "Wave is short of 7 000 F CFA", "the run's minimum"):
        assert words in text_of(response)
    following = re.findall(r'href="([^"]*after=seller[^"]*)"', response.text)[0]
    assert "900 F CFA Left out" in finance.read(following.replace("&amp;", "&"))
    shop.sandbox.fault("error", "wave", times=None)
    assert "The balance at Wave could not be read" in finance.read(f"{address}1000")
    shop.sandbox.heal()
    shop.sandbox.set_balance("wave", "XOF", None)
    assert not PayoutRun.objects.exists()

    form = finance.open(f"{address}1000")
    pages = at_once(*[lambda: finance.submit_in_another_tab(form)] * 2)
    assert sorted("Preparing: 0 of 3" in page for page in pages) == [False, True]
    shop.settle(rounds=1)
    assert (paid(shop), askers()) == ([5000, 6000], {"kofi"})
    assert "succeeded: 2 of 2" in finance.read(page_of("payoutrun", PayoutRun.objects.get().id))


@pytest.mark.slow
def test_a_runs_page_says_what_waits_and_retries_its_failures_once(shop, finance, viewer):
    sellers_owed(shop, 5000, 6000)
    refuse_payouts(shop, times=2)
    run = run_now(shop)
    assert "Failed, and not yet retried" in viewer.read(page_of("payoutrun", run["id"]))
    listed = viewer.read("/admin/payments/runline/", q=run["id"], status="failed")
    assert "Rows in all: 2" in listed

    form = finance.open(page_of("payoutrun", run["id"], "retry_run"))
    pause.pause("awa")
    assert "are being retried" in finance.submit(form)
    assert "nothing was done" in finance.submit(form)
    shop.work()
    page = viewer.read(page_of("payoutrun", run["id"]))
    assert "Not sent yet, because outgoing money is paused 2 11 000 F CFA" in page
    french = Staff("viewer", "fatou", language="fr")
    assert "Pas encore envoyés" in french.read(page_of("payoutrun", run["id"]))
    pause.resume("awa")
    shop.settle(rounds=1)
    assert paid(shop) == [5000, 6000]
    assert "kofi" in askers()


def test_finance_adds_changes_and_stops_a_schedule(shop, finance):
    terms = {"merchant": shop.merchant.pk, "currency": "XOF", "minimum": "5 000", "hour": 9}
    assert "Say on which day" in finance.act(NEW_SCHEDULE, frequency="monthly", **terms)
    assert "Weekly: Friday" in finance.act(NEW_SCHEDULE, frequency="weekly", weekday=5, **terms)
    assert "already has a schedule" in finance.act(NEW_SCHEDULE, frequency="daily", **terms)
    schedule = PayoutSchedule.objects.get()
    assert (schedule.minimum, schedule.due_at.isoweekday()) == (5000, 5)

    assert "it is stopped" in finance.act(page_of("payoutschedule", schedule.pk, "stop_schedule"))
    change = page_of("payoutschedule", schedule.pk, "set_schedule")
    assert "Its next run is on" in finance.act(change, frequency="monthly", day=31, hour=6)
