"""What refunds and payouts, the two kinds of outgoing money, have in common."""

from collections.abc import Iterator
from typing import Any, Self
from uuid import UUID

import pgtrigger
from django.db import models
from django.utils.translation import gettext_lazy as _

from payments.models.base import Watched, provider_index, status_index
from payments.models.merchants import Merchant
from payments.models.searching import NAMED_BY_PEOPLE, text_index
from payments.states import TransferStatus


class Transfer(Watched):
    class Origin(models.TextChoices):
        REQUESTED = "requested", _("Requested")
        AUTOMATIC = "automatic", _("Automatic")
        EXTERNAL = "external", _("Paid by other means")
        FOUND = "found", _("Found at the provider")

    class Doubt(models.TextChoices):
        # Released on a person's word. It may yet turn up, so it is read before more is sent.
        GIVEN_UP = "given_up"
        # Found with a marker of ours and no row: we sent it before a database restore.
        FORGOTTEN = "forgotten"

    # None only for money found at a provider that we cannot match.
    merchant = models.ForeignKey(
        Merchant, models.PROTECT, null=True, db_index=False, verbose_name=_("merchant")
    )
    reference = models.TextField(_("reference"))
    request_digest = models.TextField(default="", editable=False)
    origin = models.TextField(_("origin"), choices=Origin)
    amount = models.BigIntegerField(_("amount"))
    currency = models.TextField(_("currency"))
    status = models.TextField(_("status"), choices=TransferStatus, default=TransferStatus.PENDING)
    # Whether the amount counts as gone: true unless the transfer has failed for good.
    reserved = models.BooleanField(default=True, db_default=True)
    failure_code = models.TextField(_("failure"), default="")
    # How often a success or a failure was undone. It tells a repeated outcome from a new one.
    reversals = models.IntegerField(default=0)
    retry_of = models.OneToOneField("self", models.PROTECT, related_name="retry", null=True)
    doubt = models.TextField(choices=Doubt, default="", db_default="")
    # When the shop was told that it failed.
    failed_at = models.DateTimeField(null=True)
    # When it came to light: it was found, or it came back to life after failing.
    surfaced_at = models.DateTimeField(null=True)

    class Meta:
        abstract = True

    @classmethod
    def id_for(cls, marker: UUID | str) -> str:
        """The id carries our key at the provider, so a find gives back the same id."""
        return f"{cls.id_prefix}_{UUID(str(marker)).hex}"

    @property
    def marker(self) -> str:
        return str(UUID(self.id.partition("_")[2]))

    @property
    def by_payout(self) -> bool:
        """Whether its provider knows it as a payout. Some refunds are sent as one."""
        return True

    @property
    def was_asked_for(self) -> bool:
        """False for money that moved at the provider's end: in its dashboard, or by a dispute."""
        return self.origin != self.Origin.FOUND or self.doubt == self.Doubt.FORGOTTEN

    @property
    def may_revive(self) -> bool:
        """The provider has failed it, and may try it again by itself."""
        return self.status == TransferStatus.FAILED and self.reserved

    @property
    def status_for_shop(self) -> str:
        """A shop that hears `failed` asks again, so it hears only of a final failure."""
        return TransferStatus.PENDING if self.may_revive and not self.failed_at else self.status

    @staticmethod
    def shown_as(status: str) -> models.Q:
        """The rows whose `status_for_shop` is this."""
        untold = models.Q(status=TransferStatus.FAILED, reserved=True, failed_at=None)
        stored = models.Q(status=status)
        return stored | untold if status == TransferStatus.PENDING else stored & ~untold

    def earlier_tries(self) -> Iterator[Self]:
        """The transfer that this one retries, the one that that retried, and so on."""
        transfer: Any = self
        while transfer.retry_of:
            transfer = transfer.retry_of
            yield transfer


def transfer_constraints(kind: str) -> list[models.BaseConstraint]:
    return [
        models.UniqueConstraint(fields=["reference", "merchant"], name=f"one_{kind}_per_reference"),
        models.CheckConstraint(condition=models.Q(amount__gt=0), name=f"{kind}_amount_positive"),
        models.CheckConstraint(
            condition=models.Q(reserved=True) | models.Q(status=TransferStatus.FAILED),
            name=f"{kind}_reserved_until_failed",
        ),
    ]


def transfer_list_indexes(plural: str) -> list[models.Index]:
    return [
        provider_index(f"{plural}_by_provider"),
        status_index(f"{plural}_by_status", TransferStatus.SUCCEEDED.value),
        text_index(f"{plural}_by_text", "reference", condition=NAMED_BY_PEOPLE),
    ]


def transfer_triggers(*fixed: str) -> list[pgtrigger.Trigger]:
    return [
        pgtrigger.ReadOnly(name="terms_never_change", fields=["amount", "currency", *fixed]),
        pgtrigger.Protect(name="never_deleted", operation=pgtrigger.Delete),
    ]
