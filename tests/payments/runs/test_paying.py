from dataclasses import replace

import pytest

from payments.models import Operation, PayoutRun, Seller
from payments.providers.interface import Limits
from payments.providers.wave.adapter import Wave
from payments.services.actions import pause, resolutions
from payments.services.actions.runs import making
from payments.services.ledger.verifying import differences
from payments.services.sync.poll import due_work
from tests.payments.books.reading import every_table
from tests.payments.runs.steps import (
    ask,
    earn,
    lines,
    outcomes,
    paid,
    refuse_payouts,
    run_now,
    sellers_owed,
    standing,
)
from tests.payments.steps import BY
from tests.support.shop import Shop, at_once, expect


def set_payouts(shop, seller, payouts):
    expect(shop.post(f"sellers/{seller['id']}", {"payouts": payouts}), 200)


def test_a_run_pays_each_scheduled_seller_once_and_nobody_else(shop):
    sellers = [shop.seller(name, payouts="scheduled") for name in ("wave", "paystack", "stripe")]
    manual = shop.seller()
    earn(shop, *zip([*sellers, manual], [5000, 6000, 7000, 8000], strict=True))
    shop.settle(rounds=1)
    assert paid(shop) == []

    run = run_now(shop, description="Semaine 1")
    assert (run["status"], run["succeeded"]) == ("finished", {"count": 3, "amount": 18_000})
    earn(shop, (sellers[0], 2000))
    assert expect(ask(shop, description="Semaine 1"), 200)["id"] == run["id"]
    expect(ask(shop, minimum=1), 409, "reference_conflict")
    shop.settle(rounds=1)

    assert paid(shop) == [5000, 6000, 7000]
    payouts = expect(shop.get("payouts", run=run["id"]), 200)["results"]
    assert [(each["run"], each["description"]) for each in payouts] == [
        (run["id"], "Semaine 1")
    ] * 3
    assert [each["id"] for each in expect(shop.get("payout-runs"), 200)["results"]] == [run["id"]]
    expect(Shop(shop.sandbox, "Other").get(f"payout-runs/{run['id']}"), 404)
    assert list(differences()) == []


def test_the_preview_and_the_run_give_each_seller_the_same_result_and_reason(
    shop, monkeypatch, settings
):
    limits = {"XOF": Limits(2000, 50_000)}
    monkeypatch.setattr(Wave, "rules", replace(Wave.rules, payouts=limits))
    whole, large, small, tiny, paused, owing = sellers_owed(shop, 9000, 60_000, 1500, 900, 4000, 1)
    held, idle, abroad = (shop.seller(payouts="scheduled") for _ in range(3))
    earn(shop, (held, 3000), hold=True)
    order = earn(shop, (owing, 5000), (abroad, 7000))
    expect(shop.payout(owing, 5001), 202)
    shop.settle(rounds=1)
    expect(shop.refund(order, amount=5000, splits=[{"seller": owing["id"], "amount": 5000}]), 202)
    set_payouts(shop, paused, "paused")
    Seller.objects.filter(id=abroad["id"]).update(destination={"mobile": "+2250700000001"})
    settings.PAYONCE_PROVIDERS["wave"]["countries"] = "SN"
    expected = {
        whole["id"]: (9000, None),
        large["id"]: (50_000, "above_provider_maximum"),
        small["id"]: (0, "below_provider_minimum"),
        tiny["id"]: (0, "below_minimum"),
        paused["id"]: (0, "seller_paused"),
        owing["id"]: (0, "negative_balance"),
        held["id"]: (0, "held"),
        idle["id"]: (0, "nothing_owed"),
        abroad["id"]: (0, "destination_not_supported"),
    }

    preview = expect(ask(shop, minimum=1000, preview=True), 200)
    assert outcomes(preview["results"]) == expected
    assert (preview["count"], preview["amount"]) == (2, 59_000)
    run = run_now(shop, minimum=1000)
    assert outcomes(lines(shop, run)) == expected
    assert len(lines(shop, run, left_out="true")) == 7
    assert run["left_out"] == preview["left_out"]
    run_now(shop, "week-2", minimum=1000)
    assert paid(shop) == [5001, 9000, 10_000, 50_000]


@pytest.mark.slow
def test_an_account_that_cannot_pay_leaves_its_sellers_out(shop, settings):
    moved, off = (shop.seller("stripe", payouts="scheduled") for _ in range(2))
    earn(shop, (moved, 5000), (off, 6000), currency="EUR")
    wave = {"provider": "wave", "destination": {"mobile": "+221770000000"}}
    expect(shop.post(f"sellers/{moved['id']}", wave), 200)
    settings.PAYONCE_PROVIDERS["stripe"]["secret_key"] = ""
    assert outcomes(lines(shop, run_now(shop, currency="EUR"))) == {
        moved["id"]: (0, "currency_not_supported"),
        off["id"]: (0, "account_off"),
    }


def test_a_preview_writes_nothing_and_sets_each_need_beside_its_balance(shop):
    first, _ = sellers_owed(shop, 5000, 6000)
    sellers_owed(shop, 7000, provider="paystack")
    expect(shop.payout(first, 1000), 202)
    shop.sandbox.set_balance("wave", "XOF", 4000)
    shop.sandbox.fault("error", "paystack", times=None)
    # The request's own key, and which provider keys have been used.
    aside = {"idempotency.RequestKey": None, "payments.AccountKey": None}
    before = every_table() | aside

    preview = expect(ask(shop, preview=True), 200)
    assert every_table() | aside == before
    paystack, wave = preview["accounts"]
    figures = [wave[name] for name in ("amount", "waiting", "balance", "shortfall")]
    assert figures == [10_000, 1000, 4000, 7000]
    assert (paystack["balance"], paystack["shortfall"]) == (None, None)
    assert paystack["balance_error"]

    query, seen = "?currency=xof&limit=2", []
    while query:
        page = expect(shop.get(f"payout-runs/preview{query}"), 200)
        seen += page["results"]
        query = page["next"] and page["next"].partition("/preview")[2]
    assert seen == preview["results"]
    run = expect(ask(shop), 202)
    assert expect(ask(shop, preview=True), 200)["existing_run"] == run["id"]


def test_two_runs_at_once_pay_each_balance_once(shop):
    sellers_owed(shop, 5000, 6000, 7000, 8000)
    runs = [expect(ask(shop, name), 202)["id"] for name in ("a", "b")]
    at_once(*(lambda run=run: making.advance_run(run) for run in runs * 2))
    shop.settle(rounds=1)
    assert paid(shop) == [5000, 6000, 7000, 8000]


def test_a_run_that_dies_in_the_middle_goes_on_and_pays_nobody_twice(shop, monkeypatch):
    sellers = sellers_owed(shop, 5000, 6000, 7000, 8000, 9000)
    monkeypatch.setattr(making, "BATCH", 2)
    run, pay = expect(ask(shop), 202), making._pay

    def die_at_the_fourth(run, seller_id):
        if seller_id == sellers[3]["id"]:
            raise SystemExit
        pay(run, seller_id)

    with monkeypatch.context() as dying:
        dying.setattr(making, "_pay", die_at_the_fourth)
        with pytest.raises(SystemExit):
            shop.work()
    assert (standing(shop, run)["status"], standing(shop, run)["sellers_done"]) == ("preparing", 3)
    earn(shop, (sellers[2], 1000))
    shop.settle(rounds=2)
    assert paid(shop) == [5000, 6000, 7000, 8000, 9000]


def test_a_runs_payouts_take_two_lanes_and_leave_the_queue_to_a_refund(shop):
    sellers_owed(shop, *range(5000, 5004), provider="paystack")
    order = shop.paid_order("paystack")
    pause.pause("finance")
    run = run_now(shop)
    assert run["waiting"] == [{"reason": "pause", "count": 4, "amount": 20_006}]
    pause.resume("finance")
    refund = expect(shop.refund(order), 202)

    assert [(task, arguments) for task, arguments, queue in due_work() if queue == "paystack"] == [
        ("payments.send", [str(Operation.objects.get(refund=refund["id"]).id)]),
        ("payments.work_lane", ["paystack", "0"]),
        ("payments.work_lane", ["paystack", "1"]),
    ]
    shop.sandbox.configure(settle_seconds=3600)
    shop.work()
    shop.pass_time(minutes=1)
    assert not [task for task, arguments, _ in due_work() if "payout" in arguments]
    assert standing(shop, run)["waiting"] == [{"reason": "provider", "count": 4, "amount": 20_006}]
    shop.sandbox.advance(3600)
    shop.work()
    assert standing(shop, run)["succeeded"]["count"] == 4


def test_a_runs_failures_are_retried_together_and_once(shop):
    *_, paused = sellers_owed(shop, 5000, 6000, 7000)
    refuse_payouts(shop, times=3)
    run = run_now(shop)
    assert run["failed"] == run["to_retry"] == {"count": 3, "amount": 18_000}
    set_payouts(shop, paused, "paused")

    retry = f"payout-runs/{run['id']}/retry"
    assert [r.status_code for r in at_once(*[lambda: shop.post(retry)] * 2)] == [202, 202]
    shop.settle(rounds=1)
    expect(shop.post(retry), 202)
    shop.settle(rounds=1)
    assert paid(shop) == [5000, 6000]
    assert [standing(shop, run)[name]["count"] for name in ("succeeded", "failed")] == [2, 1]
    assert "paused" in lines(shop, run)[2]["not_retried"]
    assert shop.cases() == ["failed_payout"]


def test_a_failure_that_was_paid_on_request_is_not_retried_out_of_later_earnings(shop):
    (seller,) = sellers_owed(shop, 5000)
    refuse_payouts(shop)
    run = run_now(shop)
    expect(shop.payout(seller, 5000), 202)
    earn(shop, (seller, 9000))
    expect(shop.post(f"payout-runs/{run['id']}/retry"), 202)
    shop.settle(rounds=1)
    assert paid(shop) == [5000]


def test_the_next_run_takes_over_a_failure_which_then_has_no_other_retry(shop):
    (seller,) = sellers_owed(shop, 5000)
    refuse_payouts(shop)
    first = run_now(shop)
    earn(shop, (seller, 2000))
    second = run_now(shop, "week-2")
    assert outcomes(lines(shop, second)) == {seller["id"]: (7000, "payout_failed")}
    assert shop.cases() == []

    earn(shop, (seller, 9000))
    assert expect(shop.post(f"payout-runs/{first['id']}/retry"), 202)["to_retry"]["count"] == 0
    successor = expect(shop.post(f"payouts/{lines(shop, first)[0]['payout']}/retry"), 202)
    assert successor["run"] == second["id"]
    shop.settle(rounds=1)
    assert paid(shop) == [7000]


@pytest.mark.slow
def test_a_payout_of_unknown_outcome_is_not_paid_again(shop):
    (seller,) = sellers_owed(shop, 5000)
    shop.sandbox.configure(list_lag_seconds=7200)
    shop.sandbox.fault("drop", "wave", "payout", when="after")
    first = expect(ask(shop), 202)
    shop.work()
    assert standing(shop, first)["waiting"] == [{"reason": "unknown", "count": 1, "amount": 5000}]
    second = expect(ask(shop, "week-2"), 202)
    shop.work()
    assert outcomes(lines(shop, second)) == {seller["id"]: (0, "payout_unknown")}
    shop.settle()
    assert paid(shop) == [5000]


@pytest.mark.slow
def test_a_run_does_not_undo_a_withdrawal(shop):
    (seller,) = sellers_owed(shop, 5000)
    pause.pause("finance")
    run_now(shop)
    resolutions.withdraw_unsent(Operation.objects.get(kind="payout"), **BY)
    pause.resume("finance")
    assert outcomes(lines(shop, run_now(shop, "b"))) == {seller["id"]: (0, "payout_withdrawn")}
    assert paid(shop) == []


def test_a_pause_between_two_runs_loses_and_doubles_nothing(shop):
    (seller,) = sellers_owed(shop, 5000)
    set_payouts(shop, seller, "paused")
    earn(shop, (seller, 2000))
    run_now(shop)
    set_payouts(shop, seller, "scheduled")
    shop.settle(rounds=1)
    assert paid(shop) == []
    run_now(shop, "week-2")

    earn(shop, (seller, 3000))
    set_payouts(shop, seller, "automatic")
    earn(shop, (seller, 1000))
    shop.settle(rounds=1)
    assert paid(shop) == [1000, 7000]
    assert shop.read(seller)["balances"] == {"XOF": 3000}
    assert list(differences()) == []


@pytest.mark.parametrize(
    "wrong",
    [{"minimum": -1}, {"minimum": "5"}, {"preview": "yes"}, {"reference": "payonce:schedule:x"}],
)
def test_bad_input_names_its_field_and_starts_nothing(shop, wrong):
    assert [e["field"] for e in expect(ask(shop, **wrong), 400)["errors"]] == list(wrong)
    assert not PayoutRun.objects.exists()
