"""A payout that lacked funds goes again under a new key. Forgetting that must pay nobody twice."""

from dataclasses import replace
from functools import partial

import pytest

from payments.models import Operation, Payout, Refund
from payments.providers.facts import PayoutFact
from payments.providers.outcomes import NO_FUNDS, Refused
from payments.providers.registry import get_provider
from payments.services.actions import recovery
from payments.services.actions.resolutions import identify_object, withdraw_unsent
from payments.services.apply import apply_fact
from payments.services.base.errors import Invalid, Refusal
from payments.services.sync import fetch_operation, observe
from tests.payments.books.test_reconciling import earning_seller
from tests.payments.books.test_recovery import end_recovery
from tests.payments.steps import BY, balance
from tests.support.shop import expect


def unfunded_payout(shop, seller):
    shop.sandbox.configure(balance_unauthorized=True)
    shop.sandbox.set_balance(seller["provider"], "XOF", 0)
    return expect(shop.payout(seller, 10_000, reference="week-1"), 202)


def pay_under_a_later_key(shop, provider):
    shop.work()
    shop.sandbox.top_up(provider, "XOF", 50_000)
    shop.settle(2)
    assert shop.moved("payout") == [10_000]


def a_try(payout, name, status):
    terms = {"amount": payout.amount, "currency": "XOF", "destination": payout.destination}
    terms |= {"status": status, "lacks_funds": status == "failed"}
    return PayoutFact(id=name, marker=payout.marker, **terms)


def test_one_that_was_paid_under_a_forgotten_key_cannot_be_withdrawn(shop, backup):
    seller = earning_seller(shop, "flutterwave")
    unfunded_payout(shop, seller)
    backup.take()
    pay_under_a_later_key(shop, "flutterwave")

    backup.restore()
    with pytest.raises(Refusal, match="did happen"):
        withdraw_unsent(Operation.objects.get(kind="payout"), **BY)
    assert balance(shop, seller) == 15_000


def test_a_refusal_that_leaves_no_trace_hides_no_later_key(shop, backup, monkeypatch):
    payout = expect(shop.payout(earning_seller(shop, "flutterwave"), 10_000), 202)
    backup.take()
    with monkeypatch.context() as short:
        short.setattr(get_provider("flutterwave"), "send", lambda *_: Refused(NO_FUNDS, "No funds"))
        shop.work()
    pay_under_a_later_key(shop, "flutterwave")

    backup.restore()
    fetch_operation(Operation.objects.get(kind="payout"), "look-up")
    assert shop.read(payout)["status"] == "succeeded"


def test_a_forgotten_payout_is_not_failed_by_its_first_try(shop, backup):
    seller = earning_seller(shop, "flutterwave")
    backup.take()
    unfunded_payout(shop, seller)
    pay_under_a_later_key(shop, "flutterwave")
    (first_try,) = get_provider("flutterwave").read_payouts(Payout.objects.get().marker)

    backup.restore()
    apply_fact(first_try, observe("flutterwave", "reconciliation"))
    again = shop.payout(seller, 10_000, reference="week-1").json()
    end_recovery(shop)
    assert (shop.read(again)["status"], "payout.failed" in shop.events()) == ("succeeded", False)
    assert (shop.moved("payout"), balance(shop, seller), shop.cases()) == ([10_000], 15_000, [])


def test_after_a_restore_an_old_key_is_not_resent_without_a_look_up(shop, backup):
    payout = unfunded_payout(shop, earning_seller(shop, "wave"))
    backup.take()
    pay_under_a_later_key(shop, "wave")

    backup.restore()
    for operation in ("list", "read"):
        shop.sandbox.fault("unavailable", "wave", operation, times=None)
    shop.settle(1)
    recovery.end_recovery(recovery.open_recovery(), waive_lists=True, **BY)
    sends = len(shop.sandbox.calls(operation="payout"))
    shop.settle(2)
    assert (recovery.open_recovery(), len(shop.sandbox.calls(operation="payout"))) == (None, sends)
    shop.sandbox.heal()
    shop.settle(1, hours=1)
    assert (shop.read(payout)["status"], shop.moved("payout")) == ("succeeded", [10_000])


def test_a_look_up_that_shows_a_failed_try_and_a_paid_one_finishes_it(shop, monkeypatch):
    payout = expect(shop.payout(earning_seller(shop, "wave"), 10_000), 202)
    ours = Payout.objects.get()
    tries = [a_try(ours, "pt-1", "failed"), a_try(ours, "pt-2", "succeeded")]
    monkeypatch.setattr(get_provider("wave"), "read_payouts", lambda *_: tries)
    shop.work()
    assert (shop.read(payout)["status"], shop.moved("payout")) == ("succeeded", [])


def test_a_replay_of_a_try_that_has_since_failed_spends_its_key(shop):
    expect(shop.payout(earning_seller(shop, "wave"), 10_000), 202)
    ours, call = Payout.objects.get(), Operation.objects.filter(kind="payout")
    call.update(status="unknown", unanswered=1, key_number=1)
    apply_fact(a_try(ours, "pt-2", "failed"), observe("wave", "look-up"))
    apply_fact(replace(a_try(ours, "pt-2", "pending"), key_number=1), observe("wave", "reply"))
    assert call.values_list("status", "key_number").get() == ("queued", 2)


def test_a_try_that_lacked_funds_cannot_be_named_as_the_payout(shop):
    unfunded_payout(shop, earning_seller(shop, "flutterwave"))
    shop.work()
    call = Operation.objects.filter(kind="payout")
    call.update(status="unknown", unanswered=1)
    with pytest.raises(Invalid, match="lack of funds"):
        identify_object(call.get(), call.get().unfunded_tries[0], **BY)


def test_an_earlier_key_that_revives_stops_the_next_send(shop, monkeypatch):
    payout = unfunded_payout(shop, earning_seller(shop, "flutterwave"))
    shop.work()
    assert Operation.objects.get(kind="payout").key_number == 1
    flutterwave = get_provider("flutterwave")
    (first_try,) = flutterwave.read_payouts(Payout.objects.get().marker)
    shop.sandbox.top_up("flutterwave", "XOF", 50_000)

    for status in ("pending", "succeeded"):
        revived = replace(first_try, status=status, lacks_funds=False, failure_code="")
        shown = {first_try.marker: [revived]}
        monkeypatch.setattr(flutterwave, "read_payouts", lambda key, *_, s=shown: s.get(key, []))
        for _ in range(2):
            shop.pass_time(minutes=11)
            shop.work()
        assert (shop.read(payout)["status"], shop.moved("payout")) == (status, [])


def test_one_that_had_failed_is_not_sent_again_when_its_revival_lacks_funds(shop):
    shop.sandbox.configure(payouts="pending")
    order = shop.paid_order("wave")
    ask = partial(shop.refund, order, amount=5000, destination={"mobile": "+221771234567"})
    failed = expect(ask(), 202)
    shop.work()
    ours = Refund.objects.get()
    shop.sandbox.settle(ours.provider_id, "failed")
    shop.settle(1)
    assert shop.read(failed)["status"] == "failed"
    expect(ask(), 202)
    shop.work()

    for status in ("pending", "failed"):
        apply_fact(a_try(ours, ours.provider_id, status), observe("wave", "webhook"))
    shop.settle(2, minutes=11)
    assert (shop.read(failed)["status"], shop.moved("payout")) == ("failed", [5000])
