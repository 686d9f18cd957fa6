"""The ids and provider keys that the release would give to things that do not exist yet.

A restored database finds its forgotten money by these, so they can never change.
"""

from payments.models import Payment
from payments.providers.registry import get_provider
from payments.providers.requests import CancelAuthorization, Capture
from payments.services import clock, outgoing
from payments.services.settling import Sighting
from tests.upgrade.released.payouts import refused_payout
from tests.upgrade.released.situations import in_flight


@in_flight
def future_business(shop):
    """The shop will use the reference "later" for a seller, an order, a refund and a payout."""
    merchant, derive = shop.merchant, shop.merchant.derive
    seller, order = f"sel_{derive('seller', 'later').hex}", f"ord_{derive('order', 'later').hex}"
    refund, payout = outgoing.refund_id(merchant, "later"), outgoing.payout_id(merchant, "later")
    return {
        "ids": {
            "seller": seller,
            "order": order,
            "attempt": f"att_{derive('attempt', 'later', 1).hex}",
            "event": f"evt_{derive('event', 'order.paid', order, '').hex}",
            "refund": refund,
            "payout": payout,
            "share": outgoing.payout_id(merchant, f"payonce:share:{order}:{seller}"),
        },
        "keys": {
            "first link": str(derive("payment", "later", 1)),
            "closing it": str(derive("close", "later", 1)),
            "second link": str(derive("payment", "later", 2)),
            "refund": str(derive("refund", "later")),
            "payout": str(derive("payout", "later")),
        },
    }


@in_flight
def future_retry(shop):
    payout = refused_payout(shop, 6100)
    retry = outgoing.payout_id(shop.merchant, outgoing.retry_reference(payout["id"]))
    return {"payout": payout, "retry": retry}


@in_flight
def future_ends_of_authorizations(shop):
    made = {}
    for action, kind in (("capture", Capture.kind), ("cancel", CancelAuthorization.kind)):
        order = shop.paid_order("stripe", capture="manual")
        payment = Payment.objects.get(order=order["id"])
        key = outgoing.authorization_key(payment, payment.order, kind)
        made[action] = {"order": order, "key": key}
    return made


def id_of_found(prefix, provider, provider_id):
    return Sighting(get_provider(provider), clock.now(), "").row_id(prefix, provider_id)
