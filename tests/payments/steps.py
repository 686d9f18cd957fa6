"""Steps that tests of overtaken refunds and payouts share."""

from payments.models import Operation
from payments.services.actions import resolutions
from payments.services.ledger.verifying import differences
from tests.support.shop import expect

BY = {"by": "finance", "reason": "The provider's support says so"}


def shared(seller, amount=25_000):
    return [{"seller": seller["id"], "amount": amount}]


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
    resolutions.declare_never_happened(operation, **BY)


def retry(shop, payout):
    return shop.post(f"payouts/{payout['id']}/retry")


def refund_wrongly_given_up(shop, order, **terms):
    """It went out unheard, and the provider's list lags for two hours."""
    refund = expect(shop.refund(order, **terms), 202)
    shop.sandbox.configure(list_lag_seconds=7200)
    shop.sandbox.fault("drop", operation="refund", when="after")
    shop.work()
    shop.webhooks()
    give_up(shop, refund)
    return refund
