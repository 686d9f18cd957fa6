import pgtrigger
from django.db import models
from django.db.models import F, Q
from django.utils.translation import gettext_lazy as _

from payments.models.base import Record, due_index, unique_at_provider
from payments.models.merchants import Merchant
from payments.models.orders import Dispute, Order
from payments.models.refunds import Refund
from payments.models.searching import text_index
from payments.models.transfers import (
    Transfer,
    transfer_constraints,
    transfer_list_indexes,
    transfer_triggers,
)


class Seller(Record):
    class Payouts(models.TextChoices):
        MANUAL = "manual", _("On request")
        AUTOMATIC = "automatic", _("Automatic")
        SCHEDULED = "scheduled", _("In payout runs")
        PAUSED = "paused", _("Paused")

    merchant = models.ForeignKey(
        Merchant, models.PROTECT, db_index=False, verbose_name=_("merchant")
    )
    reference = models.TextField(_("reference"))
    request_digest = models.TextField(editable=False)
    name = models.TextField(_("name"))
    provider = models.TextField(_("provider"))
    destination = models.JSONField(_("destination"))
    payouts = models.TextField(_("payouts"), choices=Payouts, default=Payouts.MANUAL)

    class Meta:
        verbose_name = _("seller")
        constraints = [
            models.UniqueConstraint(
                fields=["reference", "merchant"], name="one_seller_per_reference"
            )
        ]
        indexes = [
            models.Index(fields=["merchant", "created_at"], name="sellers_of_merchant"),
            text_index("sellers_by_text", "reference", "name"),
        ]

    def __str__(self) -> str:
        return self.reference


class Balance(models.Model):
    """Running totals of a seller's shares and payouts. PostgreSQL keeps `paid_out` itself."""

    seller = models.ForeignKey(Seller, models.PROTECT, related_name="balances", db_index=False)
    currency = models.TextField()
    earned = models.BigIntegerField(db_default=0)
    held = models.BigIntegerField(db_default=0)
    paid_out = models.BigIntegerField(db_default=0)
    # What is to be paid without a request, and is in no payout yet. Below zero, that much of the
    # unsent automatic payouts has been taken back.
    automatic = models.BigIntegerField(db_default=0)
    # The id of the order or adjustment that last added to it, for as long as a payout is due.
    due_for = models.TextField(null=True)  # noqa: DJ001

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["seller", "currency"], name="one_balance_per_currency")
        ]
        indexes = [
            models.Index(fields=["seller"], condition=Q(due_for__isnull=False), name="balances_due")
        ]

    @property
    def available(self) -> int:
        """Below zero after a refund of money already paid out: later earnings repay it."""
        return self.earned - self.paid_out


class Split(models.Model):
    """A seller's part of an order. `amount` is gross."""

    order = models.ForeignKey(Order, models.PROTECT, related_name="splits", db_index=False)
    seller = models.ForeignKey(Seller, models.PROTECT, related_name="splits")
    amount = models.BigIntegerField()
    commission = models.BigIntegerField()
    # Whether the shop gave that amount, in place of the order's rate.
    has_own_commission = models.BooleanField(default=False, db_default=False)
    refunded = models.BigIntegerField(default=0)
    released = models.BooleanField()
    # What this split now adds to the seller's balance, as earned or as held.
    owed = models.BigIntegerField(default=0)
    # Whether it was earned while the seller was not paid on request.
    automatic = models.BooleanField(default=False, db_default=False)
    # Of what was taken back, the part that came out of money which is paid on request.
    borne = models.BigIntegerField(default=0, db_default=0)

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(fields=["order", "seller"], name="one_split_per_seller"),
            models.CheckConstraint(
                condition=Q(commission__range=(0, F("amount"))), name="commission_within_split"
            ),
        ]

    @property
    def net(self) -> int:
        return self.amount - self.commission


class Clawback(models.Model):
    """The part of a refund or a dispute that comes out of one split. `amount` is gross."""

    split = models.ForeignKey(Split, models.PROTECT, related_name="clawbacks")
    refund = models.ForeignKey(Refund, models.PROTECT, related_name="clawbacks", null=True)
    dispute = models.ForeignKey(Dispute, models.PROTECT, related_name="clawbacks", null=True)
    amount = models.BigIntegerField()
    commission = models.BigIntegerField()

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=Q(refund__isnull=True) ^ Q(dispute__isnull=True),
                name="clawback_has_one_cause",
            ),
            models.CheckConstraint(
                condition=Q(commission__range=(0, F("amount"))), name="commission_within_clawback"
            ),
        ]


# A row with a provider's id is evidence, and evidence is booked even when it overdraws.
_WITHIN_BALANCE = """
    IF TG_OP = 'UPDATE' AND OLD.reserved = NEW.reserved
        AND OLD.seller_id IS NOT DISTINCT FROM NEW.seller_id THEN
        RETURN NULL;
    END IF;
    IF TG_OP = 'UPDATE' AND OLD.reserved THEN
        UPDATE payments_balance SET paid_out = paid_out - OLD.amount
        WHERE seller_id = OLD.seller_id AND currency = OLD.currency;
    END IF;
    IF NEW.reserved AND NEW.seller_id IS NOT NULL THEN
        INSERT INTO payments_balance AS balance (seller_id, currency, paid_out)
        VALUES (NEW.seller_id, NEW.currency, NEW.amount)
        ON CONFLICT (seller_id, currency) DO UPDATE SET paid_out = balance.paid_out + NEW.amount
        RETURNING earned - paid_out INTO available;
        IF available < 0 AND NEW.provider_id = '' THEN
            RAISE check_violation USING MESSAGE = 'payouts_within_balance',
                CONSTRAINT = 'payouts_within_balance';
        END IF;
    END IF;
    RETURN NULL;
"""
# Whenever that trigger changes a balance, this one says why. Triggers fire in order of name, so it
# runs under the lock on the balance.
_ON_STATEMENT = """
    IF OLD.reserved = NEW.reserved AND OLD.seller_id IS NOT DISTINCT FROM NEW.seller_id THEN
        RETURN NULL;
    END IF;
    INSERT INTO payments_statementline
        (seller_id, currency, kind, cause, subject_id, reference, note, amount)
    SELECT seller_id, NEW.currency, kind, cause, NEW.id, NEW.reference, note, amount
    FROM (VALUES
        (OLD.reserved, OLD.seller_id, 'payout_returned', OLD.amount, '',
         CASE WHEN NEW.reserved THEN 'moved' ELSE NEW.failure_code END),
        (NEW.reserved, NEW.seller_id, 'payout', -NEW.amount, NEW.description,
         CASE WHEN NOT OLD.reserved THEN 'revived' ELSE NEW.origin END)
    ) change (counts, seller_id, kind, amount, note, cause)
    WHERE counts AND seller_id IS NOT NULL;
    RETURN NULL;
"""


class Payout(Transfer):
    id_prefix = "out"
    LONGEST_DESCRIPTION = 200

    seller = models.ForeignKey(
        Seller,
        models.PROTECT,
        related_name="payouts_made",
        null=True,
        db_index=False,
        verbose_name=_("seller"),
    )
    order = models.ForeignKey(
        Order, models.PROTECT, related_name="payouts", null=True, verbose_name=_("order")
    )
    run = models.ForeignKey(
        "payments.PayoutRun",
        models.PROTECT,
        related_name="payouts",
        null=True,
        db_index=False,
        verbose_name=_("payout run"),
    )
    name = models.TextField(_("name"), default="")
    description = models.TextField(_("description"), default="", db_default="")
    destination = models.JSONField(_("destination"))
    recipient = models.TextField(default="")
    fee = models.BigIntegerField(_("fee"), default=0)
    fee_currency = models.TextField(default="")

    class Meta:
        verbose_name = _("payout")
        constraints = [*transfer_constraints("payout"), unique_at_provider("one_payout_per_object")]
        indexes = [
            due_index("payouts_due"),
            models.Index(fields=["merchant", "created_at"], name="payouts_of_merchant"),
            # With the id, it alone gives a page, so PostgreSQL never prefers the next one for that.
            models.Index(fields=["seller", "created_at", "id"], name="payouts_of_seller"),
            models.Index(fields=["created_at"], name="payouts_by_time"),
            *transfer_list_indexes("payouts"),
            models.Index(
                fields=["run", "seller"], condition=Q(run__isnull=False), name="payouts_of_run"
            ),
            # These three are searched before every send.
            models.Index(fields=["seller"], condition=Q(status="pending"), name="payouts_pending"),
            models.Index(fields=["seller"], condition=~Q(doubt=""), name="payouts_in_doubt"),
            models.Index(
                fields=["seller", "surfaced_at"],
                condition=Q(surfaced_at__isnull=False),
                name="payouts_surfaced",
            ),
        ]
        triggers = [
            *transfer_triggers("provider"),
            pgtrigger.Trigger(
                name="payouts_within_balance",
                when=pgtrigger.After,
                operation=pgtrigger.Insert | pgtrigger.Update,
                declare=[("available", "bigint")],
                func=_WITHIN_BALANCE,
            ),
            pgtrigger.Trigger(
                name="written_on_statement",
                when=pgtrigger.After,
                operation=pgtrigger.Insert | pgtrigger.Update,
                func=_ON_STATEMENT,
            ),
        ]

    @property
    def follows_balance(self) -> bool:
        """Nobody named its amount, so after a restore it can be made again for another one."""
        return self.origin == self.Origin.AUTOMATIC or self.run_id is not None
