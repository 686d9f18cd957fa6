"""Asking for a payout, and for the one retry of a failed one."""

from django.db import transaction

from payments.models import Payout, Seller, Transfer
from payments.reasons import Failure
from payments.sentences import Sentence, label, money
from payments.services.apply import give_payout
from payments.services.base import references
from payments.services.base.cases import FAILURE_CASES, close_cases, close_failed_payouts
from payments.services.base.errors import Refusal
from payments.services.base.locks import lock_name, lock_payout, lock_seller
from payments.services.dispatch import foresee_wait
from payments.services.intents import lanes, limits, outgoing
from payments.services.splits import balance_of, owed_on_request, reduce_shortfall
from payments.states import TransferStatus

_NOT_FAILED = Sentence("payout.not_failed", "The payout is %(status)s, so it has no retry.")
_ALREADY_MADE = Sentence("payout.already_made", "Its money reached the seller as another payout.")
_RETRIED = Sentence("payout.retried", "Retried as %(id)s.")
_PAUSED = Sentence("payout.seller_paused", "This seller's payouts are paused. Change that first.")
_TOO_MUCH = Sentence(
    "payout.past_balance",
    "The seller has %(available)s available, which is less than this payout of %(amount)s.",
    plain="The seller has %(minor)s %(currency)s available.",
)
_WHOLE_BALANCE = Sentence("payout.whole_balance", "%(id)s pays the whole balance.")


@transaction.atomic(savepoint=False)
def pay_seller(
    seller: Seller,
    *,
    reference: str,
    amount: int,
    currency: str,
    source: str,
    description: str = "",
) -> tuple[Payout, bool]:
    """The payout with this reference, and whether it is new."""
    lock_name(outgoing.payout_id(seller.merchant, reference))
    return _pay(lock_seller(seller.id), reference, amount, currency, source, description)


def staff_reference(seller: Seller, amount: int, currency: str) -> str:
    """For a locked seller. The same request after a restore gets it again, and finds its payout."""
    start = f"{outgoing.STAFF_PREFIX}{seller.id}:{currency}:{amount}:"
    return f"{start}{seller.payouts_made.filter(reference__startswith=start).count() + 1}"


@transaction.atomic(savepoint=False)
def retry_payout(payout: Payout, source: str) -> tuple[Payout, bool]:
    """The one successor of a failed payout, and whether it is new."""
    payout = lock_payout(payout)
    if successor := Payout.objects.filter(retry_of=payout).first():
        return successor, False
    if payout.status != TransferStatus.FAILED or payout.seller is None:
        raise Refusal("payout_not_failed", _NOT_FAILED(status=label("status", payout.status)))
    if payout.failure_code == Failure.MERGED or any(p.reserved for p in payout.earlier_tries()):
        raise Refusal("payout_already_made", _ALREADY_MADE())
    reference = outgoing.retry_reference(payout.id)
    automatic = payout.origin == Transfer.Origin.AUTOMATIC
    successor, created = _pay(
        payout.seller,
        reference,
        retry_amount(payout),
        payout.currency,
        source,
        payout.description,
        origin=Transfer.Origin.AUTOMATIC if automatic else Transfer.Origin.REQUESTED,
        retry_of=payout,
        order_id=payout.order_id,
        run_id=payout.run_id,
    )
    close_cases(payout.id, *FAILURE_CASES, resolution=_RETRIED(id=successor.id), by=source)
    if successor.run_id:
        lanes.wake_lane(successor.provider)
    return successor, created


def retry_amount(payout: Payout) -> int:
    """Where we worked out the amount, part of it may have been refunded since it failed."""
    if not payout.follows_balance or payout.seller_id is None:
        return payout.amount
    available = balance_of(payout.seller_id, payout.currency).available
    return available if 0 < available < payout.amount else payout.amount


def close_failures(payout: Payout, source: str, *, is_whole_balance: bool) -> None:
    """Close the cases of the failed payouts whose money this new one carries."""
    if failed := payout.retry_of:
        # Or the refund that made this retry smaller would be taken from an unsent payout as well.
        reduce_shortfall(payout, failed.amount - payout.amount)
        close_cases(failed.id, *FAILURE_CASES, resolution=_RETRIED(id=payout.id), by=source)
    if not is_whole_balance:
        return
    # The balance may yet rise, when an unsent automatic payout is cut down.
    if owed_on_request(balance_of(payout.seller_id or "", payout.currency)) <= 0:
        close_failed_payouts(payout, _WHOLE_BALANCE(id=payout.id))


def _pay(
    seller: Seller,
    reference: str,
    amount: int,
    currency: str,
    source: str,
    description: str,
    origin: str = Transfer.Origin.REQUESTED,
    **links: object,
) -> tuple[Payout, bool]:
    # Left out when absent, so that a repeat matches a payout stored without this field.
    digest = references.digest(seller.id, amount, currency, *filter(None, [description]))
    follows_balance = origin == Transfer.Origin.AUTOMATIC or links.get("run_id")
    fields = {"origin": origin, "request_digest": digest, "description": description, **links}
    payouts = Payout.objects.select_for_update(no_key=True)
    if existing := payouts.filter(id=outgoing.payout_id(seller.merchant, reference)).first():
        if existing.currency == currency and (follows_balance or existing.amount == amount):
            give_payout(existing, seller, reference=reference, **fields)
        references.require_same_request(existing, digest)
        return existing, False

    if seller.payouts == Seller.Payouts.PAUSED:
        raise Refusal("seller_paused", _PAUSED())
    balance = balance_of(seller.id, currency)
    if amount > balance.available:
        detail = _TOO_MUCH(
            available=money(balance.available, currency),
            amount=money(amount, currency),
            minor=balance.available,
            currency=currency,
        )
        raise Refusal("insufficient_balance", detail)
    limits.check_payout(seller, amount, currency)
    payout = outgoing.add_payout(seller, reference, amount, currency, source, **fields)
    foresee_wait(payout)
    close_failures(payout, source, is_whole_balance=amount == balance.available)
    return payout, True
