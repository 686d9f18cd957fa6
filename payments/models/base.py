"""Columns that several tables share."""

from typing import ClassVar

from django.db import models
from django.db.models.functions import Now
from django.utils.translation import gettext_lazy as _

# In place of an account's name, for money that moved at no provider.
EXTERNAL = "external"


class Dated(models.Model):
    created_at = models.DateTimeField(_("created"), db_default=Now(), editable=False)

    class Meta:
        abstract = True


class Record(Dated):
    """A row whose id derives from business facts, so it is the same after a database restore."""

    id = models.TextField(primary_key=True, editable=False)

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return self.id


class Watched(Record):
    """Our copy of something at a provider, polled because webhooks get lost."""

    id_prefix: ClassVar[str]

    provider = models.TextField(_("provider"))
    provider_id = models.TextField(_("provider's reference"), default="")
    # The database's time just before the call that told us the present status.
    seen_at = models.DateTimeField(null=True, editable=False)
    due_at = models.DateTimeField(null=True, editable=False)
    polls = models.IntegerField(default=0, editable=False)

    class Meta:
        abstract = True


def due_index(name: str) -> models.Index:
    """The sweep's index. It holds only open work, so the sweep stays flat as history grows."""
    return models.Index(
        fields=["provider", "due_at"], condition=models.Q(due_at__isnull=False), name=name
    )


def provider_index(name: str, time: str = "created_at") -> models.Index:
    """Without it, a list filtered by an account that is little used would read the whole table."""
    return models.Index(fields=["provider", time], name=name)


def status_index(name: str, usual: str) -> models.Index:
    """Likewise for a status. Rows with the usual one are left out: any page of rows has them."""
    return models.Index(
        fields=["status", "created_at"], condition=~models.Q(status=usual), name=name
    )


def unique_at_provider(name: str) -> models.UniqueConstraint:
    return models.UniqueConstraint(
        fields=["provider_id", "provider"], condition=~models.Q(provider_id=""), name=name
    )
