from datetime import timedelta
from typing import Self

from django.db import models
from django.db.models import Q
from django.db.models.functions import Now

from idempotency import conf


class Source(models.TextChoices):
    HTTP = "http"
    QUEUE = "queue"
    CRON = "cron"
    WEBHOOK = "webhook"


class State(models.TextChoices):
    PENDING = "pending"
    DONE = "done"
    INVALIDATED = "invalidated"


class RequestKeyQuerySet(models.QuerySet["RequestKey"]):
    def pending(self) -> Self:
        return self.filter(state=State.PENDING)

    def stuck(self) -> Self:
        lease = timedelta(seconds=conf.lease_seconds())
        return self.pending().filter(created_at__lt=Now() - lease)

    def due(self) -> Self:
        return self.pending().filter(due_at__lte=Now())


class RequestKey(models.Model):
    """One request, job or webhook that took effect, and its answer."""

    # A digest of (source, caller, endpoint, key): one small index makes them unique together,
    # however long the path is.
    id = models.UUIDField(primary_key=True, editable=False)
    source = models.TextField(choices=Source, default=Source.HTTP)
    caller = models.TextField()
    endpoint = models.TextField()
    key = models.TextField()
    fingerprint = models.BinaryField()
    # A digest of each header and cookie that the view read. Null on a key of version 0.1.0.
    inputs = models.JSONField(null=True)
    gave_cookie = models.BooleanField(db_default=False)
    state = models.TextField(choices=State)
    created_at = models.DateTimeField(db_default=Now())
    expires_at = models.DateTimeField()

    status = models.SmallIntegerField(null=True)
    # Null on a key that is done: only the status was kept, so there is nothing to replay.
    headers = models.JSONField(null=True)
    # PostgreSQL compresses this by itself once the row passes about 2 kB.
    body = models.BinaryField(null=True)

    subject = models.TextField(blank=True, db_default="")
    presenter = models.TextField(blank=True, db_default="")
    presenter_argument = models.JSONField(null=True)

    finisher = models.TextField(blank=True, db_default="")
    finisher_argument = models.JSONField(null=True)
    queue = models.TextField(blank=True, db_default="")
    runs = models.IntegerField(db_default=0)
    # Until then a run of the finisher, or a stream, is presumed alive. Empty once it has answered.
    running_until = models.DateTimeField(null=True)
    due_at = models.DateTimeField(null=True)

    objects = RequestKeyQuerySet.as_manager()

    class Meta:
        indexes = [
            # The sweep and the stuck list: as small as the number of pending keys. By age, or the
            # planner may look for stuck keys by walking all of keys_by_age.
            models.Index(fields=["created_at"], condition=Q(state="pending"), name="keys_pending"),
            # Invalidation, and the list of one subject's keys.
            models.Index(fields=["subject"], condition=Q(subject__gt=""), name="keys_by_subject"),
            models.Index(fields=["expires_at"], name="keys_by_expiry"),
            # An operator's search, and the newest-first list.
            models.Index(fields=["key"], name="keys_by_key"),
            models.Index(fields=["created_at"], name="keys_by_age"),
        ]
        constraints = [
            models.CheckConstraint(
                name="keys_can_be_answered",
                condition=Q(state="done", status__isnull=False, body__isnull=False)
                | Q(state="pending", finisher__gt="", due_at__isnull=False)
                | Q(state="invalidated", presenter__gt="", body__isnull=True),
            )
        ]

    def __str__(self) -> str:
        return self.key
