"""What people decide about payouts: new destinations, and approval by a second person."""

from datetime import datetime

from django.conf import settings
from django.db import models
from django.db.models import F, Q
from django.db.models.functions import Now
from django.utils.translation import gettext_lazy as _

from payments.models.base import Dated
from payments.models.sellers import Seller


def _staff_member() -> models.ForeignKey:
    return models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, related_name="+", null=True, db_index=False
    )


class DestinationChange(Dated):
    """A seller's move to another destination. Its first destination has no row."""

    class Outcome(models.TextChoices):
        APPROVED = "approved"
        REFUSED = "refused"
        # Another change came while it waited, so it was never trusted.
        REPLACED = "replaced"

    seller = models.ForeignKey(
        Seller, models.PROTECT, related_name="destination_changes", verbose_name=_("seller")
    )
    provider = models.TextField(_("provider"))
    destination = models.JSONField(_("destination"))
    # The last destination that was trusted. A refusal goes back to it.
    previous_provider = models.TextField()
    previous_destination = models.JSONField()
    source = models.TextField()
    made_by = _staff_member()
    # When payouts may go there unapproved. None is never.
    clears_at = models.DateTimeField(null=True)
    outcome = models.TextField(choices=Outcome, default="")
    answered_by = _staff_member()
    emailed_at = models.DateTimeField(null=True)

    class Meta:
        verbose_name = _("change of destination")
        constraints = [
            models.CheckConstraint(
                condition=~Q(outcome="approved", answered_by=F("made_by")),
                name="nobody_approves_their_own_change",
            )
        ]
        indexes = [
            models.Index(fields=["created_at"], name="changes_by_time"),
            models.Index(fields=["clears_at"], condition=Q(outcome=""), name="changes_unanswered"),
            models.Index(fields=["id"], condition=Q(emailed_at=None), name="changes_to_email"),
        ]

    def __str__(self) -> str:
        return str(self.seller)

    @staticmethod
    def waiting() -> Q:
        return Q(outcome="") & (Q(clears_at=None) | Q(clears_at__gt=Now()))

    def waits_at(self, moment: datetime) -> bool:
        return not self.outcome and (self.clears_at is None or moment < self.clears_at)

    @property
    def is_a_return(self) -> bool:
        """It only undoes a change that was still waiting."""
        previous = (self.previous_provider, self.previous_destination)
        return previous == (self.provider, self.destination)


class ApprovalLimit(models.Model):
    """The most that one payee gets in a day, in one currency, without a second person."""

    currency = models.TextField(_("currency"), unique=True)
    amount = models.BigIntegerField(_("amount"))

    class Meta:
        verbose_name = _("approval limit")
        constraints = [
            models.CheckConstraint(condition=Q(amount__gte=0), name="approval_limit_not_negative")
        ]

    def __str__(self) -> str:
        return self.currency


class Approval(models.Model):
    """The member of staff who asked for a transfer, if one did, and the one who approved it.

    An adjustment has a row too, for whoever booked it.
    """

    transfer_id = models.TextField(primary_key=True)
    asked_by = _staff_member()
    approved_by = _staff_member()

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=~Q(approved_by=F("asked_by")), name="nobody_approves_their_own_request"
            )
        ]
