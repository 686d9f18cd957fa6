"""A pause takes effect at once, whatever the workers hold."""

import contextlib

from django.db import transaction

from payments.models import Operation
from payments.services.actions import pause
from payments.services.base.installation import is_paused
from payments.services.base.locks import lock_operation
from payments.services.splits import shares
from tests.payments.steps import shared
from tests.support.shop import expect, in_background


def test_a_pause_does_not_deadlock_with_a_refund(shop, monkeypatch):
    """The refund holds an earlier refund's operation, and goes on to its seller's payout's."""
    seller = shop.seller()
    order = shop.paid_order(splits=shared(seller))
    expect(shop.payout(seller, 5000), 202)
    expect(shop.refund(order, amount=1000, splits=shared(seller, 1000)), 202)
    # As if it had been tried once, and had backed off.
    Operation.objects.filter(kind="refund").update(tries=1, due_at="2099-01-01T00:00Z")
    lock_seller, pausing, stack = shares.lock_seller, [], contextlib.ExitStack()

    def pause_meanwhile(seller_id):
        if not pausing:
            pausing.append(stack.enter_context(in_background(lambda: pause.pause("awa"))))
            pausing[0].exception()
        return lock_seller(seller_id)

    monkeypatch.setattr(shares, "lock_seller", pause_meanwhile)
    with stack:
        answer = shop.refund(order, amount=2000, splits=shared(seller, 2000))
    assert (answer.status_code, pausing[0].exception(), is_paused()) == (202, None, True)


def test_a_frozen_worker_cannot_stop_a_pause(shop):
    expect(shop.refund(shop.paid_order()), 202)
    with transaction.atomic():
        lock_operation(Operation.objects.get(kind="refund"))
        with in_background(lambda: pause.pause("awa")) as pausing:
            error = pausing.exception()
    assert (error, is_paused()) == (None, True)
