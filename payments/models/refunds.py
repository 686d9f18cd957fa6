import pgtrigger
from django.db import models
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from payments.models.base import EXTERNAL, due_index, unique_at_provider
from payments.models.orders import Order, Payment
from payments.models.transfers import (
    Transfer,
    transfer_constraints,
    transfer_list_indexes,
    transfer_triggers,
)

# A row with a provider's id is evidence, and evidence is booked even when it is past the limit.
_WITHIN_AMOUNT_PAID = """
    IF NEW.reserved AND NEW.provider_id = '' AND (TG_OP = 'INSERT' OR NOT OLD.reserved) THEN
        PERFORM FROM payments_payment WHERE id = NEW.payment_id FOR NO KEY UPDATE;
        IF (SELECT sum(amount) FROM payments_refund WHERE payment_id = NEW.payment_id AND reserved)
            + (SELECT coalesce(sum(amount), 0) FROM payments_dispute
               WHERE payment_id = NEW.payment_id AND reserved)
            > (SELECT coalesce(sum(amount), 0) FROM payments_payment
               WHERE id = NEW.payment_id AND status = 'succeeded' AND currency = NEW.currency)
        THEN
            RAISE check_violation USING MESSAGE = 'refunds_within_amount_paid',
                CONSTRAINT = 'refunds_within_amount_paid';
        END IF;
    END IF;
    RETURN NULL;
"""


class Refund(Transfer):
    id_prefix = "ref"

    payment = models.ForeignKey(Payment, models.PROTECT, related_name="refunds")
    order = models.ForeignKey(
        Order, models.PROTECT, related_name="refunds", null=True, verbose_name=_("order")
    )
    reason = models.TextField(_("reason"), default="")
    # Set if it is sent as a payout to the customer. `provider_id` and the fee are that payout's.
    destination = models.JSONField(_("destination"), null=True)
    recipient = models.TextField(default="", db_default="")
    fee = models.BigIntegerField(_("fee"), default=0, db_default=0)
    fee_currency = models.TextField(default="", db_default="")
    # The seller who repaid an external one, out of the money that they had collected.
    repaid_by = models.ForeignKey(
        "Seller",
        models.PROTECT,
        related_name="repaid",
        null=True,
        db_index=False,
        verbose_name=_("repaid by"),
    )

    class Meta:
        verbose_name = _("refund")
        constraints = [
            *transfer_constraints("refund"),
            unique_at_provider("one_refund_per_object"),
            models.CheckConstraint(
                condition=Q(origin="external", destination__isnull=True)
                | (~Q(origin="external") & ~Q(provider=EXTERNAL) & Q(repaid_by=None)),
                name="refund_goes_one_way",
            ),
        ]
        indexes = [
            due_index("refunds_due"),
            models.Index(fields=["merchant", "created_at"], name="refunds_of_merchant"),
            models.Index(fields=["created_at"], name="refunds_by_time"),
            *transfer_list_indexes("refunds"),
        ]
        triggers = [
            *transfer_triggers("payment"),
            pgtrigger.Trigger(
                name="refunds_within_amount_paid",
                when=pgtrigger.After,
                operation=pgtrigger.Insert | pgtrigger.Update,
                func=_WITHIN_AMOUNT_PAID,
            ),
        ]

    @property
    def by_payout(self) -> bool:
        return self.destination is not None
