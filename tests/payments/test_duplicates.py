"""Money that comes to light stops its replacement."""

from payments.models import Payout
from payments.providers.facts import PayoutFact
from payments.services.apply.facts import apply_fact
from payments.services.sync import fetch
from tests.payments.steps import balance, give_up, refund_wrongly_given_up, retry, shared
from tests.support.shop import expect


def test_a_refund_asked_again_is_not_sent_once_the_first_turns_up(shop):
    order = shop.paid_order("paystack")
    refund_wrongly_given_up(shop, order, amount=5000)
    again, other = (expect(shop.refund(order, amount=n), 202) for n in (5000, 700))
    shop.sandbox.advance(7201)
    shop.work()
    assert shop.read(again)["failure_code"] == "possible_duplicate"
    assert (shop.moved("refund"), shop.read(other)["failure_code"]) == ([5000, 700], None)

    expect(shop.refund(order, amount=5000), 202)
    shop.work()
    assert shop.moved("refund") == [5000, 700, 5000]


def test_nor_is_it_sent_while_flutterwave_may_try_the_first_again(shop):
    order = shop.paid_order("flutterwave")
    shop.sandbox.configure(settle_seconds=10**6)
    first = refund_wrongly_given_up(shop, order, amount=5000)
    theirs = shop.sandbox.movements(kind="refund")[0]["id"]
    shop.sandbox.settle(theirs, "failed")
    shop.sandbox.advance(7201)
    expect(shop.refund(order, amount=5000), 202)
    shop.settle()
    assert "late_failure" in shop.cases()
    shop.sandbox.settle(theirs, "succeeded")
    shop.settle(hours=1)
    assert (shop.moved("refund"), shop.read(first)["status"]) == ([5000], "succeeded")


def payout_wrongly_given_up(shop):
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


def test_a_retry_whose_send_was_lost_is_not_resent_once_the_original_turns_up(shop):
    first = payout_wrongly_given_up(shop)
    expect(retry(shop, first), 202)
    shop.sandbox.fault("drop", operation="payout")
    shop.work()
    shop.sandbox.advance(31 * 3600)
    shop.settle(12)
    assert (shop.moved("payout"), shop.cases()) == ([5000], ["turned_up", "unknown_outcome"])


def test_a_payout_asked_again_by_a_new_reference_is_not_sent_once_the_first_turns_up(shop):
    first = payout_wrongly_given_up(shop)
    again = expect(shop.payout({"id": first["seller"]}, 5000), 202)
    shop.sandbox.advance(31 * 3600)
    shop.settle(1)
    assert (shop.moved("payout"), shop.read(again)["failure_code"]) == (
        [5000],
        "possible_duplicate",
    )


def test_a_dropped_retry_can_be_retried_once_the_original_has_come_back(shop):
    first = payout_wrongly_given_up(shop)
    second = expect(retry(shop, first), 202)
    shop.sandbox.advance(31 * 3600)
    shop.settle(1)
    shop.sandbox.settle(Payout.objects.get(id=first["id"]).provider_id, "failed")
    shop.settle(1)
    expect(retry(shop, second), 202)
    shop.settle()
    assert shop.moved("payout") == [5000]


def find_payout(provider, destination):
    terms = {"amount": 900, "currency": "XOF", "destination": destination}
    fact = PayoutFact(id="77", marker="", status="succeeded", **terms)
    apply_fact(fact, fetch.observe(provider, "test"))


def test_a_share_is_paid_less_what_a_dashboard_payout_has_paid(shop):
    seller = shop.seller("stripe", payouts="automatic")
    shop.paid_order(splits=shared(seller))
    find_payout("stripe", seller["destination"])
    shop.settle()
    assert (balance(shop, seller), shop.moved("payout"), shop.cases()) == (
        0,
        [24_100],
        ["unmatched"],
    )


def test_a_found_payout_is_nobodys_if_only_its_bank_is_told(shop):
    seller = shop.seller("flutterwave")
    find_payout("flutterwave", {"bank_code": seller["destination"]["bank_code"]})
    assert (Payout.objects.get().seller, shop.cases()) == (None, ["unmatched"])


def test_a_payout_whose_recipient_call_was_lost_ends_all_the_same(shop):
    seller = shop.seller("paystack")
    shop.paid_order(splits=shared(seller))
    payout = expect(shop.payout(seller, 25_000), 202)
    shop.sandbox.fault("drop", operation="recipient")
    shop.work()
    find_payout("paystack", seller["destination"])
    shop.settle()
    assert (shop.read(payout)["failure_code"], shop.moved("payout")) == ("possible_duplicate", [])
