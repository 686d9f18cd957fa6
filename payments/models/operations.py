from typing import get_args

from django.db import models
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from payments.models.base import EXTERNAL, Dated, due_index, provider_index, status_index
from payments.models.erasure import request_only_erasable
from payments.models.fields import SentenceField
from payments.models.orders import Attempt, Order, Payment
from payments.models.refunds import Refund
from payments.models.sellers import Payout
from payments.providers.requests import CreateRecipient, Request
from payments.states import UNRESOLVED, OperationStatus

_REQUESTS: dict[str, type[Request]] = {request.kind: request for request in get_args(Request)}


class Operation(Dated):
    """A call that changes something at a provider. The row exists before the call is made."""

    id = models.UUIDField(_("key"), primary_key=True)
    kind = models.TextField(_("kind"))
    provider = models.TextField(_("provider"))
    parameters = models.JSONField()
    status = models.TextField(_("status"), choices=OperationStatus, default=OperationStatus.QUEUED)

    order = models.ForeignKey(
        Order, models.PROTECT, related_name="operations", null=True, verbose_name=_("order")
    )
    # Exactly one of these is what the operation is about.
    attempt = models.ForeignKey(Attempt, models.PROTECT, related_name="operations", null=True)
    payment = models.ForeignKey(Payment, models.PROTECT, related_name="operations", null=True)
    refund = models.ForeignKey(Refund, models.PROTECT, related_name="operations", null=True)
    payout = models.ForeignKey(Payout, models.PROTECT, related_name="operations", null=True)

    # The number of the latest send, which is also its owner's claim.
    sends = models.IntegerField(_("sends"), default=0)
    # Sends that may have taken effect. A refusal is final only when none is left.
    unanswered = models.IntegerField(default=0)
    first_sent_at = models.DateTimeField(_("first sent"), null=True)
    last_sent_at = models.DateTimeField(_("last sent"), null=True)
    # Our key no longer makes a send safe: the provider holds a stored failure or an object on other
    # terms under it, or the account may have changed.
    key_spent = models.BooleanField(default=False)
    last_error = SentenceField(_("last error"), default="")

    # Of a payout: how many keys it has spent on failures for lack of funds, the provider's ids of
    # those failures, and its place in the line for a top-up.
    key_number = models.IntegerField(default=0, db_default=0)
    unfunded_tries = models.JSONField(default=list, db_default=[])
    unfunded_since = models.DateTimeField(null=True)

    due_at = models.DateTimeField(null=True)
    tries = models.IntegerField(default=0)
    throttled_until = models.DateTimeField(null=True)
    # Since when every try to send it has failed, with no rule holding it back.
    failing_since = models.DateTimeField(null=True)
    # Why the last decision held it back, for people to read. No decision reads it.
    waiting_for = models.TextField(_("waiting for"), default="", db_default="")

    class Meta:
        verbose_name = _("operation")
        constraints = [
            models.UniqueConstraint(
                fields=["payment"],
                condition=Q(status__in=UNRESOLVED),
                name="capture_and_cancel_exclude_each_other",
            ),
            models.UniqueConstraint(
                fields=["refund"],
                condition=~Q(kind=CreateRecipient.kind),
                name="one_operation_per_refund",
            ),
            models.CheckConstraint(condition=~Q(provider=EXTERNAL), name="calls_go_to_a_provider"),
            models.UniqueConstraint(fields=["payout", "kind"], name="one_operation_per_payout"),
            models.CheckConstraint(
                condition=Q(due_at__isnull=False) | ~Q(status__in=UNRESOLVED),
                name="unresolved_operations_stay_due",
            ),
        ]
        indexes = [
            due_index("operations_due"),
            models.Index(fields=["created_at"], name="operations_by_time"),
            models.Index(fields=["last_sent_at"], condition=Q(kind="payout"), name="payouts_sent"),
            models.Index(
                fields=["provider", "unfunded_since"],
                condition=Q(status=OperationStatus.QUEUED.value, unfunded_since__isnull=False),
                name="operations_unfunded",
            ),
            models.Index(
                fields=["created_at"],
                condition=Q(waiting_for="approval"),
                name="operations_to_approve",
            ),
            provider_index("operations_by_provider"),
            status_index("operations_by_status", OperationStatus.ACCEPTED.value),
        ]
        triggers = [request_only_erasable()]

    def __str__(self) -> str:
        return f"{self.kind} {self.id}"

    @property
    def request(self) -> Request:
        later_key = {"key_number": self.key_number} if self.key_number else {}
        return _REQUESTS[self.kind](key=str(self.id), **self.parameters | later_key)

    @property
    def subject_id(self) -> str:
        return self.attempt_id or self.payment_id or self.refund_id or self.payout_id or ""
