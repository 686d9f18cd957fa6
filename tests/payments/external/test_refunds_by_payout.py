"""A refund that its provider cannot make, sent as a payout to the customer."""

from functools import partial

import pytest

from payments.models import Line, Operation, Payout, Refund
from payments.services.actions import resolutions
from payments.services.base.errors import Refusal
from tests.backoffice.erasure.records import dump, erase
from tests.payments.books.reading import assert_true_books, reconciled, succeeds
from tests.payments.external.steps import PHONE, field_of
from tests.payments.steps import BY, balance, charge, give_up, shared
from tests.support.shop import at_once, expect


def repay(shop, order, amount=5000, **fields):
    return shop.refund(order, **{"amount": amount, "destination": PHONE} | fields)


def assert_only_a_refund(shop, cases=()):
    reconciled()
    assert_true_books(shop.sandbox)
    assert shop.cases() == list(cases)
    assert not Payout.objects.exists()
    assert not Line.objects.filter(account="unmatched").exists()
    assert not [event for event in shop.events() if event.startswith("payout.")]


def test_it_reaches_the_customer_once_and_counts_as_a_refund(shop, sandbox):
    seller = shop.seller()
    order = shop.paid_order("wave", splits=shared(seller, 20_000), commission_bps=1000)
    sandbox.configure(fee_bps=100)
    ask = partial(repay, shop, order, reference="torn", splits=shared(seller, 5000))
    answers = at_once(ask, partial(ask, destination={"mobile": "00221 77 123 45 67"}))
    assert sorted(answer.status_code for answer in answers) == [200, 202]
    expect(ask(destination={"mobile": "+221770000009"}), 409, "reference_conflict")
    expect(shop.refund(order, amount=25_000), 409, "amount_exceeds_refundable")
    shop.settle()

    (sent,) = sandbox.movements(kind="payout")
    assert (sent["amount"], sent["destination"], shop.moved("refund")) == (5000, PHONE, [])
    refund = shop.read(answers[0].json())
    assert (refund["status"], refund["destination"]) == ("succeeded", PHONE)
    assert shop.events(order) == ["order.paid", "refund.succeeded"]
    assert (shop.read(order)["amount_refunded"], balance(shop, seller)) == (5000, 13_500)
    assert shop.ledger()["fees"] == 50
    assert_only_a_refund(shop)

    assert "`destination`" in expect(shop.refund(order), 409, "not_supported_by_provider")["detail"]
    expect(shop.refund(order, destination=PHONE), 202)
    shop.work()
    assert (shop.read(order)["status"], shop.moved("payout")) == ("refunded", [5000, 20_000])


def test_it_is_refused_where_the_provider_can_refund_or_cannot_pay(shop, settings):
    settings.PAYONCE_PROVIDERS["wave"]["countries"] = "SN"
    order = shop.paid_order("wave")
    assert field_of(repay(shop, order, 25_000)) == "destination"
    card = shop.paid_order("stripe")
    assert field_of(repay(shop, card, destination={"account": "acct_1234567890"})) == "destination"
    assert field_of(repay(shop, order, external=True)) == "destination"
    for wrong in ({}, {"mobile": "77"}, {"phone": PHONE["mobile"]}, {"mobile": "+2250707123456"}):
        assert field_of(repay(shop, order, destination=wrong)) == "destination"
    assert not Refund.objects.exists()


def test_it_and_its_retry_need_both_scopes(shop, sandbox):
    order = shop.paid_order("wave")
    body = {"order": order["id"], "reference": "torn", "amount": 5000, "destination": PHONE}
    for scope in ("refunds", "payouts"):
        expect(shop.post("refunds", body, key="same", token=shop.token_with(scope)), 403)
    sandbox.fault("refuse", operation="payout")
    both = shop.token_with("refunds", "payouts")
    path = f"refunds/{expect(shop.post('refunds', body, key='same', token=both), 202)['id']}/retry"
    shop.work()
    expect(shop.post(path, token=shop.token_with("refunds")), 403)
    assert expect(shop.post(path, token=both), 202)["destination"] == PHONE
    shop.work()
    assert shop.events(order) == ["order.paid", "refund.failed", "refund.succeeded"]
    assert shop.moved("payout") == [5000]
    assert_only_a_refund(shop)


@pytest.mark.parametrize(
    ("provider", "currency", "amount", "destination"),
    [
        ("flutterwave", "NGN", 5000, {"bank_code": "044", "account_number": "0690000040"}),
        (
            "paystack",
            "GHS",
            50,
            {"type": "mobile_money", "bank_code": "MTN", "account_number": "0551234987"},
        ),
    ],
)
def test_less_than_a_providers_least_refund_is_followed_by_its_webhook(
    shop, sandbox, provider, currency, amount, destination
):
    order = shop.paid_order(provider, 500_000, currency)
    sandbox.configure(payouts="pending")
    refund = expect(repay(shop, order, amount, destination=destination), 202)
    shop.work()
    assert shop.read(refund)["status"] == "pending"
    sandbox.settle(sandbox.movements(kind="payout")[0]["id"])
    assert all(shop.deliver())
    assert (shop.read(refund)["status"], shop.moved("payout")) == ("succeeded", [amount])
    assert_only_a_refund(shop)


def test_a_poll_finishes_it_and_reconciliation_finds_its_late_reversal(shop, sandbox):
    seller = shop.seller()
    order = shop.paid_order("wave", splits=shared(seller))
    sandbox.configure(payouts="pending", fee_bps=100)
    refund = expect(repay(shop, order, splits=shared(seller, 5000)), 202)
    shop.work()
    (sent,) = sandbox.movements(kind="payout")
    sandbox.settle(sent["id"])
    shop.settle(1)
    assert shop.read(refund)["status"] == "succeeded"

    sandbox.settle(sent["id"], "reversed")
    assert_only_a_refund(shop, ["late_failure"])
    assert shop.events(order) == ["order.paid", "refund.succeeded", "refund.failed"]
    assert (shop.read(order)["status"], balance(shop, seller)) == ("paid", 25_000)
    assert "fees" not in shop.ledger()


def test_a_whole_refund_in_the_portal_stops_it_while_it_is_unsent(shop, sandbox):
    order = shop.paid_order("wave")
    refund = expect(repay(shop, order), 202)
    sandbox.dashboard_refund(charge(shop))
    sandbox.fault("unavailable", operation="list", contains="transactions", times=None)
    shop.work()
    assert shop.read(refund)["status"] == "pending"
    sandbox.heal()
    shop.settle(1)
    assert shop.read(refund)["failure_code"] == "amount_exceeds_refundable"
    assert (shop.moved("payout"), shop.read(order)["status"]) == ([], "refunded")
    assert_only_a_refund(shop)


def test_a_whole_refund_in_the_portal_after_it_has_left_is_a_case(shop, sandbox):
    expect(repay(shop, shop.paid_order("wave")), 202)
    shop.work()
    sandbox.dashboard_refund(charge(shop))
    reconciled(status=1)
    assert "wrong_amount" in shop.cases()
    assert_true_books(sandbox)


def test_its_destination_is_erased_with_the_customer(shop, sandbox):
    order = shop.paid_order("wave", customer={"email": "awa@example.com"})
    sandbox.fault("refuse", operation="payout")
    failed = expect(repay(shop, order), 202)
    shop.work()
    expect(repay(shop, order, 6000), 202)
    shop.settle(1)
    assert PHONE["mobile"] in str(dump())
    erase("--email", "awa@example.com", "--yes")
    assert PHONE["mobile"] not in str(dump())
    expect(shop.post(f"refunds/{failed['id']}/retry"), 409, "not_supported_by_provider")


def test_it_obeys_the_pause_and_can_be_withdrawn(shop):
    order = shop.paid_order("wave")
    succeeds("pause")
    first, second = (expect(repay(shop, order, amount), 202) for amount in (5000, 6000))
    shop.settle(1)
    assert (first["waiting_for"], shop.moved("payout")) == ("pause", [])
    resolutions.withdraw_unsent(Operation.objects.get(refund=second["id"]), **BY)
    succeeds("resume")
    shop.work()
    assert (shop.read(second)["failure_code"], shop.moved("payout")) == ("withdrawn", [5000])


@pytest.mark.parametrize("when", ["before", "after"])
def test_a_lost_reply_pays_once(shop, sandbox, when):
    refund = expect(repay(shop, shop.paid_order("wave")), 202)
    sandbox.fault("drop", operation="payout", when=when)
    shop.settle(2)
    assert (shop.read(refund)["status"], shop.moved("payout")) == ("succeeded", [5000])
    assert_only_a_refund(shop)


def test_one_that_was_wrongly_given_up_stops_a_whole_refund(shop, sandbox):
    order = shop.paid_order("wave")
    refund = expect(repay(shop, order), 202)
    sandbox.configure(list_lag_seconds=7200)
    sandbox.fault("drop", operation="payout", when="after")
    shop.work()
    give_up(shop, refund)
    assert shop.read(refund)["failure_code"] == "never_happened"

    sandbox.advance(7201)
    whole = expect(shop.refund(order), 202)
    shop.work()
    assert (shop.read(refund)["status"], shop.read(whole)["status"]) == ("succeeded", "failed")
    assert (shop.moved("payout"), shop.moved("refund"), shop.cases()) == ([5000], [], ["turned_up"])


def test_it_cannot_be_given_up_once_the_provider_shows_it(shop, sandbox):
    refund = expect(repay(shop, shop.paid_order("wave")), 202)
    sandbox.fault("drop", operation="payout", when="after")
    shop.work()
    with pytest.raises(Refusal, match="did happen"):
        give_up(shop, refund)
    assert shop.read(refund)["status"] == "succeeded"


def test_a_payout_made_in_the_portal_can_be_named_as_it(shop, sandbox):
    order = shop.paid_order("wave")
    stray, made = (sandbox.dashboard_payout("wave", amount, "XOF") for amount in (4000, 5000))
    (destination,) = [m["destination"] for m in sandbox.movements() if m["id"] == made["id"]]
    refund = expect(repay(shop, order, destination=destination), 202)
    sandbox.fault("drop", operation="payout")
    shop.work()
    reconciled(status=1)

    operation = Operation.objects.get(refund=refund["id"])
    with pytest.raises(Refusal, match="another amount"):
        resolutions.identify_object(operation, stray["id"], **BY)
    assert resolutions.identify_object(operation, made["id"], **BY).status == "succeeded"
    shop.settle(1)
    reconciled(status=1)
    assert (shop.ledger()["unmatched"], shop.cases()) == (4000, ["unmatched"])
    assert (shop.moved("payout"), shop.read(order)["amount_refunded"]) == ([4000, 5000], 5000)


@pytest.mark.parametrize("backed_up", ["refund", "payment", "nothing"])
@pytest.mark.slow
def test_after_a_restore_the_repeat_finds_it_and_sends_nothing(shop, sandbox, backup, backed_up):
    seller = shop.seller()
    sandbox.configure(fee_bps=100)
    terms = {"reference": "sale", "amount": 25_000, "currency": "XOF", "splits": shared(seller)}

    def reach(point):
        if point == backed_up:
            backup.take()

    reach("nothing")
    order = shop.paid_order("wave", **terms)
    reach("payment")
    ask = partial(repay, shop, order, reference="torn", splits=shared(seller, 5000))
    refund = expect(ask(), 202)
    reach("refund")
    shop.settle()
    reconciled()
    ledger = shop.ledger()

    def repeat():
        shop.post("orders", terms)
        expect(shop.refund(order, amount=25_000), 409, "amount_exceeds_refundable")
        expect(ask(destination={"mobile": "+221770000009"}), 409, "reference_conflict")
        return expect(ask(), 200)

    again = backup.recover(unmatched=backed_up != "refund", then_the_shop=repeat)
    assert (again["id"], again["status"], again["origin"]) == (
        refund["id"],
        "succeeded",
        "requested",
    )
    assert (len(sandbox.calls(operation="payout")), shop.ledger()) == (1, ledger)
    assert not Payout.objects.exists()


@pytest.mark.slow
def test_a_forgotten_one_that_was_seen_before_its_payment_is_merged(shop, sandbox, backup):
    from payments.services.sync.fetch import fetch_payouts

    backup.take()
    terms = {"reference": "sale", "amount": 25_000, "currency": "XOF"}
    order = shop.paid_order("wave", **terms)
    expect(repay(shop, order, reference="torn"), 202)
    shop.settle()
    backup.restore()
    fetch_payouts("wave", "", sandbox.movements(kind="payout")[0]["id"], "webhook")
    shop.settle(1)

    expect(shop.post("orders", terms), 201)
    refund = repay(shop, order, reference="torn").json()
    shop.settle(1)
    assert (shop.read(refund)["status"], shop.moved("payout")) == ("succeeded", [5000])
    assert Payout.objects.get().failure_code == "merged"
    assert "unmatched" not in shop.ledger()
    assert_true_books(sandbox)
