"""Every payment takes some shortcuts. Each must keep the guarantee of the longer way."""

import pytest
from django.db import connection
from django.db.transaction import TransactionManagementError, atomic
from django.test.utils import CaptureQueriesContext

from payments.models import Operation
from payments.services.actions.checkout import begin_checkout
from payments.services.base import clock
from payments.services.base.locks import lock_order
from payments.services.base.references import lock_order_named
from payments.services.dispatch import claims, send_operation
from tests.support.shop import expect, in_background


def unsent_link(order):
    with atomic():
        return begin_checkout(lock_order(order["id"]), "flutterwave").starts


@pytest.mark.parametrize("meanwhile", ["in flight", "turned away", "cancelled"])
def test_a_link_call_is_claimed_only_if_it_is_still_as_it_was_read(shop, meanwhile):
    order = shop.order()
    call = unsent_link(order)
    stale = claims.untried_link_call(call)
    if meanwhile == "in flight":
        assert claims.claim_link_call(claims.untried_link_call(call), clock.now())
    elif meanwhile == "turned away":
        shop.sandbox.fault("rate_limit", operation="start", seconds=0)
        send_operation(call, eager=True)
        assert Operation.objects.get(id=call).status == "queued"
    else:
        expect(shop.post(f"orders/{order['id']}/cancel"), 202)

    assert claims.claim_link_call(stale, clock.now()) is None


def test_a_link_is_not_given_if_its_order_expired_during_the_call(shop):
    order = shop.order()
    shop.sandbox.fault("hold", operation="start", when="after")
    with in_background(lambda: shop.checkout(order, "wave")) as slow:
        shop.sandbox.wait_held()
        shop.merchant.order_set.update(expires_at=clock.now())
        shop.sandbox.release()
        expect(slow.result(), 409, "order_not_payable")


def test_a_lock_that_no_transaction_would_hold_is_refused(shop):
    order = shop.order()
    with pytest.raises(TransactionManagementError):
        lock_order(order["id"])
    with pytest.raises(TransactionManagementError):
        lock_order_named(shop.merchant, order["reference"], "")


def test_a_new_order_reads_no_payments_where_another_system_shares_the_account(shop):
    """Its payments are unmatched and have no marker, though most payments have one."""
    shop.paid_order("wave")
    with connection.cursor() as cursor:
        cursor.execute("""
            INSERT INTO payments_payment SELECT copy.*
            FROM payments_payment model, generate_series(1, 3000) n,
                jsonb_populate_record(model, jsonb_build_object(
                    'id', n, 'provider_id', n, 'order_id', null,
                    'role', CASE WHEN n % 3 = 0 THEN 'unmatched' ELSE 'kept' END,
                    'marker', CASE WHEN n % 3 = 0 THEN '' ELSE md5(n::text) END)) AS copy;
            ANALYZE payments_payment
        """)
        with CaptureQueriesContext(connection) as queries:
            shop.link(shop.order(), "wave")
        searches = [query["sql"] for query in queries if "unmatched" in query["sql"]]

        assert len(searches) == 2
        for search in searches:
            cursor.execute(f"EXPLAIN {search}")
            assert "Seq Scan on payments_payment" not in str(cursor.fetchall())
