import httpx
import pytest

from payments.models import Payment
from payments.services.sync import fetch_repayments
from tests.payments.steps import shared
from tests.support.shop import PROVIDERS, expect


def capture_in_the_dashboard(shop, settings, amount):
    stripe, (link,) = settings.PAYONCE_PROVIDERS["stripe"], shop.sandbox.links()
    httpx.post(
        f"{stripe['api_url']}/v1/payment_intents/{link['intent']}/capture",
        data={"amount_to_capture": amount},
        headers={"Authorization": f"Bearer {stripe['secret_key']}"},
        trust_env=False,
    ).raise_for_status()
    shop.deliver()


def test_a_part_captured_in_the_dashboard_pays_the_order(shop, settings):
    order = shop.paid_order(amount=5000, capture="manual")
    capture_in_the_dashboard(shop, settings, 4000)
    assert (shop.read(order)["amount_paid"], shop.cases()) == (4000, [])
    assert shop.events(order) == ["order.authorized", "order.paid"]
    expect(shop.checkout(order), 409, "order_already_paid")
    expect(shop.post(f"orders/{order['id']}/capture", {"amount": 4000}), 202)


def test_a_part_captured_of_an_order_with_splits_stops_a_new_checkout(shop, settings):
    order = shop.paid_order(amount=5000, capture="manual", splits=shared(shop.seller(), 5000))
    capture_in_the_dashboard(shop, settings, 4000)
    expect(shop.checkout(order), 409, "order_not_payable")


@pytest.mark.parametrize("provider", PROVIDERS)
def test_no_checkout_starts_until_a_wrong_amount_has_gone_back(shop, provider):
    order = shop.order()
    shop.sandbox.pay(shop.link(order, provider), amount=100)
    # The first checkout is what finds the payment.
    for _ in range(2):
        expect(shop.checkout(order, "wave"), 409, "order_not_payable")
    assert len(shop.sandbox.links()) == 1
    shop.sandbox.dashboard_refund(shop.sandbox.movements(kind="charge")[0]["id"])
    fetch_repayments(Payment.objects.get(), "staff")
    expect(shop.checkout(order, "wave"), 200)
