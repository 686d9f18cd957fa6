"""Deliveries in both directions.

A worker claims a row by moving its `due_at` one lease ahead, so an abandoned row falls due by
itself. Every claim and every fresh start takes the next `turn`, and only the holder of the present
turn may record an outcome.
"""

from urllib.parse import urlsplit

from django.db import models
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from payments.models import Event, Merchant, Order
from payments.models.base import Dated, due_index
from payments.models.fields import SentenceField


class InboundDelivery(Dated):
    """A provider's webhook, with all its copies."""

    class Status(models.TextChoices):
        DUE = "due", _("Due")
        PROCESSED = "processed", _("Processed")
        PARKED = "parked", _("Parked")

    provider = models.TextField(_("provider"))
    # The provider's id for the event or, where it has no sound one, "sha256:<digest of the body>".
    event_id = models.TextField(_("event"))
    event_type = models.TextField(_("type"))
    # The stored `Notification`.
    cue = models.JSONField()
    # JSON, without its card tokens and client secrets.
    body = models.TextField(_("body"))
    # No constraint: checking it would make the worker wait for whoever has locked the order.
    order = models.ForeignKey(
        Order,
        models.DO_NOTHING,
        related_name="webhooks",
        null=True,
        db_constraint=False,
        db_index=False,
        verbose_name=_("order"),
    )
    copies = models.IntegerField(_("copies received"), db_default=1)

    status = models.TextField(_("status"), choices=Status)
    armed_at = models.DateTimeField(_("waiting since"))
    due_at = models.DateTimeField(_("next try"), null=True)
    finished_at = models.DateTimeField(_("finished"), null=True)
    turn = models.IntegerField(db_default=0)
    tries = models.IntegerField(_("tries"), db_default=0)
    # The tries that count towards parking: an outage is not the event's fault.
    strikes = models.IntegerField(db_default=0)
    last_error = SentenceField(_("last error"), db_default="")

    class Meta:
        verbose_name = _("webhook received")
        verbose_name_plural = _("webhooks received")
        constraints = [
            models.UniqueConstraint(fields=["event_id", "provider"], name="webhooks_stored_once"),
            models.CheckConstraint(
                condition=Q(status="due", due_at__isnull=False, finished_at=None)
                | Q(status__in=["processed", "parked"], due_at=None, finished_at__isnull=False),
                name="webhooks_due_or_finished",
            ),
        ]
        indexes = [
            due_index("webhooks_due"),
            models.Index(fields=["created_at"], name="webhooks_by_time"),
            models.Index(fields=["armed_at"], condition=Q(status="due"), name="webhooks_waiting"),
            models.Index(fields=["armed_at"], condition=Q(status="parked"), name="webhooks_parked"),
            models.Index(
                fields=["finished_at"], condition=Q(status="processed"), name="webhooks_to_purge"
            ),
            models.Index(
                fields=["order"], condition=Q(order__isnull=False), name="webhooks_of_order"
            ),
        ]

    def __str__(self) -> str:
        return f"{self.provider} {self.event_type} ({self.pk})"


class Endpoint(Dated):
    """An address of the shop's that is told of events."""

    id = models.TextField(primary_key=True, editable=False)
    merchant = models.ForeignKey(
        Merchant, models.PROTECT, related_name="endpoints", verbose_name=_("merchant")
    )
    url = models.TextField(_("URL"))
    # Those of the API key that made it, which must not learn more this way than by asking.
    scopes = models.JSONField(_("scopes"))
    secret = models.TextField(editable=False)
    # {secret: the Unix time until which it still signs}
    retired_secrets = models.JSONField(default=dict, editable=False)
    disabled_at = models.DateTimeField(_("disabled"), null=True, editable=False)

    class Meta:
        verbose_name = _("endpoint")

    def __str__(self) -> str:
        return self.id

    @property
    def host(self) -> str:
        """Its short name. The rest of the URL may hold a token of the shop's."""
        return urlsplit(self.url).netloc


# A delivery that has failed at least once since it was written or resent, and has not arrived.
TRIED_IN_VAIN = Q(status__in=["pending", "failed"], tries__gt=0) & ~Q(last_error="")


class OutboundDelivery(Dated):
    """One event on its way to one endpoint."""

    class Status(models.TextChoices):
        PENDING = "pending", _("Pending")
        DELIVERED = "delivered", _("Delivered")
        FAILED = "failed", _("Failed")
        CANCELED = "canceled", _("Cancelled")

    event = models.ForeignKey(
        Event, models.PROTECT, related_name="deliveries", db_index=False, verbose_name=_("event")
    )
    endpoint = models.ForeignKey(
        Endpoint,
        models.PROTECT,
        related_name="deliveries",
        db_index=False,
        verbose_name=_("endpoint"),
    )

    status = models.TextField(_("status"), choices=Status, default=Status.PENDING)
    armed_at = models.DateTimeField(_("waiting since"))
    due_at = models.DateTimeField(_("next try"), null=True)
    finished_at = models.DateTimeField(_("finished"), null=True)
    turn = models.IntegerField(default=0)
    tries = models.IntegerField(_("tries"), default=0)
    last_error = models.TextField(_("last error"), default="")
    # A worker has claimed it, and has recorded no outcome. `due_at` is then the end of its lease.
    sending = models.BooleanField(default=False, db_default=False)

    class Meta:
        verbose_name = _("delivery to the shop")
        verbose_name_plural = _("deliveries to the shop")
        constraints = [
            models.UniqueConstraint(
                fields=["event", "endpoint"], name="one_delivery_per_event_and_endpoint"
            ),
            models.CheckConstraint(
                condition=Q(status="pending", due_at__isnull=False, finished_at=None)
                | Q(
                    status__in=["delivered", "failed", "canceled"],
                    due_at=None,
                    finished_at__isnull=False,
                ),
                name="deliveries_due_or_finished",
            ),
        ]
        indexes = [
            models.Index(
                fields=["endpoint", "due_at"],
                condition=Q(due_at__isnull=False),
                name="deliveries_due",
            ),
            models.Index(fields=["endpoint", "id"], name="deliveries_of_endpoint"),
            models.Index(fields=["created_at"], name="deliveries_by_time"),
            models.Index(
                fields=["armed_at"],
                condition=Q(status__in=["pending", "failed"]),
                name="deliveries_undelivered",
            ),
            models.Index(fields=["endpoint"], condition=TRIED_IN_VAIN, name="deliveries_in_vain"),
            models.Index(
                fields=["finished_at"],
                condition=Q(finished_at__isnull=False),
                name="deliveries_to_purge",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.endpoint_id} ({self.pk})"

    @property
    def was_resent(self) -> bool:
        """Each try takes a turn. A resend takes one too, and counts the tries from zero."""
        return self.turn > self.tries
