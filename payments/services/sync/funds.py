"""Reading an account's balance. One reading serves every payout for PAYONCE_SWEEP_SECONDS."""

import logging

from django.db.models import Q

from payments.models import Funds, Operation, Payout
from payments.providers.interface import Unavailable
from payments.providers.requests import SendPayout
from payments.sentences import Sentence
from payments.services.base import clock
from payments.services.base.errors import why_unavailable
from payments.services.intents.funds import drawing_on, funds_of, total_cost
from payments.services.sync.fetch import observe
from payments.states import OperationStatus, TransferStatus

logger = logging.getLogger(__name__)

# How many of an account's latest payouts tell its fees.
_SAMPLES = 20
_READING = ("available", "read_at", "in_flight", "next_read_at", "fee", "fee_on", "fee_is_a_rate")

_NOT_SHOWN = Sentence("run.no_balance", "The provider shows no balance in %(currency)s.")


def fresh_funds(provider: str, currency: str) -> Funds:
    """Read the balance unless that was just done. It runs with no transaction open."""
    funds = funds_of(provider, currency)
    if funds.next_read_at <= clock.now():
        read_funds(funds)
    return funds


def read_funds(funds: Funds) -> None:
    """A balance that cannot be read is unknown, which stops no payout."""
    if cause := take_reading(funds):
        logger.info("Could not read the balance of %s: %s", funds.provider, cause)
    older = Funds.objects.filter(Q(read_at=None) | Q(read_at__lt=funds.read_at), id=funds.id)
    if funds.available is not None:
        topped_up = older.filter(available__lt=funds.available, refused_at__lt=funds.read_at)
        topped_up.update(refused_at=None, refusals=0)
    older.update(**{name: getattr(funds, name) for name in _READING})
    funds.refresh_from_db()


def take_reading(funds: Funds) -> str:
    """Bring `funds` up to date without saving it. Returns why there is no balance, or ""."""
    funds.read_at = clock.now()
    funds.fee, funds.fee_on, funds.fee_is_a_rate = _fees(funds)
    sending = Operation.objects.filter(
        kind=SendPayout.kind,
        status=OperationStatus.SENDING,
        due_at__isnull=False,
        last_sent_at__lt=funds.read_at,
    )
    funds.in_flight = total_cost(funds, drawing_on(funds, sending))
    try:
        balance = observe(funds.provider, "look-up").provider.read_balances().get(funds.currency)
        cause: str = "" if balance else _NOT_SHOWN(currency=funds.currency)
    except Unavailable as error:
        balance, cause = None, why_unavailable(error)
    funds.available = balance.available if balance else None
    # From the end of the call, or a balance that is slow to fail would slow down every payout.
    funds.next_read_at = clock.now() + (clock.back_off(0) if balance else clock.leases(1))
    return cause


def _fees(funds: Funds) -> tuple[int, int, bool]:
    """The fee of the largest recent payout, its amount, and whether fees grow with the amount.

    No provider tells a fee beforehand, so the next one is estimated from these.
    """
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
    return fee, amount, is_a_rate
