"""What finance books: its own entries, and whose unmatched money is."""

import pgtrigger
from django.db import models
from django.db.models import F, Q
from django.utils.translation import gettext_lazy as _

from payments.models.base import Record

_NEVER_DELETED = pgtrigger.Protect(name="never_deleted", operation=pgtrigger.Delete)


class FinanceEntry(Record):
    """A change to a provider's balance that only finance can tell us of."""

    class Kind(models.TextChoices):
        TOP_UP = "top_up", _("Top-up")
        WITHDRAWAL = "withdrawal", _("Withdrawal")
        CONVERSION = "conversion", _("Conversion")
        WRITE_OFF = "write_off", _("Write-off")
        OPENING = "opening", _("Provider's opening balance")

    kind = models.TextField(_("kind"), choices=Kind)
    provider = models.TextField(_("provider"))
    # What it does to the provider's balance: a withdrawal is below zero.
    amount = models.BigIntegerField(_("amount"))
    currency = models.TextField(_("currency"))
    # Likewise for the currency that a conversion bought.
    bought = models.BigIntegerField(default=0)
    bought_currency = models.TextField(default="")
    day = models.DateField(_("date"))
    reason = models.TextField(_("reason"))
    entered_by = models.TextField(_("entered by"))
    reverses = models.OneToOneField(
        "self", models.PROTECT, related_name="reversal", null=True, verbose_name=_("reverses")
    )

    class Meta:
        verbose_name = _("entry")
        constraints = [
            models.CheckConstraint(condition=~Q(reason=""), name="entry_has_a_reason"),
            models.CheckConstraint(
                condition=(Q(kind="conversion") & ~Q(bought=0) & ~Q(bought_currency=F("currency")))
                | (~Q(kind="conversion") & Q(bought=0)),
                name="conversion_has_two_currencies",
            ),
        ]
        indexes = [models.Index(fields=["created_at"], name="entries_by_time")]
        triggers = [
            pgtrigger.ReadOnly(name="terms_never_change", exclude=["created_at"]),
            _NEVER_DELETED,
        ]

    @property
    def provider_id(self) -> str:
        return ""

    @property
    def changes(self) -> dict[str, int]:
        """By currency, what it does to the provider's balance."""
        bought = {self.bought_currency: self.bought} if self.bought else {}
        return {self.currency: self.amount, **bought}


class Assignment(Record):
    """Finance's word on whose some unmatched money is."""

    class Owner(models.TextChoices):
        ORDER = "order", _("An order")
        SELLER = "seller", _("A seller")
        EXTERNAL = "external", _("A refund, payout or payment by other means")
        TOP_UP = "top_up", _("Top-up")
        WITHDRAWAL = "withdrawal", _("Withdrawal")
        CONVERSION = "conversion", _("Conversion")
        WRITE_OFF = "write_off", _("Write-off")
        OTHER_SYSTEM = "other_system", _("Another system on the account")

    # A payment with its refunds and disputes, a payout, or a repayment in another currency.
    subject_id = models.TextField(_("subject"))
    provider = models.TextField(_("provider"))
    provider_id = models.TextField(_("provider's reference"))
    # What was unmatched when it was assigned. Money that came in is above zero.
    amount = models.BigIntegerField(_("amount"))
    currency = models.TextField(_("currency"))
    owner = models.TextField(_("given to"), choices=Owner)
    # The order, the seller, or what was booked as paid by other means.
    owner_id = models.TextField(default="")
    # Where its money goes in place of `unmatched`. Empty if the row itself has changed hands.
    account = models.TextField(default="")
    # What it now adds to a seller's earnings.
    credited = models.BigIntegerField(default=0)
    reason = models.TextField(_("reason"))
    assigned_by = models.TextField(_("entered by"))
    undone_at = models.DateTimeField(_("undone"), null=True)

    class Meta:
        verbose_name = _("assignment")
        constraints = [
            models.UniqueConstraint(
                fields=["subject_id"],
                condition=Q(undone_at=None) & ~Q(account=""),
                name="unmatched_money_has_one_owner",
            ),
            models.CheckConstraint(condition=~Q(reason=""), name="assignment_has_a_reason"),
        ]
        indexes = [
            models.Index(fields=["created_at"], name="assignments_by_time"),
            models.Index(fields=["subject_id"], name="assignments_of_subject"),
            models.Index(fields=["owner_id"], name="assignments_of_owner"),
        ]
        triggers = [
            pgtrigger.ReadOnly(
                name="terms_never_change", exclude=["created_at", "credited", "undone_at"]
            ),
            _NEVER_DELETED,
        ]
