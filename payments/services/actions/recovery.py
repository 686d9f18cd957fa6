"""Ending the recovery from a restore, and what a person should see before they do."""

from dataclasses import dataclass

from django.db import transaction
from django.db.models import Q
from django.db.models.functions import Now

from payments.models import (
    CatchUp,
    Operation,
    Payment,
    Payout,
    Recovery,
    Refund,
    Transfer,
)
from payments.providers.registry import enabled_providers
from payments.reasons import Failure
from payments.sentences import Sentence, account, joined
from payments.services.base.errors import Refusal
from payments.services.base.history import note
from payments.services.base.signs import lock_recoveries
from payments.services.dispatch import Drop, Send, Supposing, foresee, waiting_calls
from payments.services.sync import findings_of, read_lists, watch_for_restore

_OVERTAKEN = Sentence("recovery.overtaken", "The recovery has ended, or has begun again.")
_CONFIRMED = Sentence("recovery.is_restore", "The lists show that the database has been restored.")
_UNCHECKED = Sentence(
    "recovery.lists_unchecked",
    "Some lists have not been checked, at %(providers)s. "
    "Read them again, or tick the box to go on without them.",
    plain="Some lists have not been checked, at %(providers)s.",
)
_WAIVED = Sentence("recovery.lists_waived", "%(provider)s: %(reason)s")


@dataclass(frozen=True)
class FoundMoney:
    matched: list[Payment | Refund | Payout]
    to_repeat: list[Payment | Refund | Payout]  # the shop's request for it is still missing


@dataclass(frozen=True)
class Forecast:
    """The refunds and payouts that a recovery holds, by what would become of them if it ended."""

    sent: list[Refund | Payout]
    recalculated: list[Refund | Payout]  # automatic payouts whose amount or destination is old
    not_sent: list[Refund | Payout]


def open_recovery() -> Recovery | None:
    return Recovery.objects.filter(ended_at=None).first()


def found_money(recovery: Recovery) -> FoundMoney:
    ids = findings_of(recovery).values("subject_id")
    found = FoundMoney([], [])
    payments = Payment.objects.filter(id__in=ids).order_by("created_at")
    for payment in payments:
        (found.matched if payment.order_id else found.to_repeat).append(payment)
    refunds, payouts = Refund.objects.filter(id__in=ids), Payout.objects.filter(id__in=ids)
    transfers: list[Refund | Payout] = [
        *refunds.order_by("created_at"),
        *payouts.order_by("created_at"),
    ]
    for transfer in transfers:
        if transfer.origin != Transfer.Origin.FOUND:
            found.matched.append(transfer)
        elif transfer.reserved:
            found.to_repeat.append(transfer)
    return found


def forecast() -> Forecast:
    result = Forecast([], [], [])
    calls = waiting_calls(Operation.objects.all())
    for transfer, decision, _ in foresee(calls, Supposing(resumed=True, recovered=True)):
        if decision == Send():
            result.sent.append(transfer)
        elif decision == Drop(Failure.SUPERSEDED):
            result.recalculated.append(transfer)
        else:
            result.not_sent.append(transfer)
    return result


def unchecked(recovery: Recovery) -> list[CatchUp]:
    """The providers of which some list has not been read."""
    catch_ups = recovery.catch_ups.filter(provider__in=enabled_providers(), is_waived=False)
    return list(catch_ups.filter(Q(read_at=None) | ~Q(not_checked={})).order_by("provider"))


def check_lists_again(recovery: Recovery) -> None:
    """Read the unchecked lists now. Runs with no transaction open."""
    for catch_up in unchecked(recovery):
        read_lists(catch_up.id, even_if_not_due=True)
    watch_for_restore()


def end_recovery(recovery: Recovery, *, by: str, reason: str, waive_lists: bool = False) -> bool:
    """Let money leave again. False if that still waits for the last reading of the lists."""
    watch_for_restore()
    with transaction.atomic():
        lock_recoveries()
        current = Recovery.objects.filter(id=recovery.id, ended_at=None).first()
        if current is None or current.noticed_at != recovery.noticed_at:
            raise Refusal("stale_page", _OVERTAKEN())
        if current.is_restore != recovery.is_restore:
            raise Refusal("stale_page", _CONFIRMED())
        if (missing := unchecked(current)) and not (waive_lists and reason.strip()):
            names = joined((account(catch_up.provider) for catch_up in missing), ", ")
            raise Refusal("lists_unchecked", _UNCHECKED(providers=names))
        for catch_up in missing:
            _waive(catch_up, by, reason)
        current.accepted_at = Now()
        current.save(update_fields=["accepted_at"])
        note("staff.end_recovery", subject_id=str(current), order_id=None, source=by, detail=reason)
    return watch_for_restore() is None


def _waive(catch_up: CatchUp, by: str, reason: str) -> None:
    """Until the recovery ends, what waits there is then given an unknown outcome."""
    CatchUp.objects.filter(id=catch_up.id).update(is_waived=True)
    subject_id = str(catch_up.recovery)
    detail = _WAIVED(provider=account(catch_up.provider), reason=reason)
    note("staff.waive_lists", subject_id=subject_id, order_id=None, source=by, detail=detail)
