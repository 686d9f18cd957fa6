"""Guard 2: a merchant's reference names one object for as long as that object lives."""

import hashlib
import json
from typing import TypeVar

from django.db.models import Q, QuerySet

from payments.models import Adjustment, Merchant, Order, Payment, Payout, PayoutRun, Refund, Seller
from payments.models.rows import row_where
from payments.sentences import Sentence
from payments.services.base.errors import Invalid, Refusal
from payments.services.base.locks import require_transaction

# References that we make derive from business facts, under a prefix that merchants cannot use.
RESERVED_PREFIX = "payonce:"

Named = TypeVar("Named", Order, Seller)
Requested = Order | Payment | Refund | Payout | PayoutRun | Seller | Adjustment

_ORDER_NAMED = """
    merchant_id = %s AND %s IN (id, reference) AND %s IN ('', id)
    ORDER BY id = %s DESC LIMIT 1 FOR NO KEY UPDATE
"""

_CONFLICT = Sentence(
    "reference.conflict",
    "This reference already names %(id)s, which has other terms. "
    "Read that object, or use a new reference.",
)
_NO_ORDER = Sentence("reference.no_order", "There is no order with this id or reference.")
_NO_SELLER = Sentence("reference.no_seller", "There is no seller with this id or reference.")


def digest(*terms: object) -> str:
    """What a request asked for, to tell its repeat from another use of its reference."""
    return hashlib.sha256(json.dumps(terms, sort_keys=True, default=str).encode()).hexdigest()[:32]


def require_same_request(existing: Requested, request_digest: str) -> None:
    if existing.request_digest != request_digest:
        raise conflict(existing)


def conflict(existing: Requested) -> Refusal:
    return Refusal("reference_conflict", _CONFLICT(id=existing.id))


def find(rows: QuerySet[Named], name: str, field: str) -> Named:
    """The row with this id or, failing that, this reference."""
    matches = {row.id: row for row in rows.filter(Q(id=name) | Q(reference=name))}
    if not matches:
        raise Invalid(field, _NO_ORDER() if rows.model is Order else _NO_SELLER())
    return matches.get(name) or next(iter(matches.values()))


def lock_order_named(merchant: Merchant, name: str, only_id: str) -> Order:
    """As `find`, and locked. An `only_id` that is not empty rules out every other order."""
    require_transaction()
    order = row_where(Order, _ORDER_NAMED, merchant.pk, name, only_id, name)
    if order is None:
        raise Invalid("order", _NO_ORDER())
    order.merchant = merchant
    return order
