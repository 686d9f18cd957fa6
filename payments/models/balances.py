"""Providers' balances: what else moves them, and how they last compared with the ledger."""

import pgtrigger
from django.db import models
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from payments.models.base import Record, provider_index
from payments.models.fields import SentenceField


class Movement(Record):
    """A change to a provider's balance that is no payment, refund, dispute or payout."""

    class Kind(models.TextChoices):
        SETTLEMENT = "settlement", _("Settlement")
        FEE = "fee", pgettext_lazy("movement", "Fee")
        # Shown to finance, and never booked.
        UNKNOWN = "unknown", pgettext_lazy("movement", "Meaning unknown, not booked")

    class Status(models.TextChoices):
        UNCONFIRMED = "unconfirmed", pgettext_lazy("movement", "Unconfirmed")
        PENDING = "pending", pgettext_lazy("movement", "On its way")
        SUCCEEDED = "succeeded", pgettext_lazy("movement", "Done")
        FAILED = "failed", pgettext_lazy("movement", "Failed")

    id_prefix = "mov"

    provider = models.TextField(_("provider"))
    provider_id = models.TextField(_("provider's reference"))
    kind = models.TextField(_("kind"), choices=Kind)
    status = models.TextField(_("status"), choices=Status)
    # What it does to the provider's balance: a settlement is below zero.
    amount = models.BigIntegerField(_("amount"))
    currency = models.TextField(_("currency"))
    description = models.TextField(_("provider's description"))
    occurred_at = models.DateTimeField(_("provider's time"))
    # The database's time just before the call that told us the present status.
    seen_at = models.DateTimeField()
    # How many postings it has, which names the next.
    steps = models.IntegerField(default=0)
    # It left before the opening balance, which includes that. Only its return is booked.
    is_in_opening = models.BooleanField(default=False)

    class Meta:
        verbose_name = _("movement")
        constraints = [
            models.UniqueConstraint(
                fields=["provider_id", "provider"], name="one_movement_per_object"
            )
        ]
        indexes = [
            models.Index(fields=["occurred_at"], name="movements_by_time"),
            provider_index("movements_by_provider", "occurred_at"),
        ]
        triggers = [pgtrigger.Protect(name="never_deleted", operation=pgtrigger.Delete)]


class BalanceWatch(models.Model):
    """How much of one account's history the comparisons of its balance have read."""

    provider = models.TextField(primary_key=True)
    # Older movements are left to the opening balance.
    since = models.DateTimeField()
    caught_up_to = models.DateTimeField(null=True)

    class Meta:
        default_permissions = ()


class BalanceReading(models.Model):
    """The latest comparison of one account's balance, in one currency."""

    provider = models.TextField()
    # Empty while an account that could not be read has no currency that we know of.
    currency = models.TextField()
    ledger = models.BigIntegerField(default=0)
    balance = models.BigIntegerField(null=True)
    in_transit = models.BigIntegerField(default=0)
    unexplained = models.BigIntegerField(null=True)
    # Why `unexplained` is not known.
    trouble = SentenceField(default="")
    read_at = models.DateTimeField()
    # Finance gave an opening balance, or the two agreed without one. A difference is then a case.
    is_opened = models.BooleanField(default=False)
    # The reading from which finance's opening balance was proposed. It includes all before that.
    opening_read_at = models.DateTimeField(null=True)
    # The last reading with nothing unexplained.
    agreed_at = models.DateTimeField(null=True)

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(
                fields=["provider", "currency"], name="one_reading_per_currency"
            )
        ]

    @property
    def needs_opening(self) -> bool:
        return not self.is_opened and self.unexplained is not None
