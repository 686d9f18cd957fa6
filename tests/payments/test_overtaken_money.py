"""Money that goes back, or turns up, while a refund or payout of ours is still open."""

import random

import pytest

from payments.models import Case, Operation, Payout, Refund
from payments.providers.facts import PayoutFact
from payments.services import checking, decisions, pausing
from payments.services.errors import Refusal
from payments.services.settling import settle
from payments.services.verifying import differences
from tests.support.shop import expect

BY = {"by": "finance", "reason": "The provider's support says so"}


def shared_order(shop, provider):
    """20 000 of 25 000 is the seller's, less a tenth."""
    seller = shop.seller()
    splits = [{"seller": seller["id"], "amount": 20_000}]
    return seller, shop.paid_order(provider, splits=splits, commission_bps=1000)


def charge(shop):
    return shop.sandbox.movements(kind="charge")[-1]["id"]


def balance(shop, seller):
    assert list(differences()) == []
    available = shop.read(seller)["balances"]["XOF"]
    assert shop.ledger().get(f"seller:{seller['id']}", 0) == -available
    return available


def give_up(shop, transfer):
    shop.pass_time(minutes=31)
    (operation,) = Operation.objects.filter(status="unknown")
    assert operation.subject_id == transfer["id"]
    decisions.declare_never_happened(operation, **BY)


def unsent(transfer):
    return next(
        o for o in Operation.objects.filter(status="queued") if o.subject_id == transfer["id"]
    )


@pytest.mark.parametrize(("by_hand", "kept"), [(25_000, 0), (10_000, 10_800), (1000, 17_280)])
def test_a_refund_by_hand_is_shared_out_once_ours_is_given_up(shop, by_hand, kept):
    seller, order = shared_order(shop, "paystack")
    refund = expect(shop.refund(order), 202)
    shop.sandbox.fault("drop", operation="refund")
    shop.settle(4)
    shop.sandbox.dashboard_refund(charge(shop), by_hand)
    shop.settle(1)
    give_up(shop, refund)
    assert (shop.moved("refund"), balance(shop, seller)) == ([by_hand], kept)


def test_a_dispute_is_shared_out_once_our_refund_fails(shop):
    seller, order = shared_order(shop, "stripe")
    shop.sandbox.configure(settle_seconds=3600)
    refund = expect(shop.refund(order), 202)
    shop.settle(1)
    shop.sandbox.dispute(charge(shop), amount=25_000)
    shop.settle(1)
    shop.sandbox.settle(Refund.objects.get().provider_id, "failed")
    shop.settle(1)
    assert (shop.read(refund)["status"], balance(shop, seller)) == ("failed", 0)


def test_a_refund_by_hand_is_shared_out_once_a_failure_is_declared_final(shop):
    seller, order = shared_order(shop, "flutterwave")
    shop.sandbox.configure(settle_seconds=3600)
    refund = expect(shop.refund(order), 202)
    shop.settle(1)
    shop.sandbox.settle(Refund.objects.get().provider_id, "failed")
    shop.sandbox.configure(settle_seconds=0)
    shop.sandbox.dashboard_refund(charge(shop))
    shop.settle()
    checking.check_order(Refund.objects.get(id=refund["id"]).order, "test")
    decisions.declare_failure_final(Refund.objects.get(id=refund["id"]), **BY)
    assert (shop.moved("refund"), balance(shop, seller)) == ([25_000], 0)


@pytest.mark.parametrize("seed", range(6))
def test_sellers_never_keep_more_than_the_customer_has_left_us(shop, seed):
    chance = random.Random(seed)
    seller, order = shared_order(shop, "stripe")
    shop.sandbox.configure(settle_seconds=3600, refund_cap=False)
    amount = chance.randrange(5000, 20_001)
    splits = [{"seller": seller["id"], "amount": amount - chance.randrange(5000)}]
    expect(shop.refund(order, amount=amount, splits=splits), 202)
    shop.settle(1)
    ours, by_hand = Refund.objects.get().provider_id, chance.randrange(1, 15_000)
    made = shop.sandbox.dashboard_refund(charge(shop), by_hand)
    shop.sandbox.settle(made["id"])
    shop.settle(1)
    shop.sandbox.dispute(charge(shop), amount=25_000 - by_hand)
    shop.settle(1)
    shop.sandbox.settle(ours, "failed")
    shop.settle(1)
    assert balance(shop, seller) == 0


def test_a_dispute_that_is_reopened_reaches_a_person_and_the_shop_again(shop):
    order = shop.paid_order()
    for status in ("open", "won", "open"):
        shop.sandbox.dispute(charge(shop), status)
        shop.settle(1)
    assert (shop.cases(), shop.events(order).count("order.disputed")) == (["dispute"], 2)


def test_a_refund_asked_again_is_not_sent_once_the_first_turns_up(shop):
    order = shop.paid_order("paystack")
    first = expect(shop.refund(order, amount=5000), 202)
    shop.sandbox.configure(list_lag_seconds=7200)
    shop.sandbox.fault("drop", operation="refund", when="after")
    shop.work()
    give_up(shop, first)
    again, other = (expect(shop.refund(order, amount=n), 202) for n in (5000, 700))
    shop.sandbox.advance(7201)
    shop.work()
    assert (shop.moved("refund"), shop.read(again)["failure_code"]) == (
        [5000, 700],
        "paid_meanwhile",
    )
    assert shop.read(other)["status"] != "failed"


def payout_wrongly_given_up(shop, **fields):
    """It went out unheard. The seller has other earnings, so its balance stops nothing."""
    seller = shop.seller("stripe")
    shop.paid_order(amount=90_000, splits=[{"seller": seller["id"], "amount": 90_000}])
    payout = expect(shop.payout(seller, 5000), 202)
    shop.sandbox.configure(list_lag_seconds=30 * 3600)
    shop.sandbox.fault("drop", operation="payout", when="after")
    shop.work()
    shop.webhooks()
    shop.pass_time(hours=25)
    give_up(shop, payout)
    return payout


def retry(shop, payout):
    return shop.post(f"payouts/{payout['id']}/retry")


def test_a_payout_whose_money_arrived_cannot_be_retried(shop):
    successor = expect(retry(shop, payout_wrongly_given_up(shop)), 202)
    shop.sandbox.advance(31 * 3600)
    shop.settle(1)
    assert shop.read(successor)["failure_code"] == "paid_meanwhile"
    expect(retry(shop, successor), 409, "payout_already_made")
    assert (shop.moved("payout"), shop.cases()) == ([5000], ["turned_up"])


def test_the_retry_of_a_retry_is_not_sent_once_the_original_turns_up(shop):
    second = expect(retry(shop, payout_wrongly_given_up(shop)), 202)
    shop.sandbox.fault("refuse", operation="payout")
    shop.work()
    third = expect(retry(shop, second), 202)
    shop.sandbox.advance(31 * 3600)
    shop.settle(1)
    assert (shop.moved("payout"), shop.read(third)["failure_code"]) == ([5000], "paid_meanwhile")


def test_a_found_payout_is_nobodys_if_only_its_bank_is_told(shop):
    seller = shop.seller("flutterwave")
    destination = {"bank_code": seller["destination"]["bank_code"]}
    fact = PayoutFact(
        id="77", marker="", status="succeeded", amount=900, currency="XOF", destination=destination
    )
    settle(fact, checking.sighting("flutterwave", "test"))
    assert (Payout.objects.get().seller, shop.cases()) == (None, ["unmatched"])


def test_a_refund_that_cannot_be_sent_is_withdrawn_and_repaid_by_other_means(shop):
    order = shop.paid_order("paystack")
    refund = expect(shop.refund(order), 202)
    shop.sandbox.fault("error", "paystack", times=None, status=401)
    shop.settle(hours=1)
    with pytest.raises(Refusal, match="reserved"):
        decisions.close_case(Case.objects.get(), **BY)

    decisions.withdraw_unsent(unsent(refund), **BY)
    expect(shop.refund(order, external=True), 202)
    shop.sandbox.heal()
    shop.settle(hours=1)
    assert (shop.read(refund)["failure_code"], shop.moved("refund")) == ("withdrawn", [])
    assert shop.cases() == []


def test_a_withdrawn_payout_is_retried_to_the_corrected_destination(shop):
    seller = shop.seller("wave")
    shop.paid_order(splits=[{"seller": seller["id"], "amount": 25_000}])
    pausing.pause("finance", "The number is not the seller's")
    payout = expect(shop.payout(seller, 25_000), 202)
    shop.work()
    decisions.withdraw_unsent(unsent(payout), **BY)
    right = {"mobile": "+221770009999"}
    expect(shop.post(f"sellers/{seller['id']}", {"destination": right}), 200)
    successor = expect(retry(shop, payout), 202)
    pausing.resume("finance", "It is corrected")
    shop.settle()
    assert (shop.moved("payout"), shop.read(successor)["destination"]) == ([25_000], right)


def test_what_has_been_sent_cannot_be_withdrawn(shop):
    refund = expect(shop.refund(shop.paid_order("paystack")), 202)
    as_the_page_showed_it = unsent(refund)
    shop.sandbox.fault("drop", operation="refund")
    shop.work()
    with pytest.raises(Refusal, match="no longer waiting"):
        decisions.withdraw_unsent(as_the_page_showed_it, **BY)
    assert shop.read(refund)["status"] == "pending"
