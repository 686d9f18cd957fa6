"""One account's side of a comparison of balances: its ledger, and its money in flight."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any

from django.db import connection, transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from payments.models import Attempt, Dispute, Movement, Operation, Payout, Refund
from payments.providers.interface import LookUpNotAllowed
from payments.services.intents import operations
from payments.services.sync import fetch
from payments.services.sync.explaining import Books, Outflow
from payments.states import DisputeStatus, OperationStatus, TransferStatus

# A list that lags would miss a payment of one of the latest links, so these are read one by one.
_LATEST_LINKS = 100
# Until a payout's fee is read, it is taken to be at most this part of its amount.
_FEE_AT_MOST = 10

# A payment and its fee reach the provider's balance together, so they are one row.
_LEDGER = """
    SELECT currency, CASE WHEN booked_at >= %(since)s THEN subject_id END AS subject,
        sum(amount)::bigint
    FROM payments_posting posting JOIN payments_line ON posting_id = posting.id
    WHERE provider = %(provider)s AND account = 'provider:' || %(provider)s
    GROUP BY 1, 2 ORDER BY min(coalesce(provider_time, booked_at)), min(posting.id)
"""


@transaction.atomic(durable=True)
def read_books(provider: str, since: datetime, fees: Mapping[str, int]) -> dict[str, Books]:
    """By currency, from one snapshot: a transfer that succeeds meanwhile counts exactly once."""
    totals: dict[str, int] = defaultdict(int)
    later: dict[str, list[int]] = defaultdict(list)
    outflows: dict[str, list[Outflow]] = defaultdict(list)
    with connection.cursor() as cursor:
        cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SET LOCAL jit = off")
        cursor.execute(_LEDGER, {"provider": provider, "since": since})
        for currency, subject, amount in cursor.fetchall():
            totals[currency] += amount
            if subject and amount:
                later[currency].append(amount)
    for currency, outflow in _outflows(provider, fees):
        outflows[currency].append(outflow)
    return {code: Books(totals[code], later[code], outflows[code]) for code in {*totals, *outflows}}


def look_at_money_in_flight(provider: str, source: str) -> dict[str, int]:
    """Read what lists may not show yet. Returns the fees of pending payouts, by their id there."""
    links = Attempt.objects.filter(provider=provider, due_at__isnull=False)
    for attempt in links.order_by("-created_at")[:_LATEST_LINKS]:
        with suppress(LookUpNotAllowed):
            fetch.fetch_attempt(attempt, source)
    fees = {}
    for transfer in _unfinished(provider):
        with suppress(LookUpNotAllowed):
            if not transfer.by_payout:
                fetch.fetch_transfer(transfer, source)
                continue
            for fact in fetch.fetch_payouts(
                provider, transfer.marker, transfer.provider_id, source
            ):
                is_taken_here = fact.fee and fact.fee.currency == fact.currency
                fees[fact.id] = fact.fee.amount if fact.fee and is_taken_here else 0
    return fees


def _outflows(provider: str, fees: Mapping[str, int]) -> Iterator[tuple[str, Outflow]]:
    for transfer in _unfinished(provider):
        is_accepted = bool(transfer.provider_id) and not transfer.may_revive
        least = most = transfer.amount + fees.get(transfer.provider_id, 0)
        # The fee of an accepted one can be read, so a guess would only hide a difference.
        if transfer.by_payout and not is_accepted:
            most += transfer.amount // _FEE_AT_MOST
        yield transfer.currency, Outflow(least, most, is_accepted)
    unread = Dispute.objects.filter(provider=provider, due_at__isnull=False, seen_at=None)
    for dispute in unread.filter(status=DisputeStatus.OPEN, withdrawn=False):
        yield dispute.currency, Outflow(dispute.amount, dispute.amount, is_accepted=False)
    for settlement in Movement.objects.filter(
        provider=provider, kind=Movement.Kind.SETTLEMENT, status=Movement.Status.UNCONFIRMED
    ):
        yield settlement.currency, Outflow(-settlement.amount, -settlement.amount, is_accepted=True)


def _unfinished(provider: str) -> Iterator[Refund | Payout]:
    """The refunds and payouts that the provider has or may have, and has not paid."""
    sent = Operation.objects.filter(
        kind__in=operations.MOVES_MONEY,
        status__in=[OperationStatus.SENDING, OperationStatus.UNKNOWN],
    )
    tables: dict[str, QuerySet[Any]] = {
        "refund": Refund.objects.all(),
        "payout": Payout.objects.all(),
    }
    for name, rows in tables.items():
        rows = rows.filter(status__in=[TransferStatus.PENDING, TransferStatus.FAILED])
        is_there = ~Q(provider_id="") | Q(Exists(sent.filter(**{name: OuterRef("id")})))
        yield from rows.filter(is_there, provider=provider, reserved=True)
