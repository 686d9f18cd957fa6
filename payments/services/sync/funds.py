"""Reading an account's balance. One reading serves every payout until the next sweep."""

import logging

from django.db.models import Q

from payments.models import Funds, Operation, Payout
from payments.providers.interface import Unavailable
from payments.providers.requests import SendPayout
from payments.services.base import clock
from payments.services.intents.funds import drawing_on, funds_of, total_cost
from payments.services.sync.fetch import observe
from payments.states import OperationStatus, TransferStatus

logger = logging.getLogger(__name__)

# How many of an account's latest payouts tell its fees.
_SAMPLES = 20


def fresh_funds(provider: str, currency: str) -> Funds:
    """Read the balance unless that was just done. It runs with no transaction open."""
    funds = funds_of(provider, currency)
    if funds.next_read_at <= clock.now():
        read_funds(funds)
    return funds


def read_funds(funds: Funds) -> None:
    """A balance that cannot be read is unknown, which stops no payout."""
    began_at = clock.now()
    fees = _fees(funds)
    sending = Operation.objects.filter(
        kind=SendPayout.kind, status=OperationStatus.SENDING, due_at__isnull=False
    )
    in_flight = total_cost(funds, drawing_on(funds, sending.filter(last_sent_at__lt=began_at)))
    try:
        balance = observe(funds.provider, "look-up").provider.read_balances().get(funds.currency)
    except Unavailable as error:
        logger.info("Could not read the balance of %s: %s", funds.provider, error)
        balance = None
    available = balance.available if balance else None
    older = Funds.objects.filter(Q(read_at=None) | Q(read_at__lt=began_at), id=funds.id)
    if available is not None:
        topped_up = older.filter(available__lt=available, refused_at__lt=began_at)
        topped_up.update(refused_at=None, refusals=0)
    # From the end of the call, or a balance that is slow to fail would slow down every payout.
    next_read_at = clock.now() + (clock.back_off(0) if balance else clock.leases(1))
    older.update(
        available=available,
        read_at=began_at,
        in_flight=in_flight,
        next_read_at=next_read_at,
        **fees,
    )
    funds.refresh_from_db()


def _fees(funds: Funds) -> dict[str, int]:
    """No provider tells a fee beforehand, so recent payouts must."""
    latest = Payout.objects.filter(provider=funds.provider).order_by("-created_at")
    paid = Payout.objects.filter(
        id__in=latest.values("id")[: 50 * _SAMPLES],
        status=TransferStatus.SUCCEEDED,
        currency=funds.currency,
        fee_currency=funds.currency,
    )
    samples = list(paid.order_by("-created_at").values_list("amount", "fee")[:_SAMPLES])
    # Where fees are flat or in bands, the largest payout has the lowest rate.
    amount, fee = max(samples, default=(1, 0))
    # Within a twentieth or one unit, because providers round.
    agree = all(abs(f - a * fee / amount) <= max(f / 20, 1) for a, f in samples)
    is_a_rate = agree and any(2 * a <= amount for a, _ in samples)
    return {"fee": fee, "fee_on": amount, "fee_is_a_rate": is_a_rate}
