"""What `decide` would say of the refunds and payouts that wait. It locks and sends nothing."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from django.db.models import QuerySet

from payments.models import Operation, Payout, Refund
from payments.services.base import clock
from payments.services.dispatch.looking import Look
from payments.services.dispatch.policy import Decision, Send
from payments.services.dispatch.records import AS_IT_IS, Supposing, decision_on
from payments.services.intents import operations
from payments.services.intents.funds import draws_on_balance
from payments.states import UNCLAIMED


class Foreseen(NamedTuple):
    transfer: Refund | Payout
    decision: Decision  # if the look-ups that come before a send bring no news
    may_have_moved: bool


def waiting_calls(calls: QuerySet[Operation]) -> QuerySet[Operation]:
    """Those of refunds and payouts that are still to be decided, oldest first."""
    return operations.outgoing(calls).filter(status__in=UNCLAIMED).order_by("created_at", "id")


def foresee(calls: QuerySet[Operation], supposing: Supposing = AS_IT_IS) -> Iterator[Foreseen]:
    """Decide each in turn. Two that are each covered may not both be, so what leaves is counted."""
    now = clock.now()
    gone: Counter[tuple[str | None, str]] = Counter()
    drawn: Counter[tuple[str, str]] = Counter()
    for operation in calls.select_related("refund__payment", "payout__seller"):
        if (transfer := operation.refund or operation.payout) is None:
            continue
        party = transfer.payment_id if isinstance(transfer, Refund) else transfer.seller_id
        position = (party, transfer.currency)
        account = (operation.provider, transfer.currency)
        after_others = replace(supposing, gone=gone[position], drawn=drawn[account])
        decision = decision_on(operation, Look(now), now, after_others)
        is_unsent = operations.is_unsent(operation)
        if is_unsent and decision == Send():
            gone[position] += transfer.amount
            drawn[account] += transfer.amount if draws_on_balance(operation) else 0
        yield Foreseen(transfer, decision, may_have_moved=not is_unsent)
