import pytest

from payments.models import Case


@pytest.mark.parametrize("provider", ["flutterwave", "paystack"])
def test_a_failed_look_up_does_not_hide_why_a_refund_is_in_doubt(shop, provider):
    order = shop.paid_order(provider)
    shop.sandbox.fault("drop", provider, "refund")
    shop.refund(order)
    shop.work()

    shop.sandbox.fault("rate_limit", provider, "list", times=None, seconds=0)
    shop.settle(minutes=5)

    assert "No whole reply" in Case.objects.get(kind=Case.Kind.UNKNOWN_OUTCOME).detail
