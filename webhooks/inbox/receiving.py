"""Taking a webhook in: authenticate it, store it in one statement, wake a worker."""

import hashlib
import json
import re
from collections.abc import Mapping
from itertools import accumulate

from django.db import connection

from idempotency.redaction import redact
from payments.api.parsing import MAX_DEPTH
from payments.counters import Counter
from payments.providers.documents import as_marker
from payments.providers.interface import BadWebhook, Provider
from payments.services.base.queue import enqueue
from webhooks.inbox.erased import BODY_UNLESS_ERASED, NONE_IS_ERASED, ids_in

RECEIVED = Counter("payonce_webhooks_total", "Webhooks stored, copies included.", ["provider"])
DUPLICATES = Counter(
    "payonce_duplicate_webhooks_total", "Copies of a webhook already stored.", ["provider"]
)
REFUSED = Counter(
    "payonce_refused_webhooks_total", "Webhooks that were not authentic or readable.", ["provider"]
)

_INSERT = """
    INSERT INTO webhooks_inbounddelivery AS stored
        (provider, event_id, event_type, cue, order_id, body, armed_at, status, due_at, finished_at)
    SELECT %s, %s, %s, %s,
        (SELECT order_id FROM payments_attempt WHERE provider = %s AND marker = %s),
        {{body}}, statement_timestamp(), {}
    WHERE {{condition}}
    ON CONFLICT (event_id, provider) DO UPDATE SET copies = stored.copies + 1 {}
    RETURNING id, copies, due_at <= statement_timestamp()
"""
_DUE = "'due', statement_timestamp(), NULL"
_STORE = _INSERT.format(_DUE, "")
_STORE_AS_PROCESSED = _INSERT.format("'processed', NULL, statement_timestamp()", "")
# The same bytes may tell of a second refund, which a look-up that is under way may have missed.
# The new turn stops that worker from marking the row processed.
_STORE_OR_REARM = _INSERT.format(
    _DUE,
    """, status = 'due', armed_at = excluded.armed_at, due_at = excluded.due_at,
    finished_at = NULL, turn = stored.turn + 1, tries = 0, strikes = 0""",
)

# It never backtracks, and takes a string with no end: strangers can send these bytes.
_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_STEPS = {ord("{"): 1, ord("["): 1, ord("}"): -1, ord("]"): -1}
_NOT_BRACKETS = bytes(byte for byte in range(256) if byte not in _STEPS)


def receive(provider: Provider, body: bytes, headers: Mapping[str, str]) -> None:
    """Return once the webhook is stored, or raise `BadWebhook`."""
    if is_too_deep(body):
        raise BadWebhook(f"The webhook's body is nested more than {MAX_DEPTH} levels deep.")
    notification = provider.read_webhook(body, headers)
    if notification.subject == "none":
        statement = _STORE_AS_PROCESSED
    else:
        statement = _STORE if notification.event_id else _STORE_OR_REARM
    event_id = notification.event_id or f"sha256:{hashlib.sha256(body).hexdigest()}"
    # As ASCII text, because jsonb would refuse a NUL or half a surrogate pair in a customer's name.
    cue, text = json.dumps(vars(notification)), json.dumps(redact(body))
    marker = as_marker(notification.marker) if notification.subject == "payment" else ""
    values = [provider.name, event_id, notification.event_type, cue, provider.name, marker or None]
    with connection.cursor() as cursor:
        # Planning the search for an erased order takes longer than storing the webhook.
        cursor.execute(statement.format(body="%s", condition=NONE_IS_ERASED), [*values, text])
        if not cursor.rowcount:
            values += [*ids_in(provider.name, notification, text), text]
            cursor.execute(statement.format(body=BODY_UNLESS_ERASED, condition="true"), values)
        delivery_id, copies, is_due = cursor.fetchone()
    RECEIVED.add(provider.name)
    if copies > 1:
        DUPLICATES.add(provider.name)
    if is_due:
        enqueue("webhooks.process", delivery_id, queue=provider.name)


def is_too_deep(body: bytes) -> bool:
    if body.count(b"{") + body.count(b"[") <= MAX_DEPTH:
        return False
    brackets = _STRING.sub(b"", body).translate(None, _NOT_BRACKETS)
    return max(accumulate(map(_STEPS.__getitem__, brackets)), default=0) > MAX_DEPTH
