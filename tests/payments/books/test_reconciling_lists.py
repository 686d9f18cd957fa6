"""Lists fail, lag, come in pages and grow stale. None of that may mislead reconciliation."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from payments.management.commands import reconcile as command
from payments.models import Case, Payout, Refund
from payments.providers.registry import get_provider
from payments.services.sync import comparison, fetch, reconcile
from payments.tasks import reconcile as nightly_run
from tests.payments.books.reading import (
    assert_true_books,
    days_ago,
    every_table,
    reconciled,
    run,
    succeeds,
)
from tests.payments.books.test_reconciling import earning_seller, on_each_provider
from tests.support.shop import at_once, expect, in_background

FROM_YESTERDAY = ("--from", days_ago(1))


def missed_payments(shop, provider, count):
    orders = [shop.order() for _ in range(count)]
    for order in orders:
        shop.sandbox.pay(shop.link(order, provider))
    return orders


def refund_and_payout(shop, provider):
    payout = expect(shop.payout(earning_seller(shop, provider), 20_000), 202)
    refund = expect(shop.refund(shop.paid_order(provider)), 202)
    shop.settle(rounds=2)
    return refund, payout


@on_each_provider
def test_a_list_that_fails_is_not_checked_and_hides_no_other(shop, sandbox, provider):
    shop.paid_order(provider)
    [elsewhere] = missed_payments(shop, "wave" if provider == "stripe" else "stripe", 1)
    for fault in ("error", "garbage", "drop"):
        sandbox.fault(fault, provider, "list", times=None)
        status, output = run("reconcile", *FROM_YESTERDAY)
        sandbox.heal()
        lines = [line for line in output.splitlines() if line.startswith(provider)]
        assert status == 1
        assert all("not checked" in line or "so far" in line for line in lines), output
        assert len(lines) >= 3
    assert shop.read(elsewhere)["status"] == "paid"
    assert shop.cases() == []


@on_each_provider
def test_a_half_read_list_is_not_checked(shop, sandbox, provider):
    orders = missed_payments(shop, provider, 3)
    sandbox.configure(page_size=1)
    later_page = {"stripe": "starting_after", "wave": "after="}.get(provider, "page=2")
    sandbox.fault("error", provider, "list", contains=later_page, times=None)

    output = reconciled(*FROM_YESTERDAY, "--provider", provider, status=1)
    assert f"{provider} payments: 1 listed, 1 resolved, not checked" in output
    assert shop.cases() == []

    sandbox.heal()
    assert f"{provider} payments: 3 listed, 2 resolved, agrees" in reconciled()
    assert [shop.read(order)["status"] for order in orders] == ["paid"] * 3


def test_refunds_that_may_not_be_listed_are_not_checked(shop, sandbox):
    sandbox.configure(refund_list_unauthorized=True)
    assert "flutterwave refunds: 0 listed, 0 resolved, not checked" in reconciled(status=1)


def test_a_provider_whose_key_is_gone_is_not_checked(shop, settings):
    shop.paid_order("wave")
    settings.PAYONCE_PROVIDERS = {"stripe": settings.PAYONCE_PROVIDERS["stripe"]}
    assert "not checked: The provider wave is off" in reconciled(status=1)
    assert "paystack is off" in reconciled("--provider", "paystack", status=1)


def test_having_no_provider_is_not_agreement(db, settings):
    settings.PAYONCE_PROVIDERS = {}
    assert "Nothing was checked" in reconciled(status=1)


@on_each_provider
def test_a_lagging_list_raises_no_case(shop, sandbox, provider):
    sandbox.configure(list_lag_seconds=3_600)
    refund_and_payout(shop, provider)
    before = every_table()
    assert f"{provider} payments: 0 listed, 0 resolved, not checked" in reconciled(status=1)
    assert every_table() == before


def test_a_refund_found_today_is_not_missing_from_todays_list(shop, sandbox, monkeypatch):
    order = shop.order()
    url = shop.link(order, "wave")
    shop.pay(url)
    sandbox.dashboard_refund(url)
    wave, now = get_provider("wave"), datetime.now(UTC)
    [refund] = wave.list_refunds(now - timedelta(days=1), now)
    made = now - timedelta(days=5)
    last_week = [replace(refund, occurred_at=made)]
    monkeypatch.setattr(wave, "list_refunds", lambda start, end: last_week * (start <= made))
    succeeds("reconcile", "--from", days_ago(7), "--provider", "wave")
    assert shop.read(order)["status"] == "refunded"
    shop.pass_time(hours=2)
    reconciled()


@on_each_provider
def test_a_stale_row_never_undoes_a_newer_state(shop, sandbox, monkeypatch, provider):
    refund, payout = refund_and_payout(shop, provider)
    adapter, now = get_provider(provider), datetime.now(UTC)
    for name in ("list_refunds", "list_payouts"):
        stale = list(getattr(adapter, name)(now - timedelta(days=1), now))
        assert [fact.status for fact in stale] == ["succeeded"]
        monkeypatch.setattr(adapter, name, lambda start, end, stale=stale: stale)
    sandbox.settle(sandbox.movements(kind="payout")[0]["id"], "reversed")
    if provider != "wave":
        sandbox.settle(sandbox.movements(kind="refund")[0]["id"], "failed")
    for model, thing in ((Payout, payout), (Refund, refund)):
        if provider != "wave" or thing is payout:
            fetch.fetch_transfer(model.objects.get(id=thing["id"]), "poll")
            assert model.objects.get(id=thing["id"]).status == "failed"

    before = every_table()
    reconciled()
    assert every_table() == before


def test_a_slow_page_never_undoes_what_a_webhook_told_meanwhile(shop, sandbox):
    _, payout = refund_and_payout(shop, "stripe")
    sandbox.fault("hold", "stripe", "list", when="after", contains="transfers")
    with in_background(lambda: run("reconcile", "--provider", "stripe")) as reconciliation:
        sandbox.wait_held()
        sandbox.settle(sandbox.movements(kind="payout")[0]["id"], "reversed")
        shop.deliver()
        sandbox.release()
    assert reconciliation.result()[0] == 0
    assert shop.read(payout)["status"] == "failed"
    assert_true_books(sandbox)


def test_an_object_that_cannot_be_settled_hides_no_other(shop, monkeypatch):
    orders = missed_payments(shop, "paystack", 3)
    bad, apply_fact = str(shop.sandbox.movements()[1]["id"]), comparison.apply_fact
    monkeypatch.setattr(
        comparison,
        "apply_fact",
        lambda fact, seen: 1 / 0 if fact.id == bad else apply_fact(fact, seen),
    )
    assert f"3 listed, 2 resolved, not checked: {bad}: ZeroDivisionError" in reconciled(status=1)
    assert [shop.read(order)["status"] for order in orders] == ["paid", "open", "paid"]


def test_an_object_that_cannot_be_read_is_not_called_missing(shop, sandbox):
    sandbox.configure(list_lag_seconds=3_600)
    shop.paid_order("paystack")
    sandbox.fault("error", "paystack", "read", times=None)
    assert "paystack payments: 0 listed, 0 resolved, not checked" in reconciled(status=1)
    assert shop.cases() == []


@pytest.mark.parametrize(
    ("change", "theirs"), [({"received": 900}, "shows 900"), ({"status": "canceled"}, "canceled")]
)
def test_a_payment_that_changed_at_the_provider_has_one_case(shop, monkeypatch, change, theirs):
    shop.paid_order("paystack")
    paystack = get_provider("paystack")
    changed = replace(paystack.read_payment(str(shop.sandbox.movements()[0]["id"])), **change)
    monkeypatch.setattr(paystack, "list_payments", lambda *period: [changed])
    reconciled()
    monkeypatch.setattr(paystack, "read_payment", lambda name: changed)
    assert theirs in reconciled(status=1)
    assert shop.cases() == ["difference"]


def test_only_the_chosen_days_and_provider_are_compared(shop, monkeypatch):
    orders = missed_payments(shop, "stripe", 2)
    succeeds("reconcile", "--to", days_ago(3), "--provider", "stripe")
    succeeds("reconcile", "--provider", "paystack")
    assert [shop.read(order)["status"] for order in orders] == ["open", "open"]

    monkeypatch.setattr(command, "_PROGRESS_SECONDS", 0)
    assert "stripe payments: 1 so far" in succeeds("reconcile", "--provider", "stripe")
    assert [shop.read(order)["status"] for order in orders] == ["paid", "paid"]


def test_the_nightly_run_is_harmless_if_started_twice(shop, sandbox, monkeypatch):
    monkeypatch.setattr(reconcile, "RECENT", timedelta(days=1))
    seller = shop.seller("wave", payouts="automatic")
    order = shop.order(splits=[{"seller": seller["id"], "amount": 25_000}])
    sandbox.pay(shop.link(order, "stripe"))
    sandbox.stray_payment("paystack", 700, "XOF")
    sandbox.dashboard_payout("paystack", 300, "XOF")
    sandbox.configure(refund_list_unauthorized=True)

    at_once(nightly_run.run, nightly_run.run)
    shop.settle()
    assert (shop.events(order), shop.moved("payout", "wave")) == (
        ["order.paid", "payout.succeeded"],
        [25_000],
    )
    assert sorted(shop.cases()) == ["difference", "unmatched", "unmatched"]
    assert "refunds at flutterwave were not checked" in Case.objects.get(kind="difference").detail
    assert_true_books(sandbox)

    for unauthorized, open_cases in ((False, 0), (True, 1)):
        sandbox.configure(refund_list_unauthorized=unauthorized)
        nightly_run.run()
        assert shop.cases().count("difference") == open_cases
