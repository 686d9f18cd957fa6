"""What a recovery must hold although it seems safe, and what must not start one."""

from uuid import uuid4

import pytest
from django.db import transaction

from config.postgres import base
from payments.models import Recovery
from payments.providers.facts import PaymentFact, PayoutFact
from payments.services.apply import apply_fact
from payments.services.base.signs import lock_recoveries
from payments.services.sync import enqueue_due_work, observe, poll
from tests.payments.books.test_reconciling import earning_seller
from tests.payments.books.test_recovery import end_recovery, restart, restore_data_folder
from tests.payments.steps import balance, shared
from tests.support.shop import DESTINATIONS, at_once, expect


@pytest.mark.usefixtures("no_destination_wait")
def test_no_payout_leaves_while_another_provider_may_hide_a_forgotten_one(shop, backup):
    seller = earning_seller(shop, "stripe")
    backup.take()
    at_wave = {"provider": "wave", "destination": DESTINATIONS["wave"](99)}
    expect(shop.post(f"sellers/{seller['id']}", at_wave), 200)
    expect(shop.payout(seller, 25_000), 202)
    shop.settle(1)

    restore_data_folder(backup)
    shop.sandbox.fault("unavailable", "wave", "list", times=None)
    again = expect(shop.payout(seller, 25_000), 202)
    shop.settle(3, seconds=41)
    assert (shop.moved("payout"), shop.read(again)["waiting_for"]) == ([25_000], "recovery")


def test_another_system_on_the_account_does_not_turn_a_restart_into_a_restore(shop, backup):
    restart()
    shop.work()
    terms = {"status": "succeeded", "currency": "XOF"}
    paid = PaymentFact(id="1", marker=str(uuid4()), asked=900, received=900, **terms)
    sent = PayoutFact(id="2", marker=str(uuid4()), amount=900, destination={}, **terms)
    for fact in (paid, sent):
        apply_fact(fact, observe("paystack", "test"))
    shop.settle(2, seconds=41)
    assert Recovery.objects.get().ended_at
    assert "restore" not in shop.cases()


def test_a_frozen_sweep_stops_no_other(shop, monkeypatch):
    expect(shop.refund(shop.paid_order(), amount=500), 202)
    woken = []
    monkeypatch.setattr(base, "LOCK_TIMEOUT_SECONDS", 0.05)
    monkeypatch.setattr(poll, "enqueue", lambda task, *_, **__: woken.append(task))
    with transaction.atomic():
        lock_recoveries()
        at_once(enqueue_due_work)
    assert "payments.send" in woken


@pytest.mark.parametrize("kind", ["refund", "payout"])
def test_what_waited_in_the_backup_yields_to_a_replacement_that_had_not_left(shop, backup, kind):
    subject = shop.paid_order("paystack") if kind == "refund" else earning_seller(shop, "paystack")
    ask = getattr(shop, kind)
    first = expect(ask(subject, amount=5000), 202)
    backup.take()
    shop.sandbox.fault("refuse", operation=kind)
    shop.work()
    expect(ask(subject, amount=5000, reference="instead"), 202)

    backup.restore()
    expect(ask(subject, amount=5000, reference="instead"), 202)
    end_recovery(shop)
    assert (shop.moved(kind), shop.read(first)["failure_code"]) == ([5000], "lost_in_restore")
    assert shop.cases() == [f"failed_{kind}"]


def test_a_share_is_paid_though_another_orders_forgotten_payout_was_found_first(shop, backup):
    seller = shop.seller("stripe", payouts="automatic")
    early, late = (shop.order(splits=shared(seller, share)) for share in (7000, 8000))
    early_link, late_link = shop.link(early, "wave"), shop.link(late, "paystack")
    backup.take()
    shop.pay(early_link)
    shop.settle(1)

    backup.restore()
    shop.sandbox.fault("unavailable", "wave", times=None)
    shop.settle(1)
    shop.pay(late_link)
    shop.sandbox.heal()
    shop.settle(2)
    end_recovery(shop)
    assert (sum(shop.moved("payout")), balance(shop, seller)) == (15_000, 0)
