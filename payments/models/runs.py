"""Payout runs: paying every scheduled seller of a merchant, on request or on a schedule."""

import pgtrigger
from django.db import models
from django.db.models import Q
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from payments.models.base import Dated, Record
from payments.models.fields import SentenceField
from payments.models.merchants import Merchant
from payments.models.searching import NAMED_BY_PEOPLE, text_index
from payments.models.sellers import Seller


class RunTerms(models.Model):
    merchant = models.ForeignKey(
        Merchant, models.PROTECT, related_name="+", db_index=False, verbose_name=_("merchant")
    )
    currency = models.TextField(_("currency"))
    minimum = models.PositiveBigIntegerField(_("minimum"), default=0)
    description = models.TextField(_("description"), default="")
    # Its payouts are this person's or this API key's request, which they may not approve.
    asked_by = models.TextField(_("asked for by"))

    class Meta:
        abstract = True


class PayoutSchedule(RunTerms, Dated):
    class Frequency(models.TextChoices):
        DAILY = "daily", _("Every day")
        WEEKLY = "weekly", _("Every week")
        MONTHLY = "monthly", _("Every month")

    frequency = models.TextField(_("frequency"), choices=Frequency)
    # Of the week, from 1 for Monday, or of the month. A shorter month has its last day instead.
    day = models.SmallIntegerField(default=1)
    hour = models.SmallIntegerField()
    # None once it is stopped.
    due_at = models.DateTimeField(_("next run"), null=True)

    class Meta:
        verbose_name = _("payout schedule")
        constraints = [
            models.UniqueConstraint(
                fields=["merchant", "currency"], name="one_schedule_per_currency"
            ),
            models.CheckConstraint(
                condition=Q(hour__range=(0, 23))
                & (Q(day__range=(1, 7)) | Q(frequency="monthly", day__range=(1, 31))),
                name="schedule_has_a_time",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.merchant} · {self.currency}"


class PayoutRun(RunTerms, Record):
    class Status(models.TextChoices):
        PREPARING = "preparing", pgettext_lazy("run", "Preparing")
        PAYING = "paying", pgettext_lazy("run", "Paying")
        FINISHED = "finished", pgettext_lazy("run", "Finished")

    reference = models.TextField(_("reference"))
    request_digest = models.TextField(editable=False)
    # The references of the earlier periods that it stands in for. They may have run after all,
    # and been forgotten in a database restore.
    missed = models.JSONField(default=list)

    # Workers go through the sellers, and later through the failures, from `cursor` on.
    due_at = models.DateTimeField(null=True)
    cursor = models.TextField(default="")
    # When it had come to its last seller. None of its payouts is sent before.
    prepared_at = models.DateTimeField(null=True)
    # The latest request to retry, which covers what had failed by then.
    retry_asked_at = models.DateTimeField(null=True)
    retry_asked_by = models.TextField(default="")

    class Meta:
        verbose_name = _("payout run")
        constraints = [
            models.UniqueConstraint(fields=["reference", "merchant"], name="one_run_per_reference"),
            models.CheckConstraint(
                condition=Q(due_at__isnull=False) | Q(prepared_at__isnull=False),
                name="unprepared_runs_stay_due",
            ),
        ]
        indexes = [
            models.Index(fields=["due_at"], condition=Q(due_at__isnull=False), name="runs_due"),
            models.Index(fields=["merchant", "created_at"], name="runs_of_merchant"),
            models.Index(fields=["created_at"], name="runs_by_time"),
            text_index("runs_by_text", "reference", condition=NAMED_BY_PEOPLE),
        ]
        triggers = [pgtrigger.ReadOnly(name="terms_never_change", fields=["currency", "minimum"])]

    def __str__(self) -> str:
        return self.reference


class RunLine(models.Model):
    """What a run did about one seller. An `amount` of zero means that it left the seller out."""

    class Reason(models.TextChoices):
        """Why the seller gets nothing, or gets what it does."""

        NOTHING_OWED = "nothing_owed", _("Nothing is owed")
        NEGATIVE_BALANCE = "negative_balance", _("The balance is below zero")
        HELD = "held", _("Some shares are held until their order is released")
        SELLER_PAUSED = "seller_paused", _("The seller's payouts are paused")
        BELOW_MINIMUM = "below_minimum", _("The balance is below the run's minimum")
        BELOW_PROVIDER_MINIMUM = (
            "below_provider_minimum",
            _("The balance is below the least that the provider pays out"),
        )
        ABOVE_PROVIDER_MAXIMUM = (
            "above_provider_maximum",
            _("This is the most that the provider pays at once. The rest waits for the next run"),
        )
        ACCOUNT_OFF = "account_off", _("The seller's provider is not set up on this service")
        CURRENCY_NOT_SUPPORTED = (
            "currency_not_supported",
            _("The seller's provider cannot pay out this currency"),
        )
        DESTINATION_NOT_SUPPORTED = (
            "destination_not_supported",
            _("The account cannot pay the seller's destination in this currency"),
        )
        PAYOUT_UNKNOWN = (
            "payout_unknown",
            _("An earlier payout's outcome is unknown. Its amount is not paid again"),
        )
        PAYOUT_FAILED = "payout_failed", _("An earlier payout failed, and this one replaces it")
        PAYOUT_WITHDRAWN = (
            "payout_withdrawn",
            _("Staff withdrew a payout to this destination. Retry it, or change the destination"),
        )
        ALREADY_SENT = "already_sent", _("It had been sent before the database was restored")

    run = models.ForeignKey(
        PayoutRun, models.PROTECT, "lines", db_index=False, verbose_name=_("payout run")
    )
    seller = models.ForeignKey(Seller, models.PROTECT, "+", verbose_name=_("seller"))
    currency = models.TextField(_("currency"))
    available = models.BigIntegerField(_("available"))
    amount = models.PositiveBigIntegerField(_("amount"))
    reason = models.TextField(_("reason"), choices=Reason, default="")
    # Why the latest retry of the run passed over this seller's failure.
    not_retried = SentenceField(default="")

    class Meta:
        verbose_name = _("seller in a run")
        constraints = [
            models.UniqueConstraint(fields=["run", "seller"], name="one_line_per_seller"),
            models.CheckConstraint(
                condition=Q(amount__gt=0) | ~Q(reason=""), name="left_out_for_a_reason"
            ),
        ]
        indexes = [models.Index(fields=["run", "id"], name="lines_of_run")]

    def __str__(self) -> str:
        return str(self.seller)
