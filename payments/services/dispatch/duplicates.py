"""Whether a refund or payout would repeat money that has come to light since it was asked for."""

from django.db.models import Q, QuerySet

from payments.models import Case, Operation, Payout, Refund, Transfer
from payments.services.apply import FORGOTTEN, PAID_MEANWHILE, POSSIBLE_DUPLICATE
from payments.services.dispatch import rules
from payments.services.intents import outgoing
from payments.services.splits import available_to

# How many retries in a row a restored database is searched for.
_FORGOTTEN_RETRIES = 10
_SURFACED = Q(kind=Case.Kind.TURNED_UP) | Q(kind=Case.Kind.UNMATCHED, occasion=FORGOTTEN)


def duplication(operation: Operation) -> str:
    """The failure code that says so, or ""."""
    refund, payout = operation.refund, operation.payout
    if payout and _another_try_went(payout):
        return PAID_MEANWHILE
    # A pause gives the provider's lists time to show that this one went out too.
    if not (refund or payout) or rules.is_held(operation):
        return ""
    if refund:
        equals = Refund.objects.filter(payment=refund.payment_id, amount=refund.amount)
        return POSSIBLE_DUPLICATE if _has_case(equals, _SURFACED, refund) else ""
    return POSSIBLE_DUPLICATE if payout and _seller_may_have_it(payout) else ""


def _another_try_went(payout: Payout) -> bool:
    """An earlier one or, after a database restore, a later one."""
    tries = [earlier.id for earlier in payout.earlier_tries()]
    later = payout.id
    for _ in range(_FORGOTTEN_RETRIES):
        if payout.merchant:
            later = outgoing.payout_id(payout.merchant, outgoing.retry_reference(later))
            tries.append(later)
    return Payout.objects.filter(id__in=tries, reserved=True).exists()


def _seller_may_have_it(payout: Payout) -> bool:
    """A refund that overdraws the seller stops nothing: later earnings repay that."""
    others = Payout.objects.filter(seller_id=payout.seller_id, currency=payout.currency)
    if payout.seller_id and available_to(payout.seller_id, payout.currency) < 0:
        return _has_case(others, Q(kind__in=[Case.Kind.TURNED_UP, Case.Kind.UNMATCHED]), payout)
    # Shares of different orders are often equal, and none replaces another.
    requested = payout.origin == Transfer.Origin.REQUESTED
    return requested and _has_case(others.filter(amount=payout.amount), _SURFACED, payout)


def _has_case(others: QuerySet[Refund] | QuerySet[Payout], kind: Q, since: Transfer) -> bool:
    gone = others.filter(reserved=True).values("id")
    return Case.objects.filter(kind, subject_id__in=gone, created_at__gte=since.created_at).exists()
