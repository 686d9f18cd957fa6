"""What happened, told to three readers: the shop, the operator, and whoever must decide."""

from django.db import models
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from payments.models.base import Dated
from payments.models.erasure import append_only_but_erasable
from payments.models.fields import SentenceField
from payments.models.ledger import never_emptied
from payments.models.merchants import Merchant
from payments.models.orders import Order

# The scope that may see each family of events.
EVENT_SCOPES = {
    "order": "payments",
    "dispute": "payments",
    "refund": "refunds",
    "payout": "payouts",
    "seller": "payouts",
}


class Event(Dated):
    """A change that the shop is told about."""

    written = models.BigAutoField(primary_key=True)
    id = models.TextField(unique=True)
    merchant = models.ForeignKey(Merchant, models.PROTECT, db_index=False)
    order = models.ForeignKey(Order, models.PROTECT, related_name="events", null=True)
    type = models.TextField(_("type"))
    data = models.JSONField()
    # Given after the commit, so an event that commits late still comes after all those seen.
    position = models.BigIntegerField(null=True)
    # Whether its deliveries to the shop's endpoints have been written.
    announced = models.BooleanField(default=False)

    class Meta:
        verbose_name = _("event")
        constraints = [
            models.UniqueConstraint(fields=["merchant", "position"], name="events_numbered_once")
        ]
        indexes = [
            models.Index(fields=["created_at"], name="events_by_time"),
            models.Index(
                fields=["written"], condition=Q(announced=False), name="events_to_announce"
            ),
        ]

    def __str__(self) -> str:
        return self.id

    @property
    def scope(self) -> str:
        return EVENT_SCOPES[self.type.partition(".")[0]]


# How the lines of the audit start: what a person or an API key did by hand.
AUDITED = ("staff.", "endpoint.", "event.resent")
IS_AUDITED = Q(*(("what__startswith", start) for start in AUDITED), _connector=Q.OR)


class History(Dated):
    """One line of a timeline: a change of status, a provider call or a person's action."""

    order = models.ForeignKey(Order, models.PROTECT, related_name="history", null=True)
    subject_id = models.TextField(_("subject"))
    # "<kind of row>.<new status>", "call.<kind>.<outcome>" or "staff.<action>".
    what = models.TextField(_("what"))
    detail = SentenceField(_("detail"), default="")
    # Who brought the news: "api", "webhook", "poll", "reply"… or a person's name.
    source = models.TextField(_("source"))

    class Meta:
        verbose_name = _("history")
        verbose_name_plural = _("history")
        indexes = [
            models.Index(fields=["subject_id"], name="history_of_subject"),
            *(
                models.Index(fields=[*first, "created_at", "id"], condition=IS_AUDITED, name=name)
                for name, first in [
                    ("audit_by_time", []),
                    ("audit_by_person", ["source"]),
                    ("audit_by_kind", ["what"]),
                ]
            ),
        ]
        triggers = [append_only_but_erasable("detail"), never_emptied()]


class Case(Dated):
    """Something that the system cannot decide, or that a person should know of."""

    class Kind(models.TextChoices):
        UNKNOWN_OUTCOME = "unknown_outcome", _("Unknown outcome")
        SURPLUS = "surplus", _("Surplus payment")
        WRONG_AMOUNT = "wrong_amount", _("Wrong amount")
        UNMATCHED = "unmatched", _("Unmatched money")
        LATE_FAILURE = "late_failure", _("Late failure")
        TURNED_UP = "turned_up", _("Money turned up")
        FAILED_PAYOUT = "failed_payout", _("Failed payout")
        FAILED_REFUND = "failed_refund", _("Failed refund")
        DISPUTE = "dispute", _("Dispute")
        DIFFERENCE = "difference", _("Reconciliation difference")
        ATTENTION = "attention", _("Needs attention at the provider")
        RESTORE = "restore", _("Restored database")
        FUNDS = "funds", _("Funds needed")

    kind = models.TextField(_("kind"), choices=Kind)
    # Our id of what the case is about or, if we have no row for it, "<provider>:<its id>".
    subject_id = models.TextField(_("subject"))
    # Tells apart two cases of one kind about one subject.
    occasion = models.TextField(default="")
    order = models.ForeignKey(
        Order, models.PROTECT, related_name="cases", null=True, verbose_name=_("order")
    )
    detail = SentenceField(_("detail"))
    closed_at = models.DateTimeField(_("closed"), null=True)
    closed_by = models.TextField(_("closed by"), default="")
    resolution = SentenceField(_("resolution"), default="")
    emailed_at = models.DateTimeField(null=True)

    class Meta:
        verbose_name = _("case")
        constraints = [
            models.UniqueConstraint(
                fields=["subject_id", "kind", "occasion"], name="one_case_per_matter"
            )
        ]
        indexes = [
            models.Index(fields=["created_at"], condition=Q(closed_at=None), name="open_cases"),
            models.Index(fields=["id"], condition=Q(emailed_at=None), name="cases_to_email"),
        ]

    def __str__(self) -> str:
        return f"{self.get_kind_display()} {self.pk}"
