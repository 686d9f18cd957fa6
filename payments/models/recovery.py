"""What we know of a database that may have gone back in time."""

from django.db import models
from django.db.models import Q, Value
from django.utils.translation import gettext_lazy as _

from payments.models.base import Dated
from payments.sentences import from_json


class Recovery(Dated):
    """One spell of holding outgoing money and expiry, from a sign that records may be lost."""

    class Sign(models.TextChoices):
        RESTART = "restart", _("PostgreSQL was restarted")
        SILENCE = "silence", _("The service had been stopped")
        OTHER_DATABASE = "other_database", _("The database is a copy, or on another server")
        WENT_BACK = "went_back", _("The database has lost recent writes")

    sign = models.TextField(_("first sign"), choices=Sign)
    # Our last heartbeat in this database. What happened after it may be forgotten.
    records_end_at = models.DateTimeField(_("records are whole until"))
    # The latest sign. What happened after it is on record.
    noticed_at = models.DateTimeField(_("noticed"))
    # A list that is read from this moment on has had the time to show what was forgotten.
    lists_whole_at = models.DateTimeField()
    # A restore is certain, so only a person ends the recovery.
    is_restore = models.BooleanField(default=False)
    # A person has ended it, subject to a last reading of the lists.
    accepted_at = models.DateTimeField(null=True)
    ended_at = models.DateTimeField(_("ended"), null=True)

    class Meta:
        verbose_name = _("recovery")
        constraints = [
            models.UniqueConstraint(Value(1), condition=Q(ended_at=None), name="one_open_recovery")
        ]

    def __str__(self) -> str:
        return f"recovery:{self.pk}"


class CatchUp(models.Model):
    """The reading of one provider's lists for a recovery."""

    recovery = models.ForeignKey(Recovery, models.CASCADE, related_name="catch_ups")
    provider = models.TextField()
    due_at = models.DateTimeField(null=True)
    tries = models.IntegerField(default=0)
    # When the last reading began that left no list unread, but for those that are never allowed.
    read_at = models.DateTimeField(null=True)
    # By list, why the last reading could not check it.
    not_checked = models.JSONField(default=dict)
    # Refunds may leave by this provider, though another is still to be read.
    is_cleared = models.BooleanField(default=False)
    # A person has ended the recovery without this provider's lists.
    is_waived = models.BooleanField(default=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["recovery", "provider"], name="one_catch_up_per_provider"
            )
        ]

    @property
    def causes(self) -> dict[str, str]:
        """`not_checked`, as sentences."""
        return {kind: from_json(cause) for kind, cause in self.not_checked.items()}


class Finding(Dated):
    """Money that bears a marker of ours, for a call of which we have no record."""

    # The id of the payment, refund or payout.
    subject_id = models.TextField(unique=True)
    occurred_at = models.DateTimeField()

    class Meta:
        indexes = [models.Index(fields=["occurred_at"], name="findings_by_time")]
