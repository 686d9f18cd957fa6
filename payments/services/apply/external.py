"""What money that moved outside every provider does to orders and to sellers' payouts."""

from django.db.models import QuerySet

from payments.models import Order, Payment, Payout, Seller, Transfer
from payments.sentences import Sentence, label, money
from payments.services.apply.orders import act_on, pay_shares
from payments.services.apply.payouts import supersede_unsent
from payments.services.base.history import note_status
from payments.services.base.locks import lock_payout
from payments.services.ledger import book_payment
from payments.services.splits import balance_of, set_against_share, unsent_payouts

Sentence("method.cash", "in cash")
Sentence("method.bank_transfer", "by bank transfer")
Sentence("method.other", "by other means")
_PAID = Sentence("external.paid", "%(amount)s was paid %(method)s.", plain="%(amount)s, %(method)s")
_COLLECTED = Sentence(
    "external.collected",
    "%(amount)s was paid %(method)s, and %(seller)s collected it.",
    plain="%(amount)s, %(method)s, collected by %(seller)s",
)


def describe_external(payment: Payment) -> str:
    amount, method = money(payment.amount, payment.currency), label("method", payment.method)
    if seller := payment.collected_by:
        return _COLLECTED(amount=amount, method=method, seller=seller.name)
    return _PAID(amount=amount, method=method)


def enter_external_payment(payment: Payment, order: Order, source: str) -> None:
    """Let a new payment pay for its locked, open order."""
    note_status(payment, source, describe_external(payment))
    book_payment(payment)
    if payment.collected_by_id:
        set_against_share(order, payment.collected_by_id, -payment.amount)
    pay_shares(act_on(payment, order, source), order.currency, source)


def payable_by_hand(seller: Seller, currency: str) -> int:
    """The available balance, and the automatic payouts that can still be stopped."""
    waiting = _unsent_automatic(seller, currency).values_list("amount", flat=True)
    return balance_of(seller.id, currency).available + sum(waiting)


def make_room(seller: Seller, currency: str, amount: int, source: str) -> None:
    """Make `amount` of a locked seller's balance available, and keep it from being paid again.

    It comes first from what is waiting to be paid without a request, then from what is paid on
    request, and last from the unsent automatic payouts, which are superseded.
    """
    balance = balance_of(seller.id, currency)
    waiting = min(max(balance.automatic, 0), amount)
    balance.automatic = min(balance.automatic - waiting, balance.available - amount)
    if balance.automatic <= 0:
        balance.due_for = None
    balance.save(update_fields=["automatic", "due_for"])
    for payout in _unsent_automatic(seller, currency).order_by("created_at", "id"):
        if balance_of(seller.id, currency).available >= amount:
            return
        supersede_unsent(lock_payout(payout), source)


def _unsent_automatic(seller: Seller, currency: str) -> QuerySet[Payout]:
    return unsent_payouts(seller.id, currency).filter(origin=Transfer.Origin.AUTOMATIC)
