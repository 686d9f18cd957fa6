"""Finance's answers to the payouts that wait: for a new destination, an approval, or funds."""

from functools import partial

from django.contrib.auth.models import User

from payments.models import DestinationChange, Payout, Refund
from payments.services.actions import approvals, destinations
from tests.simulation.audit.evidence import FINANCE, LEASE, OPERATOR, SERVICE, Approval, Move, TopUp
from tests.simulation.service import records
from tests.simulation.stage import Stage
from tests.simulation.steps import workers
from tests.simulation.world.providers import NAMES

_REASON = "Checked."
_AMPLE = 10**7
# Each outlasts the hold after a refusal. Together they are less than the hour after which a
# waiting payout is decided again in any case.
_SWEEPS_AFTER_A_TOP_UP = (11 * LEASE,) * 4


def approve_destination(stage: Stage, seller: str, by: str) -> bool:
    return bool(_answer(stage, seller, by, "approved"))


def refuse_destination(stage: Stage, seller: str, by: str) -> bool:
    if change := _answer(stage, seller, by, "refused"):
        stage.chronicle.setting(change.seller_id, "provider", change.previous_provider)
        stage.chronicle.setting(change.seller_id, "destination", change.previous_destination)
    return bool(change)


def set_limit(stage: Stage, amount: int | None) -> bool:
    request = partial(approvals.set_approval_limit, "XOF", amount, by=OPERATOR, reason=_REASON)
    stage.ask(f"The approval limit becomes {amount}", request)
    stage.chronicle.setting(SERVICE, "limit", amount)
    stage.remember(SERVICE, partial(set_limit, stage, amount))
    return True


def approve_payouts(stage: Stage, by: str, count: int | None = None) -> bool:
    """The oldest that wait, or all of them, even if some are the approver's own."""
    return _approve(stage, records.waiting_for("approval")[:count], by)


def top_up(stage: Stage, amount: int | None = None) -> bool:
    """Without an amount: by more than is needed, and then watch what waits for it."""
    is_wanted, at = bool(records.waiting_for("funds")), stage.clock.tick()
    for provider in NAMES:
        stage.providers.top_up(provider, amount or _AMPLE)
    stage.tell(f"Finance adds {amount or 'plenty'} to each account.")
    if is_wanted and not amount:
        for seconds in _SWEEPS_AFTER_A_TOP_UP:
            if records.waiting_for("funds"):
                workers.wait(stage, seconds)
        waiting = tuple(records.waiting_for("funds"))
        stage.evidence.top_ups.append(TopUp(at, stage.clock.tick(), waiting))
    return is_wanted


def approve_the_rest(stage: Stage) -> None:
    """In a healed world, whatever time alone will never let go."""
    if records.waiting_for("new_destination"):
        for change in DestinationChange.objects.filter(outcome="", clears_at=None).order_by("id"):
            any(approve_destination(stage, change.seller.reference, by) for by in FINANCE)
    if stage.evidence.setting(SERVICE, "limit") is not None:
        for transfer in records.waiting_for("approval"):
            any(_approve(stage, [transfer], by) for by in FINANCE)


def _answer(stage: Stage, seller: str, by: str, outcome: str) -> DestinationChange | None:
    """On the seller's latest change, whether or not it still waits."""
    change = DestinationChange.objects.filter(seller__reference=seller).order_by("id").last()
    if change is None:
        return None
    action, step = {
        "approved": (destinations.approve_destination, approve_destination),
        "refused": (destinations.refuse_destination, refuse_destination),
    }[outcome]
    request = partial(action, change, by=User.objects.get(username=by), reason=_REASON)
    move = Move(stage.clock.tick(), change.seller_id, outcome, change.destination, by)
    if not stage.ask(f"{seller}'s new destination is {outcome} by the {by}", request).committed:
        return None
    stage.evidence.moves.append(move)
    stage.remember(change.seller_id, partial(step, stage, seller, by))
    return change


def _approve(stage: Stage, ids: list[str], by: str) -> bool:
    if not ids:
        return False
    rows = [(Refund if name.startswith("ref_") else Payout).objects.get(id=name) for name in ids]
    request = partial(approvals.approve, rows, by=User.objects.get(username=by), reason=_REASON)
    at = stage.clock.tick()
    if is_done := stage.ask(f"The {by} approves {' and '.join(ids)}", request).committed:
        stage.evidence.approvals += [Approval(at, name, by) for name in ids]
    return is_done


STEPS = (approve_destination, refuse_destination, set_limit, approve_payouts, top_up)
