"""What the back-office keeps about staff, beside Django's own accounts."""

import pgtrigger
from django.contrib.auth.models import User
from django.db import models

from payments.models.base import Dated


class SignOut(Dated):
    """Ends every session that the account had until then."""

    user = models.ForeignKey(User, models.CASCADE, related_name="+")


class Guess(models.Model):
    """A password or code that was wrong, or is being checked."""

    LONGEST_NAME = 150

    # As it was typed: it may be nobody's.
    name = models.CharField(max_length=LONGEST_NAME)
    browser = models.TextField()
    expires_at = models.DateTimeField()
    # The end of the turn that it took, among the passwords from unknown browsers.
    paced_until = models.DateTimeField(null=True)

    class Meta:
        default_permissions = ()


class WatchedUser(User):
    """Carries a trigger for Django's table, so that a change made by hand ends sessions too."""

    class Meta:
        proxy = True
        default_permissions = ()
        triggers = [
            # In both directions: a sign-in that was under way at the deactivation, or an account
            # that was deactivated before this trigger existed, must not leave a session to revive.
            pgtrigger.Trigger(
                name="sessions_end_with_access",
                when=pgtrigger.After,
                operation=pgtrigger.Update,
                condition=pgtrigger.AnyChange("is_active", "is_staff"),
                func="INSERT INTO backoffice_signout (user_id) VALUES (NEW.id); RETURN NULL;",
            )
        ]
