"""How a run stands. It is all worked out from its payouts, so it cannot fall out of step."""

from dataclasses import dataclass

from django.db.models import (
    Case,
    Count,
    Exists,
    F,
    OuterRef,
    Q,
    QuerySet,
    Subquery,
    Sum,
    Value,
    When,
)

from payments.models import Operation, Payout, PayoutRun, RunLine, Transfer
from payments.providers.requests import SendPayout
from payments.reasons import REPLACED
from payments.services.actions.runs.plan import awaiting_retry, sellers_in_run
from payments.services.intents import operations
from payments.states import OperationStatus, TransferStatus

# Where a pending payout is, if it is not held for a `WaitingFor`.
QUEUED, UNREACHABLE, UNKNOWN, AT_PROVIDER = "queued", "unreachable", "unknown", "provider"


@dataclass
class Tally:
    count: int = 0
    amount: int = 0

    def add(self, amount: int) -> None:
        self.count += 1
        self.amount += amount


@dataclass(frozen=True)
class Progress:
    sellers_done: int
    sellers_to_come: int
    payouts: dict[str, Tally]  # each seller's latest try, by status
    waiting: dict[str, Tally]  # the pending ones, by what they wait for
    left_out: dict[str, Tally]  # by reason, with their available balances
    to_retry: Tally


def with_status(runs: QuerySet[PayoutRun]) -> QuerySet[PayoutRun]:
    pending = Payout.objects.filter(run=OuterRef("id"), status=TransferStatus.PENDING)
    status = Case(
        When(prepared_at=None, then=Value(PayoutRun.Status.PREPARING.value)),
        When(
            Q(Exists(pending)) | Q(due_at__isnull=False), then=Value(PayoutRun.Status.PAYING.value)
        ),
        default=Value(PayoutRun.Status.FINISHED.value),
    )
    return runs.annotate(status=status)


def with_payouts(lines: QuerySet[RunLine]) -> QuerySet[RunLine]:
    """Adds the id, status and failure of each seller's latest try."""
    tries = Payout.objects.filter(run=OuterRef("run"), seller=OuterRef("seller"))
    latest = tries.order_by("-reserved", "-created_at")
    return lines.select_related("seller").annotate(
        payout=Subquery(latest.values("id")[:1]),
        status=Subquery(latest.values("status")[:1]),
        failure_code=Subquery(latest.values("failure_code")[:1]),
    )


def progress_of(run: PayoutRun) -> Progress:
    payouts = Payout.objects.filter(run=run)
    replaced = Q(retry__run=run) | Q(failure_code__in=REPLACED)
    latest = payouts.exclude(id__in=payouts.filter(replaced, reserved=False).values("id"))
    by_status = {
        status: _total(latest.filter(Transfer.shown_as(status))) for status in TransferStatus.values
    }
    to_come = (
        0 if run.prepared_at else sellers_in_run(run.merchant, run.currency, run.cursor).count()
    )
    return Progress(
        sellers_done=run.lines.count(),
        sellers_to_come=to_come,
        payouts=by_status,
        waiting=_waiting(run, by_status[TransferStatus.PENDING]),
        left_out=_tallies(run.lines.filter(amount=0), F("reason"), "available"),
        to_retry=to_retry(run),
    )


def to_retry(run: PayoutRun) -> Tally:
    return _total(awaiting_retry(Payout.objects.filter(run=run)))


def _waiting(run: PayoutRun, pending: Tally) -> dict[str, Tally]:
    stage = Case(
        When(status=OperationStatus.UNKNOWN, kind=SendPayout.kind, then=Value(UNKNOWN)),
        When(~Q(waiting_for=""), then=F("waiting_for")),
        When(~Q(last_error=""), then=Value(UNREACHABLE)),
        default=Value(QUEUED),
        output_field=Operation._meta.get_field("waiting_for"),
    )
    calls = operations.outgoing(Operation.objects.filter(payout__run=run))
    waiting = _tallies(calls, stage, "payout__amount")
    count = pending.count - sum(each.count for each in waiting.values())
    amount = pending.amount - sum(each.amount for each in waiting.values())
    return waiting | ({AT_PROVIDER: Tally(count, amount)} if count > 0 else {})


def _total(payouts: QuerySet[Payout]) -> Tally:
    found = payouts.aggregate(number=Count("*"), total=Sum("amount", default=0))
    return Tally(found["number"], found["total"])


def _tallies(
    rows: QuerySet[Operation] | QuerySet[RunLine], group: F | Case, column: str
) -> dict[str, Tally]:
    groups = rows.values(group=group).annotate(number=Count("*"), total=Sum(column))
    return {row["group"]: Tally(row["number"], row["total"]) for row in groups.order_by("group")}
