"""Telling whose order a webhook is about before it is stored, so that an erased one stays so.

It goes by every id in the body: a webhook that we ignore has no subject, yet names the customer.
"""

import json
import re
from typing import Any

from django.db import connection

from payments.models import Refund
from payments.models.erasure import ERASED
from payments.providers.facts import Notification

ERASED_BODY = json.dumps(ERASED)

# Each `<> ''` is its partial index's own condition.
_ORDERS_NAMED = """
    SELECT id FROM payments_order WHERE id = ANY(%s::text[])
    UNION ALL SELECT order_id FROM payments_attempt WHERE marker = ANY(%s::uuid[])
        OR provider = %s AND provider_id <> '' AND provider_id = ANY(%s::text[])
    UNION ALL SELECT order_id FROM payments_payment WHERE provider = %s
        AND (provider_id <> '' AND provider_id = ANY(%s::text[]) OR alias = ANY(%s::text[]))
    UNION ALL SELECT order_id FROM payments_refund WHERE id = ANY(%s::text[])
        OR provider = %s AND provider_id <> '' AND provider_id = ANY(%s::text[])
            AND (destination IS NOT NULL) = %s
"""
NONE_IS_ERASED = "NOT EXISTS (SELECT FROM payments_erasedorder)"
# Its values are those of `ids_in`, then the body. It is a part of the INSERT, which waits for an
# erasure that is under way: a question asked beforehand could be out of date by then.
BODY_UNLESS_ERASED = f"""
    CASE WHEN EXISTS (SELECT FROM payments_erasedorder WHERE order_id = ANY(ARRAY({_ORDERS_NAMED})))
    THEN '{ERASED_BODY}' ELSE %s END
"""

_WORD = re.compile(r'(?<![\w-])[\w-]{8,200}+(?![\w-]|":)', re.ASCII)
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_STORABLE = re.compile(r"[!-~]+")


def ids_in(provider: str, notification: Notification, body: str) -> list[Any]:
    # A bare number may be an amount or the id of anything, so only the adapter's word counts.
    words = {word for word in _WORD.findall(body) if not word.isdigit()}
    words |= {notification.marker, notification.link_id, notification.payment_id}
    is_payout = notification.subject == "payout"
    sent = {notification.object_id} if is_payout or notification.subject == "refund" else set()
    names, transfers = (list(filter(_STORABLE.fullmatch, each)) for each in (words, sent))
    refunds = [Refund.id_for(name) for name in names if _UUID.fullmatch(name)]
    # A payout is a seller's, whatever order it names, unless it is a refund that was sent as one.
    if is_payout:
        names = []
    orders = [name for name in names if name.startswith("ord_")]
    markers = list(filter(_UUID.fullmatch, names))
    of_refunds = [refunds, provider, transfers, is_payout]
    return [orders, markers, provider, names, provider, names, names, *of_refunds]


def orders_named_in(provider: str, notification: Notification, body: str) -> set[str]:
    with connection.cursor() as cursor:
        cursor.execute(_ORDERS_NAMED, ids_in(provider, notification, body))
        return {order_id for (order_id,) in cursor.fetchall() if order_id}
