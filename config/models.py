"""What monitoring keeps. Losing these tables loses no money and no work."""

from django.db import models


class Total(models.Model):
    """One series of a metric, counted by every process since the installation began."""

    series = models.TextField(primary_key=True)
    value = models.FloatField()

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
