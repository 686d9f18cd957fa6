"""When reconciliation must run next, and what it has covered."""

from django.db import models


class NightlyRun(models.Model):
    """The one row of the nightly reconciliation."""

    id = models.SmallIntegerField(primary_key=True, default=1)
    # The earliest night whose run has not succeeded. It is in the future while all is well.
    night = models.DateTimeField()
    due_at = models.DateTimeField()
    tries = models.IntegerField(default=0)

    class Meta:
        default_permissions = ()
        constraints = [models.CheckConstraint(condition=models.Q(id=1), name="one_nightly_run")]


class Coverage(models.Model):
    """A period for which one list of one account was read and compared to its end."""

    provider = models.TextField()
    kind = models.TextField()
    starts_at = models.DateTimeField()
    ends_at = models.DateTimeField()

    class Meta:
        default_permissions = ()
