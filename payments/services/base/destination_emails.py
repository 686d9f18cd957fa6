"""Telling staff that a seller's destination has changed, in time for them to refuse it.

The change's own row is the email's, so the email exists as soon as the change has committed.
"""

import logging
from collections.abc import Mapping
from datetime import datetime

from django.conf import settings
from django.db.models import QuerySet
from django.db.models.functions import Now

from idempotency.jobs import JobInProgress, once
from payments.models import DestinationChange
from payments.sentences import Said, Sentence, account, joined
from payments.services.base import clock
from payments.services.base.staff_emails import email_staff, recipients, take_turn

logger = logging.getLogger(__name__)

# Each is written out in full, however many there are: a flood must not hide one.
PER_EMAIL = 100

_SUBJECT = Sentence("email.destinations", "Changes of a seller's destination: %(count)s")
_CHANGED = Sentence(
    "email.destination_changed",
    "%(seller)s (%(reference)s, at %(merchant)s) was changed by %(source)s on %(time)s.",
)
_FROM = Sentence("email.destination_from", "Before: %(destination)s")
_TO = Sentence("email.destination_to", "Now: %(destination)s")
_WAITS = Sentence(
    "email.destination_waits",
    "Payouts to it wait until %(time)s, and then leave unless finance has refused the change.",
)
_NEEDS_APPROVAL = Sentence(
    "email.destination_needs_approval", "Payouts to it wait until finance approves the change."
)
_IS_A_RETURN = Sentence(
    "email.destination_is_a_return",
    "This undoes a change that was waiting, so payouts do not wait.",
)
_IS_OVER = Sentence("email.destination_is_over", "This change is no longer waiting.")


def email_destination_changes() -> None:
    if not settings.PAYONCE_SENDS_EMAIL:
        return
    oldest = list(_unsent().values_list("id", "created_at")[:PER_EMAIL])
    if not oldest or not recipients():
        return
    try:
        _email_changes([change_id for change_id, _ in oldest], oldest[0][1])
    except JobInProgress:
        return
    except OSError as error:
        logger.warning("Could not email a change of destination, and will try again: %r", error)


@once("payments.email_destination_changes")
def _email_changes(ids: list[int], made_at: datetime) -> None:
    """`made_at` is for the key: after a database restore, an id can be another change's."""
    take_turn("payments.email_destination_changes")
    changes = list(_unsent().filter(id__in=ids).select_related("seller__merchant"))
    if not changes:
        return
    now = clock.now()
    lines: list[str] = [_SUBJECT(count=len(changes))]
    for change in changes:
        lines += ["", *_paragraph(change, now)]
    page = f"{changes[0].id}/change/" if len(changes) == 1 else ""
    email_staff(lambda: lines, f"/admin/payments/destinationchange/{page}")
    DestinationChange.objects.filter(id__in=ids).update(emailed_at=Now())


def _unsent() -> QuerySet[DestinationChange]:
    return DestinationChange.objects.filter(emailed_at=None).order_by("id")


def _paragraph(change: DestinationChange, now: datetime) -> list[Said]:
    seller = change.seller
    changed = _CHANGED(
        # Whoever changed the number can change the name too, and must not write lines of ours.
        seller=" ".join(seller.name.split()),
        reference=" ".join(seller.reference.split()),
        merchant=seller.merchant.name,
        source=change.source,
        time=change.created_at,
    )
    new = _TO(destination=_in_full(change.provider, change.destination))
    if change.is_a_return:
        return [changed, new, _IS_A_RETURN()]
    old = _FROM(destination=_in_full(change.previous_provider, change.previous_destination))
    if not change.waits_at(now):
        return [changed, old, new, _IS_OVER()]
    wait = _WAITS(time=change.clears_at) if change.clears_at else _NEEDS_APPROVAL()
    return [changed, old, new, wait]


def _in_full(provider: str, destination: Mapping[str, str]) -> Said:
    return joined([account(provider), *destination.values()], " · ")
