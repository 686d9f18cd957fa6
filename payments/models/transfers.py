"""What refunds and payouts, the two kinds of outgoing money, have in common."""

from uuid import UUID

import pgtrigger
from django.db import models
from django.utils.translation import gettext_lazy as _

from payments.models.base import Watched
from payments.models.merchants import Merchant
from payments.states import TransferStatus


class Transfer(Watched):
    class Origin(models.TextChoices):
        REQUESTED = "requested", _("Requested")
        AUTOMATIC = "automatic", _("Automatic")
        EXTERNAL = "external", _("Repaid by other means")
        FOUND = "found", _("Found at the provider")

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

    class Meta:
        abstract = True

    @classmethod
    def id_for(cls, marker: UUID | str) -> str:
        """The id carries our key at the provider, so a find gives back the same id."""
        return f"{cls.id_prefix}_{UUID(str(marker)).hex}"

    @property
    def marker(self) -> str:
        return str(UUID(self.id.partition("_")[2]))


def transfer_constraints(kind: str) -> list[models.BaseConstraint]:
    return [
        models.UniqueConstraint(fields=["reference", "merchant"], name=f"one_{kind}_per_reference"),
        models.CheckConstraint(condition=models.Q(amount__gt=0), name=f"{kind}_amount_positive"),
        models.CheckConstraint(
            condition=models.Q(reserved=True) | models.Q(status=TransferStatus.FAILED),
            name=f"{kind}_reserved_until_failed",
        ),
    ]


def transfer_triggers(*fixed: str) -> list[pgtrigger.Trigger]:
    return [
        pgtrigger.ReadOnly(name="terms_never_change", fields=["amount", "currency", *fixed]),
        pgtrigger.Protect(name="never_deleted", operation=pgtrigger.Delete),
    ]
