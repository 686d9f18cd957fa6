"""A restore notices itself: nobody pauses, and nobody runs a command."""

from datetime import UTC, datetime, timedelta
from uuid import uuid4

import pytest
from django.db.models import F

from payments.broker import redis_client
from payments.models import Case, CatchUp, Installation, Recovery, Refund
from payments.providers.facts import PaymentFact
from payments.services.actions.cases import close_case
from payments.services.actions.pause import pause
from payments.services.actions.recovery import found_money
from payments.services.apply import apply_fact
from payments.services.base.errors import Refusal
from payments.services.base.signs import read_signs
from payments.services.sync import observe, read_lists, watch_for_restore
from payments.tasks import expire
from tests.payments.books.reading import assert_true_books, run, succeeds
from tests.payments.books.test_reconciling import earning_seller, on_each_provider
from tests.payments.steps import BY, balance, shared
from tests.support.shop import DESTINATIONS, expect


def restart():
    """The service was stopped for three minutes, and Redis with it."""
    Installation.objects.update(heartbeat_at=F("heartbeat_at") - timedelta(minutes=3))
    redis_client().delete(f"payonce:heartbeat:{read_signs().lineage}")


def restore_data_folder(backup):
    """As any copy, but with nothing to tell it from a service that was stopped for a while."""
    backup.restore()
    Installation.objects.update(lineage=read_signs().lineage)
    restart()


def end_recovery(shop):
    shop.settle(1)
    assert "restore" in shop.cases()
    succeeds("resume")
    shop.settle(2)
    assert not Recovery.objects.filter(ended_at=None).exists()
    assert_true_books(shop.sandbox)


def move(shop, seller):
    new = DESTINATIONS[seller["provider"]](99)
    expect(shop.post(f"sellers/{seller['id']}", {"destination": new}), 200)
    return new


def payouts(shop):
    return [(m["amount"], m["destination"]) for m in shop.sandbox.movements(kind="payout")]


@on_each_provider
@pytest.mark.parametrize(
    "restore", [restore_data_folder, lambda backup: backup.restore()], ids=["folder", "copy"]
)
@pytest.mark.usefixtures("no_destination_wait")
def test_the_weekly_job_does_not_pay_a_forgotten_balance_again(shop, backup, provider, restore):
    seller = earning_seller(shop, provider)
    backup.take()
    move(shop, seller)
    expect(shop.payout(seller, 25_000), 202)
    shop.settle(1)

    restore(backup)
    again = expect(shop.payout(seller, 25_000), 202)
    assert again["waiting_for"] == "recovery"
    end_recovery(shop)
    assert (shop.moved("payout"), balance(shop, seller)) == ([25_000], 0)
    assert shop.read(again)["failure_code"] == "possible_duplicate"


def test_a_restart_needs_nobody(shop, backup):
    order = shop.paid_order()
    restart()
    refund = expect(shop.refund(order, amount=500), 202)
    shop.work()
    assert (shop.read(refund)["waiting_for"], shop.moved("refund")) == ("recovery", [])
    assert shop.paid_order("paystack")["status"] == "paid"
    shop.sandbox.dashboard_payout("stripe", 900, "XOF")

    shop.settle(1, seconds=41)
    assert (shop.moved("refund"), shop.cases()) == ([500], ["unmatched"])


@pytest.mark.parametrize("provider", ["paystack", "flutterwave"])
@pytest.mark.parametrize("row", ["listed", "not listed yet"])
def test_one_failed_read_does_not_make_a_restarts_catch_up_start_again(shop, provider, row):
    order = shop.paid_order(provider)
    shop.sandbox.configure(settle_seconds=30, list_lag_seconds=0 if row == "listed" else 3600)
    expect(shop.refund(order, amount=500), 202)
    shop.work()
    # It succeeds unannounced, so the catch-up reads the refund itself in either case.
    shop.sandbox.advance(31)
    restart()
    watch_for_restore()
    shop.sandbox.fault("error", provider, "read", contains=Refund.objects.get().provider_id)

    catch_up = CatchUp.objects.get(provider=provider)
    read_lists(catch_up.id)

    catch_up.refresh_from_db()
    assert [call["status"] for call in shop.sandbox.calls(provider, "read")].count(500) == 1
    assert "refunds" not in catch_up.not_checked


def test_a_lagging_list_is_read_again_before_money_leaves(shop, backup):
    order = shop.paid_order("flutterwave")
    expect(shop.refund(order, amount=500), 202)
    backup.take()
    shop.sandbox.configure(list_lag_seconds=30)
    shop.work()

    restore_data_folder(backup)
    shop.work()
    shop.sandbox.advance(31)
    shop.settle(1, seconds=41)
    assert (shop.moved("refund"), shop.cases()) == ([500], ["restore"])


def test_money_that_is_listed_only_later_reopens_the_recovery(shop, backup):
    seller = earning_seller(shop, "stripe")
    backup.take()
    shop.sandbox.configure(list_lag_seconds=200)
    expect(shop.payout(seller, 9000), 202)
    shop.work()

    restore_data_folder(backup)
    shop.settle(1, seconds=41)
    assert Recovery.objects.get().ended_at
    shop.sandbox.advance(201)
    shop.settle(1, seconds=259)
    assert expect(shop.payout(seller, 100), 202)["waiting_for"] == "recovery"


def test_redis_shows_a_restore_that_the_lists_do_not(shop, backup):
    shop.work()
    Installation.objects.update(heartbeat_at=F("heartbeat_at") - timedelta(seconds=5))
    shop.settle(2)
    assert (Recovery.objects.get().sign, shop.cases()) == ("went_back", ["restore"])


def test_a_provider_that_is_down_after_a_restart_holds_only_its_own_money(shop, backup):
    orders = [shop.paid_order(provider) for provider in ("stripe", "paystack")]
    restart()
    shop.sandbox.fault("unavailable", "paystack", "list", times=None)
    refunds = [expect(shop.refund(order), 202) for order in orders]
    shop.settle(2, seconds=41)
    assert [shop.read(refund)["waiting_for"] for refund in refunds] == [None, "recovery"]
    shop.sandbox.heal()
    shop.settle(2)
    assert (shop.moved("refund"), shop.cases()) == ([25_000] * 2, [])


@on_each_provider
def test_an_order_paid_on_a_forgotten_link_is_paid_and_does_not_expire(shop, backup, provider):
    soon = (datetime.now(UTC) + timedelta(seconds=30)).isoformat()
    order, unpaid = shop.order(expires_at=soon), shop.order(expires_at=soon)
    backup.take()
    shop.pay(shop.link(order, provider))

    restore_data_folder(backup)
    shop.pass_time(seconds=31)
    shop.work()
    assert (shop.events(order), shop.events(unpaid)) == (["order.paid"], [])
    expect(shop.checkout(order), 409, "order_already_paid")
    end_recovery(shop)
    assert (shop.events(unpaid), shop.cases()) == (["order.canceled"], [])


@on_each_provider
def test_a_forgotten_link_that_is_paid_afterwards_finds_its_order(shop, backup, provider):
    order = shop.order()
    backup.take()
    forgotten = shop.link(order, provider)
    backup.restore()
    end_recovery(shop)
    shop.pay(shop.link(order, "wave" if provider == "stripe" else "stripe"))
    shop.pay(forgotten)
    shop.settle(2)
    assert (shop.events(order).count("order.paid"), shop.moved("refund", provider)) == (1, [25_000])


def test_a_forgotten_order_is_paid_as_soon_as_it_is_repeated(shop, backup):
    backup.take()
    shop.paid_order(reference="cart")
    backup.restore()
    shop.work()
    recovery = Recovery.objects.get()
    assert [len(rows) for rows in vars(found_money(recovery)).values()] == [0, 1]
    assert shop.order(reference="cart")["status"] == "paid"
    assert [len(rows) for rows in vars(found_money(recovery)).values()] == [1, 0]


@pytest.mark.parametrize(("share", "then_paid"), [(20_000, []), (25_000, [5000])])
def test_a_share_that_repaid_a_debt_is_not_paid_out(shop, backup, share, then_paid):
    seller = shop.seller(payouts="automatic")
    first, second = (
        shop.paid_order(splits=shared(seller, 20_000)),
        shop.order(splits=shared(seller, share)),
    )
    shop.work()
    backup.take()
    expect(shop.refund(first), 202)
    shop.pay(shop.link(second))
    shop.settle(1)

    backup.restore()
    end_recovery(shop)
    assert (shop.moved("payout"), balance(shop, seller)) == ([20_000, *then_paid], 0)
    assert "failed_payout" not in shop.cases()


@on_each_provider
@pytest.mark.parametrize("when", ["never", "at once", "after waiting in the backup"])
@pytest.mark.usefixtures("no_destination_wait")
def test_a_share_goes_once_to_the_number_that_changed_after_the_backup(
    shop, backup, provider, when
):
    seller = shop.seller(provider, payouts="automatic")
    url = shop.link(shop.order(splits=shared(seller)))
    if when == "after waiting in the backup":
        shop.pay(url)
    backup.take()
    new = move(shop, seller)
    if when != "after waiting in the backup":
        shop.sandbox.pay(url)
    if when != "never":
        shop.settle(2)

    backup.restore()
    shop.settle(1)
    move(shop, seller)
    end_recovery(shop)
    assert (payouts(shop), balance(shop, seller), shop.cases()) == ([(25_000, new)], 0, [])
    assert "payout.failed" not in shop.events()


def test_a_waiting_refund_that_another_amount_replaced_ends_in_a_case(shop, backup):
    order = shop.paid_order("paystack")
    first = expect(shop.refund(order, amount=5000), 202)
    backup.take()
    shop.sandbox.fault("refuse", operation="refund")
    shop.work()
    expect(shop.refund(order, amount=4000), 202)
    shop.settle(1)

    backup.restore()
    end_recovery(shop)
    assert (shop.moved("refund"), shop.read(first)["failure_code"]) == ([4000], "lost_in_restore")
    assert shop.cases() == ["unmatched", "failed_refund"]


def test_ending_is_refused_while_a_list_is_unchecked_and_a_waiver_resends_nothing(shop, backup):
    refund = expect(shop.refund(shop.paid_order("flutterwave"), amount=500), 202)
    backup.take()
    shop.work()
    shop.sandbox.configure(refund_list_unauthorized=True)

    backup.restore()
    pause("awa")
    shop.settle(1)
    status, output = run("resume")
    assert (status, "Not checked at flutterwave: refunds" in output) == (1, True)
    assert run("resume", "--without-lists") == (1, "--without-lists needs a --reason.")
    with pytest.raises(Refusal, match="ends the recovery"):
        close_case(Case.objects.get(), **BY)

    succeeds("resume", "--without-lists", "--reason", "Support will not allow the list")
    shop.settle(4)
    assert (shop.moved("refund"), shop.cases()) == ([500], ["unknown_outcome"])
    assert shop.read(refund)["status"] == "pending"


def test_money_found_after_a_person_has_ended_it_keeps_the_recovery_open(shop, backup):
    seller = earning_seller(shop, "stripe")
    backup.take()
    shop.sandbox.configure(list_lag_seconds=30)
    expect(shop.payout(seller, 9000), 202)
    shop.work()

    backup.restore()
    assert "will run once" in succeeds("resume")
    shop.sandbox.advance(31)
    shop.settle(2)
    assert (Recovery.objects.get().ended_at, shop.cases()) == (None, ["restore", "unmatched"])


def test_a_repeat_after_a_waiver_that_did_not_end_the_recovery_is_not_sent(shop, backup):
    order, seller = shop.paid_order("flutterwave"), earning_seller(shop, "stripe")
    backup.take()
    shop.sandbox.configure(list_lag_seconds=30)
    expect(shop.payout(seller, 9000), 202)
    expect(shop.refund(order, amount=500, reference="once"), 202)
    shop.work()
    shop.sandbox.configure(refund_list_unauthorized=True)
    without_lists = ("resume", "--without-lists", "--reason", "Support will not allow the list")

    backup.restore()
    succeeds(*without_lists)
    shop.sandbox.advance(31)
    shop.settle(2)
    expect(shop.refund(order, amount=500, reference="once"), 202)
    succeeds(*without_lists)
    shop.settle(2)
    assert shop.moved("refund") == [500]


def test_a_list_that_is_refused_only_at_the_last_reading_needs_a_waiver_too(shop, backup):
    backup.take()
    backup.restore()
    succeeds("resume")
    shop.sandbox.configure(refund_list_unauthorized=True)
    shop.settle(2)
    assert (Recovery.objects.get().ended_at, run("resume")[0]) == (None, 1)


def test_where_refunds_cannot_be_listed_one_that_waited_through_a_restart_is_a_case(shop, backup):
    shop.sandbox.configure(refund_list_unauthorized=True)
    order, other = shop.paid_order("flutterwave"), shop.paid_order("flutterwave")
    expect(shop.refund(order, amount=500), 202)
    shop.pass_time(minutes=3)
    backup.take()
    shop.work()

    restore_data_folder(backup)
    expect(shop.refund(other, amount=700), 202)
    shop.settle(3)
    assert (shop.moved("refund"), shop.cases()) == ([500, 700], ["unknown_outcome"])


def test_a_waiver_meant_for_a_restart_does_not_end_a_restore(shop, backup):
    seller = earning_seller(shop, "stripe")
    backup.take()
    expect(shop.payout(seller, 9000), 202)
    shop.work()

    restore_data_folder(backup)
    shop.sandbox.fault("unavailable", "wave", "list", times=None)
    status, output = run("resume", "--without-lists", "--reason", "Wave is down")
    assert (status, "has been restored" in output) == (1, True)
    assert not Recovery.objects.get().catch_ups.filter(is_waived=True).exists()


def test_a_later_restart_does_not_hide_money_that_is_listed_late(shop, backup):
    seller = earning_seller(shop, "stripe")
    backup.take()
    shop.sandbox.configure(list_lag_seconds=2000)
    expect(shop.payout(seller, 9000), 202)
    shop.work()
    restore_data_folder(backup)
    shop.settle(2, seconds=41)

    Installation.objects.update(server_started_at=F("server_started_at") - timedelta(hours=1))
    shop.settle(1, seconds=41)
    first, second = Recovery.objects.order_by("id")
    # The payout is too old for the second recovery to take for its own.
    Recovery.objects.filter(id=second.id).update(
        records_end_at=datetime.now(UTC) + timedelta(minutes=10)
    )
    first.catch_ups.update(due_at=first.noticed_at)
    shop.sandbox.advance(2001)
    shop.work()
    assert "restore" in shop.cases()
    assert len(found_money(Recovery.objects.get(ended_at=None)).to_repeat) == 1


def test_a_forgotten_payout_that_failed_is_not_for_the_shop_to_repeat(shop, backup):
    seller = earning_seller(shop, "paystack")
    backup.take()
    shop.sandbox.configure(settle_seconds=3600)
    expect(shop.payout(seller, 9000), 202)
    shop.work()
    shop.sandbox.settle(shop.sandbox.movements(kind="payout")[0]["id"], "failed")

    backup.restore()
    shop.work()
    assert found_money(Recovery.objects.get()).to_repeat == []


def test_the_command_shows_what_will_leave(shop, backup):
    seller = earning_seller(shop, "stripe")
    backup.take()
    backup.restore()
    payout = expect(shop.payout(seller, 9000), 202)
    assert f"To be sent when the recovery ends: 1\n  {payout['id']}" in succeeds("recovery")


def test_a_pause_is_not_a_recovery(shop):
    pause("awa")
    body = {
        "reference": "late",
        "amount": 900,
        "currency": "XOF",
        "expires_at": "2020-01-01T00:00:00Z",
    }
    expect(shop.post("orders", body), 400, "invalid_request")
    for provider in ("paystack", "flutterwave"):
        assert shop.paid_order(provider)["status"] == "paid"
    assert shop.sandbox.calls(contains="/refund") == []


def test_an_expiry_that_is_already_queued_obeys_a_pause(shop):
    order = shop.order(expires_at=(datetime.now(UTC) + timedelta(seconds=30)).isoformat())
    shop.pass_time(seconds=31)
    pause("awa")
    expire(order["id"])
    assert shop.read(order)["status"] == "open"


def test_a_payment_that_only_claims_an_order_is_nobodys(shop):
    order = shop.order()
    terms = {"status": "succeeded", "asked": 25_000, "received": 25_000, "currency": "XOF"}
    fact = PaymentFact(id="1", marker=str(uuid4()), order_id=order["id"], **terms)
    apply_fact(fact, observe("wave", "test"))
    assert (shop.read(order)["status"], shop.cases()) == ("open", ["unmatched"])
