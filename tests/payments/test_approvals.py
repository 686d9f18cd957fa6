from functools import partial

import pytest
from django.contrib.auth.models import User
from django.db import IntegrityError

from payments.models import Approval, Operation, Order, Payout, Refund, Seller
from payments.services.actions import pause
from payments.services.actions.adjustments import adjust_balance
from payments.services.actions.approvals import approve, set_approval_limit
from payments.services.actions.external import record_payment
from payments.services.actions.payouts import pay_seller, retry_payout
from payments.services.actions.resolutions import withdraw_unsent
from payments.services.base.errors import Refusal
from payments.services.dispatch import send_operation
from tests.payments.steps import BY, retry, shared
from tests.support.shop import at_once, expect


@pytest.fixture
def fatou(shop):
    set_approval_limit("XOF", 10_000, **BY)
    return User.objects.create(username="fatou", is_staff=True)


def earning(shop, provider="wave"):
    seller = shop.seller(provider)
    shop.paid_order(amount=100_000, splits=shared(seller, 100_000))
    return seller


def ask(shop, seller, *amounts):
    return [expect(shop.payout(seller, amount), 202) for amount in amounts]


def waits(shop, payouts):
    return [shop.read(payout)["waiting_for"] for payout in payouts]


def approving(user, *payouts):
    approve(list(Payout.objects.filter(id__in=[p["id"] for p in payouts])), by=user, reason="")


def withdraw(payout):
    withdraw_unsent(Operation.objects.get(payout=payout["id"], status="queued"), **BY)


@pytest.mark.parametrize("provider", ["wave", "paystack"])
def test_a_payout_above_the_limit_waits_for_as_long_as_nobody_approves(shop, fatou, provider):
    (at_the_limit,) = ask(shop, earning(shop), 10_000)
    (above,) = ask(shop, earning(shop, provider), 10_001)
    assert (at_the_limit["waiting_for"], above["waiting_for"]) == (None, "approval")
    shop.settle(2, days=2)
    assert (shop.moved("payout"), shop.cases()) == ([10_000], [])
    approving(fatou, above)
    shop.work()
    assert sorted(shop.moved("payout")) == [10_000, 10_001]


def test_splitting_does_not_evade_it_and_approved_payouts_count(shop, fatou):
    seller = earning(shop)
    payouts = ask(shop, seller, 6000, 6000, 1000)
    assert [payout["waiting_for"] for payout in payouts] == [None, "approval", "approval"]
    approving(fatou, payouts[1])
    shop.settle(2, days=2)
    assert (shop.moved("payout"), waits(shop, payouts)) == ([6000] * 2, [None, None, "approval"])
    assert waits(shop, ask(shop, seller, 10_000)) == [None]


def test_the_day_rolls_and_other_currencies_are_apart(shop, fatou):
    seller = earning(shop, "stripe")
    shop.paid_order(currency="EUR", splits=shared(seller))
    expect(shop.payout(seller, 25_000, "EUR"), 202)
    ask(shop, seller, 10_000)
    shop.work()
    shop.pass_time(hours=23, minutes=59)
    (early,) = ask(shop, seller, 1000)
    withdraw(early)
    shop.pass_time(minutes=2)
    ask(shop, seller, 10_000)
    shop.work()
    assert early["waiting_for"] == "approval"
    assert sorted(shop.moved("payout")) == [10_000, 10_000, 25_000]


def test_payouts_asked_for_and_sent_at_once_stay_within_the_limit(shop, fatou):
    seller = earning(shop)
    at_once(*[partial(shop.payout, seller, 4000)] * 5)
    calls = Operation.objects.filter(kind="payout").values_list("id", flat=True)
    at_once(*(partial(send_operation, call) for call in calls))
    assert shop.moved("payout") == [4000, 4000]


def test_payouts_of_several_days_do_not_all_leave_when_a_pause_ends(shop, fatou):
    seller = earning(shop)
    pause.pause("finance")
    for _ in range(3):
        ask(shop, seller, 9000)
        shop.pass_time(hours=25)
    pause.resume("finance")
    shop.settle(2, days=2)
    assert shop.moved("payout") == [9000]


def test_automatic_payouts_count_and_wait(shop, fatou):
    seller = shop.seller("wave", payouts="automatic")
    for _ in range(2):
        shop.paid_order(splits=shared(seller, 6000))
    shop.settle(1)
    assert shop.moved("payout") == [6000]
    approving(fatou, shop.get("payouts").json()["results"][0])
    shop.work()
    assert shop.moved("payout") == [6000, 6000]


def test_a_retry_needs_its_own_approval_and_a_failure_frees_its_amount(shop, fatou):
    large, _ = ask(shop, earning(shop), 20_000, 1000)
    shop.work()
    approving(fatou, large)
    shop.sandbox.fault("refuse", operation="payout")
    shop.work()
    assert (shop.read(large)["status"], shop.moved("payout")) == ("failed", [1000])
    assert expect(retry(shop, large), 202)["waiting_for"] == "approval"


def test_nobody_approves_their_own_request_even_through_a_retry(shop, fatou):
    seller = Seller.objects.get(id=earning(shop)["id"])
    awa = User.objects.create(username="awa", is_staff=True)
    first, _ = pay_seller(seller, reference="one", amount=20_000, currency="XOF", source="fatou")
    with pytest.raises(Refusal, match="another person"):
        approve([first], by=fatou, reason="")
    with pytest.raises(IntegrityError, match="nobody_approves_their_own_request"):
        Approval.objects.update(approved_by=fatou)

    withdraw({"id": first.id})
    by_the_shop = expect(retry(shop, {"id": first.id}), 202)
    with pytest.raises(Refusal, match="another person"):
        approving(fatou, by_the_shop)
    withdraw(by_the_shop)
    by_awa, _ = retry_payout(Payout.objects.get(id=by_the_shop["id"]), "awa")
    with pytest.raises(Refusal, match="another person"):
        approve([by_awa], by=awa, reason="")
    approve([by_awa], by=fatou, reason="")
    shop.work()
    assert shop.moved("payout") == [20_000]


def test_a_member_of_staff_named_api_is_not_the_api(shop, fatou):
    api, seller = User.objects.create(username="api", is_staff=True), earning(shop)
    approving(api, *ask(shop, seller, 20_000))
    own, _ = pay_seller(
        Seller.objects.get(), reference="own", amount=20_000, currency="XOF", source="api"
    )
    with pytest.raises(Refusal, match="another person"):
        approve([own], by=api, reason="")


def test_a_new_limit_applies_to_what_is_unsent_and_not_to_a_resend(shop, fatou):
    (unknown,) = ask(shop, earning(shop), 5000)
    shop.sandbox.fault("drop", operation="payout")
    shop.work()
    (unsent,) = ask(shop, earning(shop), 1000)
    set_approval_limit("XOF", 0, **BY)
    shop.settle(2)
    assert (shop.read(unknown)["status"], waits(shop, [unsent])) == ("succeeded", ["approval"])
    set_approval_limit("XOF", None, **BY)
    shop.work()
    assert shop.moved("payout") == [5000, 1000]


def test_a_refund_sent_as_a_payout_waits_for_approval_and_then_for_funds(shop, fatou):
    orders = [shop.paid_order("wave") for _ in range(2)]
    shop.sandbox.set_balance("wave", "XOF", 6000)
    terms = {"amount": 6000, "destination": {"mobile": "+221771234567"}}
    refunds = [expect(shop.refund(order, **terms), 202) for order in orders]
    shop.work()
    assert waits(shop, refunds) == [None, "approval"]
    approve([Refund.objects.get(id=refunds[1]["id"])], by=fatou, reason="")
    shop.work()
    assert (waits(shop, refunds), shop.cases()) == ([None, "funds"], ["funds"])
    shop.sandbox.top_up("wave", "XOF", 6000)
    shop.settle(1)
    assert shop.moved("payout") == [6000, 6000]


def test_one_payment_repaid_to_several_numbers_is_counted_together(shop, fatou):
    order = shop.paid_order("wave")
    numbers = [{"mobile": f"+22177123456{digit}"} for digit in (1, 2)]
    refunds = [expect(shop.refund(order, amount=6000, destination=to), 202) for to in numbers]
    shop.work()
    assert (waits(shop, refunds), shop.moved("payout")) == ([None, "approval"], [6000])


@pytest.mark.parametrize("booking", ["bonus", "cash"])
def test_nobody_approves_the_automatic_payout_of_what_they_booked(shop, fatou, booking):
    seller = shop.seller(payouts="automatic")
    terms = {"reference": "booked", "source": "fatou"}
    if booking == "bonus":
        adjust_balance(Seller.objects.get(), amount=20_000, currency="XOF", reason="Bonus", **terms)
    else:
        shop.order(splits=shared(seller, 20_000))
        record_payment(Order.objects.get(), method="cash", **terms)
    shop.work()
    with pytest.raises(Refusal, match="You asked for it"):
        approve([Payout.objects.get()], by=fatou, reason="")
    approve([Payout.objects.get()], by=User.objects.create(username="kofi"), reason="")
    shop.work()
    assert shop.moved("payout") == [20_000]
