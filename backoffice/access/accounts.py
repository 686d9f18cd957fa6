"""Staff accounts: their lines in the history, their lock-outs and their passwords."""

from axes.attempts import get_cool_off_threshold
from axes.models import AccessAttempt
from axes.utils import reset as forget_failures
from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import F, OuterRef, QuerySet, Subquery, Sum, Window

from payments.services.base.history import note


def subject_of(user: User) -> str:
    return f"user:{user.pk}"


def note_account(action: str, user: User, *, by: str, reason: str = "") -> None:
    note(f"staff.{action}", subject_id=subject_of(user), order_id=None, source=by, detail=reason)


def with_lock_outs(users: QuerySet[User]) -> QuerySet[User]:
    """Adds `locked_until`, which is None for an account that is not locked out.

    Failures are counted for each browser, so a lock-out ends when enough of those counts are old.
    """
    recent = AccessAttempt.objects.filter(
        username=OuterRef("username"), attempt_time__gte=get_cool_off_threshold()
    )
    ends = recent.annotate(
        failures=Window(Sum("failures_since_start"), order_by="-attempt_time"),
        end=F("attempt_time") + settings.AXES_COOLOFF_TIME,
    )
    locking = ends.filter(failures__gte=settings.AXES_FAILURE_LIMIT).order_by("-end")
    return users.annotate(locked_until=Subquery(locking.values("end")[:1]))


def lift_lock_out(user: User) -> None:
    forget_failures(username=user.get_username())


def after_new_password(user: User, *, by: str, reason: str = "") -> None:
    lift_lock_out(user)
    note_account("set_password", user, by=by, reason=reason)


@transaction.atomic
def set_password(user: User, password: str, *, by: str, reason: str = "") -> None:
    user.set_password(password)
    # Saving the whole row would undo a deactivation that was made since it was read.
    user.save(update_fields=["password"])
    after_new_password(user, by=by, reason=reason)
