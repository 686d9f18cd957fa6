import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from payments.models import Case, Refund
from payments.services.actions import pause
from payments.services.actions.resolutions import declare_failure_final
from tests.support.shop import PROVIDERS, at_once, expect, in_background

PARTIAL = ["stripe", "paystack", "flutterwave"]


@pytest.mark.parametrize("provider", PARTIAL)
def test_equal_partial_refunds_each_move_and_stop_at_what_was_paid(shop, provider):
    order = shop.paid_order(provider)
    for _ in range(2):
        assert expect(shop.refund(order, amount=10_000), 202)["status"] == "pending"
    expect(shop.refund(order, amount=10_000), 409, "amount_exceeds_refundable")
    shop.settle()
    assert shop.read(order)["status"] == "partially_refunded"

    assert expect(shop.refund(order), 202)["amount"] == 5000
    shop.settle()
    assert (shop.moved("refund"), shop.read(order)["status"]) == (
        [10_000, 10_000, 5000],
        "refunded",
    )
    expect(shop.refund(order), 409, "amount_exceeds_refundable")
    assert shop.ledger() == {}


def test_a_refund_costs_no_more_for_coming_after_many(shop):
    order, queries = shop.paid_order("paystack"), []
    for _ in range(8):
        expect(shop.refund(order, amount=1000), 202)
        with CaptureQueriesContext(connection) as captured:
            shop.work()
        queries.append(len(captured))
        shop.settle(1)
    assert queries[1] == queries[-1]


def test_a_reference_names_one_refund(shop):
    order, other = shop.paid_order(), shop.paid_order()
    answers = at_once(*[lambda: shop.refund(order, reference="r", amount=5000)] * 6)
    assert sorted(answer.status_code for answer in answers) == [200] * 5 + [202]
    expect(shop.refund(order, reference="r", amount=6000), 409, "reference_conflict")
    expect(shop.refund(other, reference="r", amount=5000), 409, "reference_conflict")
    shop.settle()
    assert shop.moved("refund") == [5000]


def test_two_refunds_of_sixty_percent_at_once_move_one(shop):
    shop.sandbox.configure(refund_cap=False)
    order = shop.paid_order("paystack")
    answers = at_once(*[lambda: shop.refund(order, amount=15_000)] * 4)
    assert sorted(answer.status_code for answer in answers) == [202, 409, 409, 409]
    shop.settle()
    assert shop.moved("refund") == [15_000]


def test_an_unknown_refund_keeps_its_amount_reserved(shop):
    order = shop.paid_order("paystack")
    shop.sandbox.fault("drop", operation="refund")
    expect(shop.refund(order, amount=15_000), 202)
    shop.settle()
    expect(shop.refund(order, amount=15_000), 409, "amount_exceeds_refundable")


@pytest.mark.parametrize("provider", PARTIAL)
def test_a_refunds_webhook_can_beat_its_lost_reply(shop, provider):
    order = shop.order()
    url = shop.link(order, provider)
    shop.pay(url)
    refund = expect(shop.refund(order, amount=5000), 202)
    shop.sandbox.fault("hold", operation="refund", when="after", then="drop")
    with in_background(shop.work) as worker:
        shop.sandbox.wait_held()
        shop.sandbox.dashboard_refund(url, 5000)
        shop.deliver()
        shop.sandbox.release()
        worker.result()
    shop.settle()

    assert shop.moved("refund") == [5000, 5000]
    assert (shop.read(refund)["status"], shop.read(order)["amount_refunded"]) == (
        "succeeded",
        10_000,
    )
    assert (shop.ledger()["sales"], shop.cases()) == (-15_000, [])


def test_a_dashboard_refund_stops_our_unsent_one_from_repaying_twice(shop):
    shop.sandbox.configure(refund_cap=False)
    seller = shop.seller()
    order = shop.paid_order("paystack", splits=[{"seller": seller["id"], "amount": 25_000}])
    refund = expect(shop.refund(order), 202)
    shop.sandbox.dashboard_refund(shop.sandbox.movements()[0]["id"])
    shop.settle()

    assert shop.moved("refund") == [25_000]
    assert shop.read(refund)["failure_code"] == "amount_exceeds_refundable"
    assert (shop.read(seller)["balances"], shop.ledger()) == ({"XOF": 0}, {})


@pytest.mark.parametrize("provider", ["stripe", "paystack"])
def test_a_late_failure_is_reversed_and_refundable_again(shop, provider):
    order = shop.paid_order(provider)
    refund = expect(shop.refund(order), 202)
    shop.settle()
    shop.sandbox.settle(shop.sandbox.movements(kind="refund")[0]["id"], "failed")
    shop.settle()

    assert shop.events(order) == ["order.paid", "refund.succeeded", "refund.failed"]
    assert (shop.read(order)["status"], shop.read(refund)["needs_review"]) == ("paid", True)
    assert shop.ledger() == {f"provider:{provider}": 25_000, "sales": -25_000}
    expect(shop.refund(order), 202)


@pytest.mark.parametrize("revived", [True, False])
def test_a_failure_that_flutterwave_may_retry_stays_reserved(shop, revived):
    order = shop.paid_order("flutterwave")
    refund = expect(shop.refund(order), 202)
    shop.settle()
    at_provider = shop.sandbox.movements(kind="refund")[0]["id"]
    shop.sandbox.settle(at_provider, "failed")
    shop.settle()
    assert (shop.read(refund)["status"], shop.cases()) == ("pending", ["late_failure"])
    expect(shop.refund(order), 409, "amount_exceeds_refundable")

    if revived:
        shop.sandbox.settle(at_provider, "succeeded")
    else:
        declare_failure_final(Refund.objects.get(), by="awa", reason="Support confirmed it")
        expect(shop.refund(order), 202)
    shop.settle()
    assert (shop.read(order)["status"], shop.moved("refund")) == ("refunded", [25_000])
    assert (shop.ledger(), shop.cases()) == ({}, [])


def test_each_failure_of_a_refund_that_flutterwave_retries_is_told_to_staff_alone(shop):
    order = shop.paid_order("flutterwave")
    shop.sandbox.configure(refunds="pending")
    expect(shop.refund(order), 202)
    shop.work()
    for status in ("failed", "pending", "failed"):
        shop.sandbox.settle(shop.sandbox.movements(kind="refund")[0]["id"], status)
        shop.settle(1, hours=1)
    assert (shop.events(order).count("refund.failed"), shop.cases()) == (0, ["late_failure"])
    assert Case.objects.filter(kind="late_failure").count() == 2


@pytest.mark.parametrize(("second", "cues_done"), [(7000, False), (5000, True)])
def test_an_earlier_refund_does_not_pass_for_one_that_paystack_lists_late(shop, second, cues_done):
    order = shop.paid_order("paystack")
    charge = shop.sandbox.movements()[0]["id"]
    shop.sandbox.dashboard_refund(charge, 5000)
    shop.settle()
    shop.sandbox.configure(list_lag_seconds=60)
    shop.sandbox.dashboard_refund(charge, second)
    assert set(shop.deliver()) == {cues_done}

    shop.sandbox.advance(61)
    shop.settle()
    assert shop.read(order)["amount_refunded"] == 5000 + second


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_refused_refund_fails_for_good_and_frees_its_amount(shop, provider):
    order = shop.paid_order(provider)
    shop.sandbox.fault("refuse", operation="refund")
    expect(shop.refund(order, reference="r"), 202)
    shop.settle()
    failed = expect(shop.refund(order, reference="r"), 200)
    assert (failed["status"], bool(failed["failure_code"])) == ("failed", True)

    expect(shop.refund(order), 202)
    shop.settle()
    assert shop.moved("refund") == [25_000]


def test_a_part_of_a_wave_payment_is_repaid_by_other_means(shop):
    order = shop.paid_order("wave")
    expect(shop.refund(order, amount=5000), 409, "not_supported_by_provider")
    assert expect(shop.refund(order, amount=5000, external=True), 202)["status"] == "succeeded"
    expect(shop.refund(order), 409, "not_supported_by_provider")
    shop.settle()
    assert (shop.moved("refund"), shop.read(order)["amount_refunded"]) == ([], 5000)
    assert shop.ledger() == {"provider:wave": 25_000, "external": -5000, "sales": -20_000}


def test_a_refund_invalidates_the_stored_checkout_but_not_its_own_answer(shop):
    order = shop.order()
    first = shop.checkout(order, key="pay")
    shop.pay(first.json()["attempt"]["url"])
    assert shop.checkout(order, key="pay").content == first.content

    refund = shop.refund(order, key="refund", reference="r")
    shop.settle()
    assert expect(shop.checkout(order, key="pay"), 200)["order"]["status"] == "refunded"
    assert shop.refund(order, key="refund", reference="r").content == refund.content
    assert len(shop.sandbox.links()) == 1


def test_an_unpaid_order_has_nothing_to_refund(shop):
    expect(shop.refund(shop.order()), 409, "amount_exceeds_refundable")


@pytest.mark.parametrize("provider", PARTIAL)
def test_a_refund_reported_on_other_terms_is_a_case_and_is_not_resent(shop, provider):
    order = shop.paid_order(provider)
    shop.sandbox.fault("mismatch", operation="refund", amount=4000)
    refund = expect(shop.refund(order, amount=5000), 202)
    shop.settle()
    refund = shop.read(refund)
    assert (refund["status"], refund["needs_review"]) == ("pending", True)
    assert len(shop.sandbox.calls(operation="refund")) == 1
    assert shop.ledger()[f"provider:{provider}"] == 21_000


def test_a_pause_holds_refunds_and_payouts_but_not_payments(shop):
    pause.pause("awa")
    seller = shop.seller(payouts="automatic")
    order = shop.paid_order(splits=[{"seller": seller["id"], "amount": 9000}])
    expect(shop.refund(order, amount=5000, splits=[]), 202)
    shop.settle(hours=1)
    assert (shop.moved("refund"), shop.moved("payout"), shop.cases()) == ([], [], [])

    assert pause.resume("awa") == 2
    shop.work()
    assert (shop.moved("refund"), shop.moved("payout")) == ([5000], [9000])


@pytest.mark.parametrize(("ending", "kept"), [("won", 25_000), ("lost", 0)])
def test_a_stripe_dispute_counts_against_refunds_and_shares(shop, ending, kept):
    seller = shop.seller()
    order = shop.paid_order(splits=[{"seller": seller["id"], "amount": 25_000}])
    charge = shop.sandbox.movements()[0]["id"]
    shop.sandbox.dispute(charge)
    shop.settle()
    assert (shop.events(order), shop.cases()) == (["order.paid", "order.disputed"], ["dispute"])
    expect(shop.refund(order), 409, "amount_exceeds_refundable")
    expect(shop.payout(seller, 1000), 409, "insufficient_balance")

    shop.sandbox.dispute(charge, ending)
    shop.settle()
    assert shop.read(seller)["balances"] == {"XOF": kept}
    assert shop.ledger().get("provider:stripe", 0) == kept


@pytest.mark.parametrize("provider", ["paystack", "flutterwave"])
def test_another_providers_dispute_opens_a_case(shop, provider):
    order = shop.paid_order(provider)
    shop.sandbox.dispute(shop.sandbox.movements()[0]["id"])
    shop.settle()
    assert (shop.events(order), shop.cases()) == (["order.paid", "order.disputed"], ["dispute"])
