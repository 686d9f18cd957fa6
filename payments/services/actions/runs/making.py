"""Starting a run, and making its payouts and their retries.

A run is a row with a cursor. A worker takes it a short way further, one seller to a transaction,
and any part of that can be done twice: each payout's id derives from the run and the seller.
"""

from collections.abc import Sequence

from django.db import transaction
from django.db.models.functions import Now

from payments.models import Merchant, Payout, PayoutRun, RunLine, Seller, Transfer
from payments.sentences import Sentence
from payments.services.actions.payouts import close_failures, retry_payout
from payments.services.actions.runs.plan import (
    PAYOUT_PREFIX,
    awaiting_retry,
    plan_for,
    sellers_in_run,
    was_stopped,
)
from payments.services.apply import give_payout
from payments.services.base import references
from payments.services.base.errors import Refusal
from payments.services.base.history import note
from payments.services.base.locks import lock_seller
from payments.services.base.queue import enqueue
from payments.services.base.signs import is_recovering
from payments.services.base.turns import Turn
from payments.services.dispatch import foresee_wait
from payments.services.intents import lanes, outgoing

# A few seconds' work at most, after which the run goes to the back of the queue.
BATCH = 100
# How many retries of a run's payout a restored database is searched for.
_FORGOTTEN_RETRIES = 3

_WITHDRAWN = Sentence(
    "run.payout_withdrawn", "Staff withdrew this payout. To send it after all, retry it by itself."
)
Sentence("line.run.started", "Payout run started")
Sentence("line.run.retried", "Retry of the run's failures requested")


def run_id(merchant: Merchant, reference: str) -> str:
    return f"run_{merchant.derive('payout run', reference).hex}"


@transaction.atomic(savepoint=False)
def start_run(
    merchant: Merchant,
    *,
    reference: str,
    currency: str,
    source: str,
    minimum: int = 0,
    description: str = "",
    missed: Sequence[str] = (),
) -> tuple[PayoutRun, bool]:
    """The run with this reference, and whether it is new."""
    terms = {"currency": currency, "minimum": minimum, "description": description}
    digest = references.digest(terms)
    rest = {"request_digest": digest, "asked_by": source, "missed": list(missed), "due_at": Now()}
    run, created = PayoutRun.objects.get_or_create(
        id=run_id(merchant, reference),
        defaults={"merchant": merchant, "reference": reference, **terms, **rest},
    )
    references.require_same_request(run, digest)
    if created:
        note("run.started", subject_id=run.id, order_id=None, source=source)
        enqueue("payments.advance_run", run.id)
    return run, created


def staff_run_reference(merchant: Merchant, currency: str) -> str:
    """After a restore it is the forgotten run's again, so that run's payouts are recognised."""
    start = f"{outgoing.STAFF_PREFIX}{currency}:"
    earlier = PayoutRun.objects.filter(merchant=merchant, reference__startswith=start)
    return f"{start}{earlier.count() + 1}"


@transaction.atomic(savepoint=False)
def retry_run(run: PayoutRun, source: str) -> bool:
    """Have each payout that has failed so far retried once. False if none has."""
    if not awaiting_retry(Payout.objects.filter(run=run)).exists():
        return False
    prepared = PayoutRun.objects.filter(id=run.id, prepared_at__isnull=False)
    if not prepared.update(retry_asked_at=Now(), retry_asked_by=source, cursor="", due_at=Now()):
        return False
    note("run.retried", subject_id=run.id, order_id=None, source=source)
    enqueue("payments.advance_run", run.id)
    return True


def advance_run(run_id: str) -> None:
    """Take a due run one batch further. A new request to retry ends the turn, and starts again."""
    turn = Turn.take(PayoutRun.objects.filter(id=run_id), leases=1)
    # If this process froze past its turn, another may have taken the run to its end.
    if turn is None or (run := turn.row.select_related("merchant").first()) is None:
        return
    if is_recovering():
        # Balances are not to be trusted until the lists have shown what was sent.
        has_more = _claim_found_payouts(run)
        if turn.end(due_at=Now()) and has_more:
            enqueue("payments.advance_run", run.id)
    elif cursor := (_retry_batch(run) if run.prepared_at else _pay_batch(run)):
        if turn.end(due_at=Now(), cursor=cursor):
            enqueue("payments.advance_run", run.id)
    else:
        turn.end(due_at=None, cursor="", prepared_at=run.prepared_at or Now())
        lanes.wake_lanes()


def _pay_batch(run: PayoutRun) -> str:
    """Returns the new cursor, or "" at the end."""
    sellers = sellers_in_run(run.merchant, run.currency, run.cursor)
    batch = list(sellers.values_list("id", "reference")[:BATCH])
    for seller_id, _ in batch:
        _pay(run, seller_id)
    return batch[-1][1] if len(batch) == BATCH else ""


@transaction.atomic
def _pay(run: PayoutRun, seller_id: str) -> None:
    seller = lock_seller(seller_id)
    is_in_run = seller.payouts in (Seller.Payouts.SCHEDULED, Seller.Payouts.PAUSED)
    if not is_in_run or run.lines.filter(seller=seller).exists():
        return
    sent = _claim(run, seller)
    (plan,) = plan_for([seller], run.currency, run.minimum)
    line = RunLine(run=run, seller=seller, currency=run.currency, available=plan.available)
    if sent:
        line.amount, line.reason = sent.amount, RunLine.Reason.ALREADY_SENT
    else:
        line.amount, line.reason = plan.amount, plan.reason
    line.save()
    if sent or not plan.amount:
        return
    # As the failure's one successor, it cannot move beside that one, or beside a retry of it.
    failed = plan.failed
    is_successor = failed and not any(earlier.reserved for earlier in failed.earlier_tries())
    payout = outgoing.add_payout(
        seller,
        _payout_reference(run.id, seller.id),
        plan.amount,
        run.currency,
        run.asked_by,
        origin=Transfer.Origin.REQUESTED,
        run=run,
        description=run.description,
        retry_of=failed if is_successor else None,
    )
    foresee_wait(payout)
    close_failures(payout, run.asked_by, is_whole_balance=plan.amount == plan.available)


def _retry_batch(run: PayoutRun) -> str:
    failures = awaiting_retry(Payout.objects.filter(run=run, failed_at__lte=run.retry_asked_at))
    batch = list(failures.filter(id__gt=run.cursor).order_by("id")[:BATCH])
    for payout in batch:
        refusal = _retry(payout, run.retry_asked_by)
        run.lines.filter(seller=payout.seller_id).update(not_retried=refusal)
    return batch[-1].id if len(batch) == BATCH else ""


def _retry(payout: Payout, source: str) -> str:
    """Returns why it was passed over, or ""."""
    try:
        with transaction.atomic():
            if payout.seller_id and was_stopped(payout, lock_seller(payout.seller_id)):
                return _WITHDRAWN()
            retry_payout(payout, source)
    except Refusal as error:
        return error.detail
    return ""


# After a database restore


def _payout_reference(run_id: str, seller_id: str) -> str:
    return f"{PAYOUT_PREFIX}{run_id}:{seller_id}"


def _own_references(run: PayoutRun, seller_id: str) -> dict[str, str]:
    """By payout id, the run's reference for the seller, then those of its first retries."""
    names, name = {}, _payout_reference(run.id, seller_id)
    for _ in range(1 + _FORGOTTEN_RETRIES):
        names[payout_id := outgoing.payout_id(run.merchant, name)] = name
        name = outgoing.retry_reference(payout_id)
    return names


def _missed_references(run: PayoutRun, seller_id: str) -> dict[str, str]:
    names = (_payout_reference(run_id(run.merchant, each), seller_id) for each in run.missed)
    return {outgoing.payout_id(run.merchant, name): name for name in names}


def _claim(run: PayoutRun, seller: Seller) -> Payout | None:
    """Give found payouts their request back, whatever their amount. Returns this run's latest."""
    own, missed = _own_references(run, seller.id), _missed_references(run, seller.id)
    found = Payout.objects.select_for_update(no_key=True).in_bulk([*own, *missed])
    origin, latest = Transfer.Origin.REQUESTED, None
    for payout in filter(None, map(found.get, missed)):
        give_payout(payout, seller, origin=origin, reference=missed[payout.id])
    for payout in filter(None, map(found.get, own)):
        before = latest if latest and not hasattr(latest, "retry") else None
        fields = {"run": run, "description": run.description, "retry_of": before}
        give_payout(payout, seller, origin=origin, reference=own[payout.id], **fields)
        latest = payout
    return latest


def _claim_found_payouts(run: PayoutRun) -> bool:
    """So that whoever ends the recovery sees them as matched. True if there may be more."""
    found = Payout.objects.filter(
        merchant=run.merchant,
        currency=run.currency,
        origin=Transfer.Origin.FOUND,
        doubt=Transfer.Doubt.FORGOTTEN,
    )
    claimed, after = 0, ""
    while rows := list(
        found.filter(id__gt=after).order_by("id").values_list("id", "seller")[:BATCH]
    ):
        for payout_id, seller_id in rows:
            if payout_id in _own_references(run, seller_id) | _missed_references(run, seller_id):
                with transaction.atomic():
                    _claim(run, lock_seller(seller_id))
                claimed += 1
        if claimed >= BATCH:
            return True
        after = rows[-1][0]
    return False
