import pgtrigger
from django.db import models
from django.utils.translation import gettext_lazy as _

from payments.models.base import Record
from payments.models.merchants import Merchant
from payments.models.searching import NAMED_BY_PEOPLE, text_index
from payments.models.sellers import Seller


class Adjustment(Record):
    """A bonus, a penalty or an opening balance. A wrong one is undone by another."""

    merchant = models.ForeignKey(
        Merchant, models.PROTECT, db_index=False, verbose_name=_("merchant")
    )
    seller = models.ForeignKey(
        Seller, models.PROTECT, related_name="adjustments", db_index=False, verbose_name=_("seller")
    )
    reference = models.TextField(_("reference"))
    request_digest = models.TextField(editable=False)
    # Above zero, the seller is owed more.
    amount = models.BigIntegerField(_("amount"))
    currency = models.TextField(_("currency"))
    reason = models.TextField(_("reason"))

    class Meta:
        verbose_name = _("adjustment")
        constraints = [
            models.UniqueConstraint(
                fields=["reference", "merchant"], name="one_adjustment_per_reference"
            ),
            models.CheckConstraint(condition=~models.Q(amount=0), name="adjustment_moves_money"),
            models.CheckConstraint(condition=~models.Q(reason=""), name="adjustment_has_a_reason"),
        ]
        indexes = [
            models.Index(fields=["merchant", "created_at"], name="adjustments_of_merchant"),
            models.Index(fields=["seller", "created_at"], name="adjustments_of_seller"),
            models.Index(fields=["created_at"], name="adjustments_by_time"),
            text_index("adjustments_by_text", "reference", condition=NAMED_BY_PEOPLE),
        ]
        triggers = [
            pgtrigger.ReadOnly(name="terms_never_change", exclude=["created_at"]),
            pgtrigger.Protect(name="never_deleted", operation=pgtrigger.Delete),
        ]

    def __str__(self) -> str:
        return self.reference
