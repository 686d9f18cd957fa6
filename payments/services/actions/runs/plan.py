"""What a run pays each seller, or why it does not. The preview and the run itself both ask here."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from django.db.models import Exists, OuterRef, Q, QuerySet

from payments.models import Balance, Merchant, Operation, Payout, RunLine, Seller, Transfer
from payments.providers.registry import enabled_providers, rules_of
from payments.providers.requests import SendPayout
from payments.reasons import REPLACED, Failure
from payments.services.base.references import RESERVED_PREFIX
from payments.services.intents import limits, operations
from payments.states import TransferStatus

Reason = RunLine.Reason

# How the reference of a run's own payout starts. That of its retry does not.
PAYOUT_PREFIX = f"{RESERVED_PREFIX}run:"
_SELLERS_PER_QUERY = 500


@dataclass(frozen=True)
class Planned:
    seller: Seller
    available: int
    amount: int  # zero if the seller is left out
    reason: str
    failed: Payout | None = None  # the earlier payout whose money this one would carry


def sellers_in_run(merchant: Merchant, currency: str, after: str = "") -> QuerySet[Seller]:
    """By reference. A pause hides how a seller is paid, so each paused one with money is named."""
    money = Balance.objects.filter(seller=OuterRef("id"), currency=currency)
    paused = Q(Exists(money.filter(earned__gt=0)), payouts=Seller.Payouts.PAUSED)
    sellers = Seller.objects.filter(Q(payouts=Seller.Payouts.SCHEDULED) | paused, merchant=merchant)
    return sellers.filter(reference__gt=after).order_by("reference")


def plan_run(merchant: Merchant, currency: str, minimum: int, after: str = "") -> Iterator[Planned]:
    """As things stand, for each seller after this reference. It locks nothing."""
    while sellers := list(sellers_in_run(merchant, currency, after)[:_SELLERS_PER_QUERY]):
        yield from plan_for(sellers, currency, minimum)
        after = sellers[-1].reference


def plan_for(sellers: Sequence[Seller], currency: str, minimum: int) -> Iterator[Planned]:
    theirs = {"seller__in": [seller.id for seller in sellers], "currency": currency}
    balances = {balance.seller_id: balance for balance in Balance.objects.filter(**theirs)}
    failed, unknown = _troubles(Payout.objects.filter(**theirs))
    for seller in sellers:
        balance = balances.get(seller.id) or Balance(earned=0, held=0, paid_out=0)
        failure = failed.get(seller.id)
        set_aside = Reason.PAYOUT_UNKNOWN if seller.id in unknown else ""
        set_aside = set_aside or (Reason.HELD if balance.held > 0 else "")
        available = balance.available
        if reason := _why_left_out(seller, available, currency, minimum, failure):
            reason = (set_aside or reason) if reason == Reason.NOTHING_OWED else reason
            yield Planned(seller, available, 0, reason)
        elif available > (most := rules_of(seller.provider).payouts[currency].maximum):
            yield Planned(seller, available, most, Reason.ABOVE_PROVIDER_MAXIMUM, failure)
        else:
            reason = Reason.PAYOUT_FAILED if failure else set_aside
            yield Planned(seller, available, available, reason, failure)


def awaiting_retry(payouts: QuerySet[Payout]) -> QuerySet[Payout]:
    """Those that failed, and whose money no later payout has taken over."""
    later = Payout.objects.filter(
        # A run pays the whole balance, whereas a request may be for a part.
        Q(reference__startswith=PAYOUT_PREFIX) | Q(amount__gte=OuterRef("amount")),
        seller=OuterRef("seller"),
        currency=OuterRef("currency"),
        created_at__gt=OuterRef("failed_at"),
        reserved=True,
    )
    failed = payouts.filter(~Exists(later), reserved=False, retry=None)
    return failed.exclude(failure_code__in=REPLACED).exclude(origin=Transfer.Origin.FOUND)


def _why_left_out(
    seller: Seller, available: int, currency: str, minimum: int, failed: Payout | None
) -> str:
    if seller.payouts == Seller.Payouts.PAUSED:
        return Reason.SELLER_PAUSED
    if available <= 0:
        return Reason.NEGATIVE_BALANCE if available else Reason.NOTHING_OWED
    if failed and was_stopped(failed, seller):
        return Reason.PAYOUT_WITHDRAWN
    if seller.provider not in enabled_providers():
        return Reason.ACCOUNT_OFF
    if (allowed := rules_of(seller.provider).payouts.get(currency)) is None:
        return Reason.CURRENCY_NOT_SUPPORTED
    if limits.obstacle_to_paying(seller, currency):
        return Reason.DESTINATION_NOT_SUPPORTED
    if available < minimum:
        return Reason.BELOW_MINIMUM
    return Reason.BELOW_PROVIDER_MINIMUM if available < allowed.minimum else ""


def was_stopped(failed: Payout, seller: Seller) -> bool:
    """Otherwise tonight's run would undo what a person decided this afternoon."""
    same_place = (failed.provider, failed.destination) == (seller.provider, seller.destination)
    return same_place and failed.failure_code == Failure.WITHDRAWN


def _troubles(payouts: QuerySet[Payout]) -> tuple[dict[str | None, Payout], set[str]]:
    """By seller, the last payout if it failed. Then the sellers with one of unknown outcome."""
    if not payouts.exclude(status=TransferStatus.SUCCEEDED).exists():
        return {}, set()
    since = payouts.filter(seller=OuterRef("seller"), created_at__gt=OuterRef("failed_at"))
    failures = awaiting_retry(payouts).filter(~Exists(since.filter(reserved=True)))
    sends = operations.unknown(Operation.objects.filter(kind=SendPayout.kind, payout__in=payouts))
    return (
        {each.seller_id: each for each in failures.order_by("failed_at")},
        set(sends.values_list("payout__seller", flat=True)),
    )
