"""Telling staff of new cases by email."""

import logging
from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import Count, QuerySet
from django.db.models.functions import Now

from idempotency.jobs import JobInProgress, once
from payments.models import Case
from payments.sentences import Sentence
from payments.services.base import clock
from payments.services.base.staff_emails import email_staff, recipients, take_turn

logger = logging.getLogger(__name__)

# More new cases than this share one email.
SINGLY = 5
# After this many cases within the quiet time, the next ones wait for it to pass.
BURST = 10
QUIET_TIME = timedelta(minutes=15)

_CASE = Sentence("email.case", "Case %(number)s: %(kind)s")
_ORDER = Sentence("email.order", "Order: %(reference)s")
_ABOUT = Sentence("email.about", "About: %(subject)s")
_NEW_CASES = Sentence("email.new_cases", "%(count)s new cases")
_COUNT = Sentence("email.count", "%(kind)s: %(count)s")


def email_new_cases() -> None:
    if not settings.PAYONCE_SENDS_EMAIL:
        return
    oldest = list(_unsent().values_list("id", "created_at")[: SINGLY + 1])
    if not oldest or _in_a_burst() or not recipients():
        return
    if len(oldest) > SINGLY:
        batches = [(*oldest[0], _unsent().latest("id").id)]
    else:
        batches = [(case_id, opened_at, case_id) for case_id, opened_at in oldest]
    for batch in batches:
        try:
            _email_cases(*batch)
        except JobInProgress:
            return
        except OSError as error:
            logger.warning("Could not email case %s, and will try again: %r", batch[0], error)


@once("payments.email_cases")
def _email_cases(first_id: int, opened_at: datetime, last_id: int) -> None:
    """`opened_at` is for the key: after a database restore, an id can be another case's."""
    take_turn("payments.email_cases")
    ids = list(_unsent().filter(id__range=(first_id, last_id)).values_list("id", flat=True))
    if not ids:
        return
    cases = Case.objects.filter(id__in=ids)
    if len(ids) > 1:
        email_staff(lambda: _summary(cases, len(ids)), "/admin/payments/case/")
    else:
        email_staff(lambda: _letter(cases.get()), f"/admin/payments/case/{ids[0]}/change/")
    cases.update(emailed_at=Now())


def _letter(case: Case) -> list[str]:
    """The first line is the subject."""
    order = [_ORDER(reference=case.order.reference)] if case.order else []
    title = _CASE(number=case.id, kind=case.get_kind_display())
    return [title, "", case.detail, "", *order, _ABOUT(subject=case.subject_id)]


def _summary(cases: QuerySet[Case], count: int) -> list[str]:
    kinds = cases.values_list("kind").annotate(count=Count("*")).order_by("-count")
    lines = (_COUNT(kind=str(Case.Kind(kind).label), count=number) for kind, number in kinds)
    return [_NEW_CASES(count=count), "", *lines]


def _unsent() -> QuerySet[Case]:
    return Case.objects.filter(emailed_at=None, closed_at=None).order_by("id")


def _in_a_burst() -> bool:
    # Bounded by id: where no case was ever emailed, the search would read them all.
    before = Case.objects.filter(id__lt=_unsent().values("id")[:1]).order_by("-id")
    since = clock.now() - QUIET_TIME
    times = before.values_list("emailed_at", flat=True)[: 100 * BURST]
    return sum(1 for time in times if time and time > since) >= BURST
