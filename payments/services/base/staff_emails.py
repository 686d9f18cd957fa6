"""One email for all staff, sent from a once-only job.

What it tells of is marked only once the mail server has taken it. A crash in between sends it again
under the same Message-ID, by which mail programs know a duplicate.
"""

from collections.abc import Callable
from contextlib import suppress
from urllib.parse import urlsplit

from django.conf import settings
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.core.mail import EmailMessage
from django.core.validators import validate_email
from django.db import connection
from django.utils import timezone, translation

from idempotency.jobs import JobInProgress, job_key
from payments.days import business_zone
from payments.sentences import in_words


def take_turn(job: str) -> None:
    """Not the rows' own locks, for which others would wait as long as the mail server takes."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_try_advisory_xact_lock(hashtext(%s))", [job])
        if not cursor.fetchone()[0]:
            raise JobInProgress("Another worker is sending this email.")


def email_staff(compose: Callable[[], list[str]], page: str) -> None:
    """It is written in each of the installation's languages in turn. Line one is the subject."""
    versions = []
    for language in settings.PAYONCE_EMAIL_LANGUAGES:
        with translation.override(language), timezone.override(business_zone()):
            versions.append([in_words(line) for line in compose()])
    link = f"{settings.PAYONCE_PUBLIC_URL}{page}"
    # With plain spaces, most subjects need no encoding.
    subject = " / ".join(lines[0] for lines in versions).replace("\xa0", " ")
    body = "\n\n\n".join("\n".join([*lines, "", link]) for lines in versions) + "\n"
    host = urlsplit(settings.PAYONCE_PUBLIC_URL).hostname or ""
    headers = {
        "Message-ID": f"<{job_key('email')}@{host.encode('idna').decode()}>",
        "Auto-Submitted": "auto-generated",
    }
    if not EmailMessage(f"[PayOnce] {subject}", body, to=recipients(), headers=headers).send():
        raise JobInProgress("The last address was removed just now.")


def recipients() -> list[str]:
    addresses = set()
    staff = User.objects.filter(is_staff=True, is_active=True)
    for address in map(str.strip, staff.values_list("email", flat=True)):
        # One mistyped address must not keep the email from everybody else.
        with suppress(ValidationError):
            validate_email(address)
            addresses.add(address)
    return sorted(addresses)
