"""Telling staff of new cases by email.

A case is marked only once the mail server has taken its email. A crash in between sends it again
under the same Message-ID, by which mail programs know a duplicate.
"""

import logging
from contextlib import suppress
from datetime import datetime, timedelta
from urllib.parse import urlsplit

from django.conf import settings
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.core.mail import EmailMessage
from django.core.validators import validate_email
from django.db import connection
from django.db.models import Count, QuerySet
from django.db.models.functions import Now
from django.utils import timezone, translation

from idempotency.jobs import JobInProgress, job_key, once
from payments.days import business_zone
from payments.models import Case
from payments.sentences import Sentence, in_words
from payments.services.base import clock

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
    if not oldest or _in_a_burst() or not _recipients():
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
    with connection.cursor() as cursor:
        # Not the cases' own locks, for which applying would wait as long as the mail server takes.
        cursor.execute("SELECT pg_try_advisory_xact_lock(hashtext('payments.email_cases'))")
        if not cursor.fetchone()[0]:
            raise JobInProgress("Another worker is emailing cases.")
    ids = list(_unsent().filter(id__range=(first_id, last_id)).values_list("id", flat=True))
    if not ids:
        return
    cases = Case.objects.filter(id__in=ids)
    subject, body = _compose(cases, ids)
    host = urlsplit(settings.PAYONCE_PUBLIC_URL).hostname or ""
    headers = {
        "Message-ID": f"<{job_key('email')}@{host.encode('idna').decode()}>",
        "Auto-Submitted": "auto-generated",
    }
    if EmailMessage(f"[PayOnce] {subject}", body, to=_recipients(), headers=headers).send():
        cases.update(emailed_at=Now())
    else:
        raise JobInProgress("The last address was removed just now.")


def _compose(cases: QuerySet[Case], ids: list[int]) -> tuple[str, str]:
    """One email for everybody, in each of the installation's languages in turn."""
    versions = []
    for language in settings.PAYONCE_EMAIL_LANGUAGES:
        with translation.override(language), timezone.override(business_zone()):
            lines = _summary(cases, len(ids)) if len(ids) > 1 else _letter(cases.get())
            versions.append([in_words(line) for line in lines])
    page = f"{ids[0]}/change/" if len(ids) == 1 else ""
    link = f"{settings.PAYONCE_PUBLIC_URL}/admin/payments/case/{page}"
    # With plain spaces, most subjects need no encoding.
    subject = " / ".join(lines[0] for lines in versions).replace("\xa0", " ")
    return subject, "\n\n\n".join("\n".join([*lines, "", link]) for lines in versions) + "\n"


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


def _recipients() -> list[str]:
    addresses = set()
    staff = User.objects.filter(is_staff=True, is_active=True)
    for address in map(str.strip, staff.values_list("email", flat=True)):
        # One mistyped address must not keep the email from everybody else.
        with suppress(ValidationError):
            validate_email(address)
            addresses.add(address)
    return sorted(addresses)
