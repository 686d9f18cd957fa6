"""Dakar and Abidjan on real processes, with nothing set but the accounts' names and countries."""

import contextlib

import pytest
import redis

from tests.faults.service import Service
from tests.support.shop import expect
from tests.support.stack import running_stack
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow

ACCOUNTS = {"PAYONCE_ACCOUNTS": "wave_ci", "WAVE_COUNTRIES": "SN", "WAVE_CI_COUNTRIES": "CI"}
MOBILES = {"wave": "+221770000001", "wave_ci": "+2250707070707"}


def test_two_wave_accounts_each_have_their_webhooks_queue_payouts_and_reconciliation():
    with running_stack(ACCOUNTS) as stack, contextlib.closing(Service(stack)) as service:
        orders = {}
        for account, mobile in MOBILES.items():
            terms = {"name": "Aya", "provider": account, "destination": {"mobile": mobile}}
            seller = expect(service.post("sellers", {"reference": account, **terms}), 201)
            orders[account] = service.paid_order(account, seller)
        abroad = {"reference": "abroad", **terms, "provider": "wave"}
        assert "only in SN" in str(expect(service.post("sellers", abroad), 400))
        service.wait_until_idle()
        inbox = service.database.query("SELECT provider, status FROM webhooks_inbounddelivery")
        assert sorted(inbox) == [("wave", "processed"), ("wave_ci", "processed")]

        stack.stop("worker")
        payouts = [service.payout(order) for order in orders.values()]
        with redis.Redis.from_url(stack.redis_url) as broker:
            wait_until(lambda: all(map(broker.llen, MOBILES)))
        stack.start("worker")
        service.wait_for("succeeded", *payouts)

        for account, order in orders.items():
            charge, payout = service.sandbox.movements(account)
            assert (charge["account"], charge["amount"]) == (account, order["amount"])
            assert (payout["account"], payout["amount"]) == (account, order["amount"])
            assert payout["destination"] == {"mobile": MOBILES[account]}
        reconciled, doctor = stack.run("reconcile").stdout, stack.run("doctor").stdout
        for account in MOBILES:
            for kind in ("payments", "payouts"):
                assert f"{account} {kind}: 1 listed, 0 resolved, agrees" in reconciled
            assert f"ok    {account:<12} accepts our test key" in doctor
