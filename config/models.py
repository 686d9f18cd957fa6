"""What monitoring keeps. Losing these tables loses no money and no work."""

from django.db import models
from django.db.models.functions import Now


class Total(models.Model):
    """One series of a metric, counted by every process since the installation began."""

    series = models.TextField(primary_key=True)
    value = models.FloatField()
    counted_at = models.DateTimeField(db_default=Now())

    class Meta:
        default_permissions = ()


class HourlyTotal(models.Model):
    """The same, for one hour: what the back-office draws its charts from."""

    pk = models.CompositePrimaryKey("hour", "series")
    hour = models.DateTimeField()
    series = models.TextField()
    value = models.FloatField()

    class Meta:
        default_permissions = ()


class Heartbeat(models.Model):
    """When any worker, or any beat, was last seen doing its job."""

    part = models.TextField(primary_key=True)
    seen_at = models.DateTimeField()

    class Meta:
        default_permissions = ()


class DailyTakings(models.Model):
    """The succeeded payments of a busy day that is over. Any row can be deleted, and comes back."""

    # Times and not a date, so that a change of PAYONCE_TIME_ZONE leaves no wrong row in use.
    starts_at = models.DateTimeField(primary_key=True)
    ends_at = models.DateTimeField()
    count = models.IntegerField()
    # By currency.
    amounts = models.JSONField()
    # How many of the day's payments were still to be captured.
    authorized = models.IntegerField()

    class Meta:
        default_permissions = ()
