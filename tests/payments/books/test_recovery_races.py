"""Sweeps, readings of the lists and people, each in the middle of another's step."""

from dataclasses import replace

import pytest
from django.db import transaction
from django.db.models.functions import Now

from payments.models import CatchUp, Installation, Operation, Payment, Recovery
from payments.services.actions.recovery import unchecked
from payments.services.apply import apply_fact, payments
from payments.services.sync import (
    catch_up,
    fetch_payment,
    observe,
    read_lists,
    recovery,
    watch_for_restore,
)
from tests.payments.books.reading import succeeds
from tests.payments.books.test_reconciling import earning_seller
from tests.payments.books.test_recovery import restart, restore_data_folder
from tests.support.shop import at_once, expect, in_background
from tests.support.waiting import wait_until


def catch_up_at(provider):
    return CatchUp.objects.get(provider=provider).id


@pytest.fixture
def during_reading(monkeypatch):
    """Has the next reading call `step(progress)` before it asks the provider."""
    real = catch_up.reconcile_period

    def arm(step):
        def reading(*arguments, **options):
            monkeypatch.setattr(catch_up, "reconcile_period", real)
            step(options.get("progress", lambda comparison: None))
            return real(*arguments, **options)

        monkeypatch.setattr(catch_up, "reconcile_period", reading)

    return arm


def test_two_sweeps_at_once_begin_one_recovery(shop, backup):
    restart()
    at_once(*[watch_for_restore] * 4)
    assert (Recovery.objects.get().is_restore, CatchUp.objects.count()) == (False, 4)


def test_a_reading_that_outlasts_its_lease_is_not_started_again(
    shop, backup, during_reading, settings
):
    restart()
    watch_for_restore()
    due = CatchUp.objects.filter(provider="stripe", due_at__lte=Now())
    seen = []

    def outlast_the_lease(progress):
        wait_until(due.exists)
        settings.PAYONCE_LEASE_SECONDS = 60
        progress(None)
        seen.append(due.exists())

    settings.PAYONCE_LEASE_SECONDS = 0.1
    during_reading(outlast_the_lease)
    read_lists(catch_up_at("stripe"))
    assert seen == [False]


def test_a_slow_reading_that_fails_does_not_undo_a_later_one(shop, backup, during_reading):
    restart()
    current = watch_for_restore()

    def be_overtaken(progress):
        read_lists(catch_up_at("stripe"), even_if_not_due=True)
        shop.sandbox.fault("unavailable", "stripe", "list", times=None)

    during_reading(be_overtaken)
    read_lists(catch_up_at("stripe"))
    assert "stripe" not in [each.provider for each in unchecked(current)]


def test_money_that_is_found_in_the_middle_of_a_sweep_is_not_overlooked(shop, backup, monkeypatch):
    seller = earning_seller(shop, "stripe")
    backup.take()
    expect(shop.payout(seller, 9000), 202)
    shop.work()
    restore_data_folder(backup)
    watch_for_restore()
    shop.pass_time(seconds=41)
    for provider in ("paystack", "flutterwave", "wave"):
        read_lists(catch_up_at(provider))
    real, readings = recovery.enabled_providers, []

    def read_stripe_first():
        """The sweep has looked for findings, and is about to see which lists are read."""
        monkeypatch.setattr(recovery, "enabled_providers", real)
        readings.append(in_background(lambda: read_lists(catch_up_at("stripe"))))
        reading = readings[0].__enter__()
        wait_until(lambda: reading.done() or someone_waits())
        return real()

    monkeypatch.setattr(recovery, "enabled_providers", read_stripe_first)
    still_open = watch_for_restore()
    readings[0].__exit__(None, None, None)
    assert still_open
    assert watch_for_restore().is_restore


def someone_waits():
    waiting = "SELECT 1 AS id FROM pg_locks WHERE NOT granted"
    return bool(list(Installation.objects.raw(waiting)))


def test_a_locked_operation_holds_up_no_sweep_and_is_released_later(shop, backup):
    refund = expect(shop.refund(shop.paid_order(), amount=500), 202)

    def sweep_while_it_is_locked():
        with transaction.atomic():
            Operation.objects.select_for_update().get(refund=refund["id"])
            return at_once(watch_for_restore)[0]

    restart()
    assert sweep_while_it_is_locked()
    shop.work()
    shop.pass_time(seconds=41)
    Operation.objects.filter(refund=refund["id"]).update(due_at="2999-01-01T00:00:00Z")
    for each in CatchUp.objects.all():
        read_lists(each.id)
    assert sweep_while_it_is_locked() is None
    shop.work()
    assert shop.moved("refund") == [500]


def test_a_capture_pays_the_order_that_claims_its_payment_meanwhile(shop, backup, monkeypatch):
    terms = {"reference": "forgotten", "capture": "manual"}
    backup.take()
    shop.paid_order(**terms)
    forgotten = Payment.objects.get()
    backup.restore()
    held = fetch_payment(forgotten, "webhook")
    assert Payment.objects.get().order is None
    real, repeated = payments.lock_name, []

    def repeat_the_order_first(name):
        """The payment's order has been looked for, and the payment is about to be locked."""
        monkeypatch.setattr(payments, "lock_name", real)
        repeated.extend(at_once(lambda: shop.order(**terms)))
        real(name)

    monkeypatch.setattr(payments, "lock_name", repeat_the_order_first)
    apply_fact(replace(held, status="succeeded", received=25_000), observe("stripe", "webhook"))
    assert shop.events(repeated[0]) == ["order.authorized", "order.paid"]
    succeeds("verify_books")
