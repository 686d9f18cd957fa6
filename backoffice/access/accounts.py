"""Staff accounts: their lines in the history, and their passwords."""

from django.contrib.auth.models import User
from django.db import transaction

from backoffice.access.guesses import lift_lock_out
from payments.services.base.history import note


def subject_of(user: User) -> str:
    return f"user:{user.pk}"


def note_account(action: str, user: User, *, by: str, reason: str = "") -> None:
    note(f"staff.{action}", subject_id=subject_of(user), order_id=None, source=by, detail=reason)


def after_new_password(user: User, *, by: str, reason: str = "") -> None:
    lift_lock_out(user)
    note_account("set_password", user, by=by, reason=reason)


@transaction.atomic
def set_password(user: User, password: str, *, by: str, reason: str = "") -> None:
    user.set_password(password)
    # Saving the whole row would undo a deactivation that was made since it was read.
    user.save(update_fields=["password"])
    after_new_password(user, by=by, reason=reason)
