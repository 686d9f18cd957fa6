"""A debt stays in view until it is paid."""

import pytest

from payments.models import Case, Payment, Refund
from payments.services.actions.cases import close_case
from payments.services.actions.refunds import refund_payment
from payments.services.base.errors import Refusal
from tests.payments.steps import BY, shared
from tests.payments.test_debts import retry
from tests.support.shop import PROVIDERS, expect


def wrong_amount(shop):
    shop.pay(shop.link(shop.order(), "paystack"), amount=20_000)


def surplus_whose_refund_failed(shop):
    order = shop.order()
    left, kept = shop.link(order, "paystack"), shop.link(order, "stripe")
    shop.pay(kept)
    shop.pay(left)
    shop.sandbox.fault("refuse", operation="refund")
    shop.work()


def refused_staff_refund(shop):
    shop.paid_order()
    refund_payment(Payment.objects.get(), refunds_seen=0, **BY)
    shop.sandbox.fault("refuse", operation="refund")
    shop.work()


@pytest.mark.parametrize("debt", [wrong_amount, surplus_whose_refund_failed])
@pytest.mark.parametrize("external", [True, False])
def test_the_case_of_a_debt_stays_open_until_the_money_is_back(shop, debt, external):
    debt(shop)
    payment = Payment.objects.exclude(role="kept").get()
    for amount in (500, None):
        with pytest.raises(Refusal, match="still owed"):
            close_case(Case.objects.get(), **BY)
        seen = payment.refunds.count()
        refund_payment(payment, refunds_seen=seen, amount=amount, external=external, **BY)
        shop.settle(1)
    assert shop.cases() == []


def test_a_surplus_whose_refund_fails_late_is_a_debt_again(shop):
    surplus_whose_refund_failed(shop)
    expect(retry(shop, {"id": Refund.objects.get().id}), 202)
    shop.settle(1)
    assert shop.cases() == []
    shop.sandbox.settle(shop.sandbox.movements(kind="refund")[-1]["id"], "failed")
    shop.deliver()
    with pytest.raises(Refusal, match="still owed"):
        close_case(Case.objects.get(closed_at=None), **BY)


@pytest.mark.parametrize("provider", PROVIDERS)
def test_staff_are_told_of_their_refund_that_is_refused(shop, provider):
    shop.paid_order(provider)
    refund = refund_payment(Payment.objects.get(), refunds_seen=0, **BY)
    shop.sandbox.fault("refuse", operation="refund")
    shop.work()
    assert shop.cases() == ["failed_refund"]
    expect(retry(shop, {"id": refund.id}), 202)
    assert shop.cases() == []


@pytest.mark.parametrize("provider", PROVIDERS)
def test_staff_are_told_of_a_requested_payout_that_is_refused(shop, provider):
    seller = shop.seller(provider)
    shop.paid_order(splits=shared(seller))
    expect(shop.payout(seller, 9000), 202)
    shop.sandbox.fault("refuse", operation="payout")
    shop.settle(1)
    assert shop.cases() == ["failed_payout"]
    expect(shop.payout(seller, 25_000), 202)
    assert shop.cases() == []


def test_the_case_of_a_failed_refund_stays_open_while_it_is_owed(shop):
    refused_staff_refund(shop)
    with pytest.raises(Refusal):
        close_case(Case.objects.get(), **BY)


def test_the_case_of_a_failed_refund_ends_once_it_is_repaid_by_other_means(shop):
    refused_staff_refund(shop)
    refund_payment(Payment.objects.get(), refunds_seen=1, external=True, **BY)
    assert shop.cases() == []


def test_the_case_of_a_failed_share_stays_open_while_another_awaits_its_retraction(shop):
    seller = shop.seller(payouts="automatic")
    shop.paid_order(splits=shared(seller))
    shop.sandbox.fault("refuse", operation="payout")
    shop.work()
    expect(shop.refund(shop.paid_order(splits=shared(seller))), 202)
    with pytest.raises(Refusal, match="still owed"):
        close_case(Case.objects.get(), **BY)
