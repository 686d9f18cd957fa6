"""Row locks, each returning the row as it is once the lock is held.

They are `FOR NO KEY UPDATE`, so that writing a row which merely points at a locked one never
waits, and cannot break the lock order.
"""

from django.db import connection
from django.db.transaction import TransactionManagementError

from payments.models import Merchant, Operation, Order, Payment, Payout, Seller

_LOCK_ORDER = """
    SELECT payments_order.*, merchant.name, merchant.namespace
    FROM payments_order JOIN payments_merchant merchant ON merchant.id = merchant_id
    WHERE payments_order.id = {} FOR NO KEY UPDATE OF payments_order
"""


def require_transaction() -> None:
    """For a lock in raw SQL, as `select_for_update` does: with none open, it would end at once."""
    if not connection.in_atomic_block:
        raise TransactionManagementError("A row can be locked only in a transaction.")


def lock_order(order_id: str) -> Order:
    if (order := lock_order_found_by("%s", order_id)) is None:
        raise Order.DoesNotExist
    return order


def lock_order_found_by(order_id: str, *values: object) -> Order | None:
    """The order whose id this SQL expression gives, with its merchant."""
    require_transaction()
    order = next(iter(Order.objects.raw(_LOCK_ORDER.format(order_id), values)), None)
    if order:
        # The merchant's columns arrive as attributes of its order.
        row = [order.merchant_id, vars(order).pop("name"), vars(order).pop("namespace")]
        order.merchant = Merchant.from_db(connection.alias, ["id", "name", "namespace"], row)
    return order


def lock_payment(payment: Payment) -> Payment:
    """Lock a payment, after its order. This guards its refunds and disputes too."""
    order = lock_order(payment.order_id) if payment.order_id else None
    locked = Payment.objects.select_for_update(no_key=True).get(id=payment.id)
    if locked.order_id != payment.order_id:
        return lock_payment(locked)
    locked.order = order
    return locked


def lock_seller(seller_id: str) -> Seller:
    sellers = Seller.objects.select_related("merchant")
    return sellers.select_for_update(no_key=True, of=["self"]).get(id=seller_id)


def lock_payout(payout: Payout) -> Payout:
    seller = lock_seller(payout.seller_id) if payout.seller_id else None
    locked = Payout.objects.select_for_update(no_key=True).get(id=payout.id)
    if locked.seller_id != payout.seller_id:
        return lock_payout(locked)
    locked.seller = seller
    return locked


def lock_operation(operation: Operation) -> Operation:
    """Lock an operation, after what it is about."""
    subject: dict[str, object] = {}
    if operation.payout:
        subject["payout"] = lock_payout(operation.payout)
    elif operation.payment:
        subject["payment"] = lock_payment(operation.payment)
    elif operation.refund:
        lock_payment(operation.refund.payment)
    elif operation.order_id:
        subject["order"] = lock_order(operation.order_id)
    locked = Operation.objects.select_for_update(no_key=True).get(id=operation.id)
    for name, row in subject.items():
        setattr(locked, name, row)
    return locked


def lock_name(name: str) -> None:
    """Lock something that may have no row yet."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_xact_lock(hashtextextended(%s, 0))", [name])
