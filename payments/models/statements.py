"""Every change to a seller's balance, written in the transaction that makes it.

The ledger cannot serve: it books what has moved, and a balance also counts what is reserved.
"""

import pgtrigger
from django.db import models
from django.db.models.functions import Now

from payments.models.ledger import append_only
from payments.models.orders import Order
from payments.models.sellers import Seller

# Writers hold the seller's lock. Two that did not would take one number, and the second would fail.
# The time never goes back, even if the clock does, so a period is always an unbroken run of lines.
_FOLLOWS_THE_LAST = """
    SELECT * INTO previous FROM payments_statementline
    WHERE seller_id = NEW.seller_id AND currency = NEW.currency ORDER BY number DESC LIMIT 1;
    NEW.number := coalesce(previous.number, 0) + 1;
    NEW.balance := coalesce(previous.balance, 0) + NEW.amount;
    NEW.held_balance := coalesce(previous.held_balance, 0) + NEW.held;
    NEW.totals := coalesce(previous.totals, '{}') || jsonb_build_object(
        NEW.kind, coalesce((previous.totals ->> NEW.kind)::bigint, 0) + NEW.amount + NEW.held);
    NEW.sales_commission := coalesce(previous.sales_commission, 0)
        + CASE NEW.kind WHEN 'sale' THEN coalesce(NEW.commission, 0) ELSE 0 END;
    NEW.booked_at := greatest(previous.booked_at, NEW.booked_at);
    RETURN NEW;
"""


class StatementLine(models.Model):
    class Kind(models.TextChoices):
        SALE = "sale"
        RELEASE = "release"
        REFUND = "refund"
        REFUND_RETURNED = "refund_returned"
        DISPUTE = "dispute"
        DISPUTE_RETURNED = "dispute_returned"
        CASH_COLLECTED = "cash_collected"
        CASH_REPAID = "cash_repaid"
        ADJUSTMENT = "adjustment"
        FOUND_PAYMENT = "found_payment"
        PAYOUT = "payout"
        PAYOUT_RETURNED = "payout_returned"

    seller = models.ForeignKey(Seller, models.PROTECT, related_name="lines", db_index=False)
    currency = models.TextField()
    booked_at = models.DateTimeField(db_default=Now())
    kind = models.TextField(choices=Kind)
    # A code that says more than the kind does: a payout's origin, or why money came back.
    cause = models.TextField(db_default="", default="")
    # The order, refund, dispute, payout or adjustment, with its reference and its words back then.
    subject_id = models.TextField()
    reference = models.TextField(db_default="", default="")
    note = models.TextField(db_default="", default="")
    order = models.ForeignKey(Order, models.PROTECT, related_name="+", null=True)
    # What it adds to the available balance, and to what is held.
    amount = models.BigIntegerField()
    held = models.BigIntegerField(db_default=0, default=0)
    # Of a share, or of a part of one that is taken back. Both are signed as the amount is.
    gross = models.BigIntegerField(null=True)
    commission = models.BigIntegerField(null=True)
    # PostgreSQL sets the rest. The totals include this line.
    number = models.BigIntegerField(db_default=0)
    balance = models.BigIntegerField(db_default=0)
    held_balance = models.BigIntegerField(db_default=0)
    # By kind of line, the sum of `amount` and `held`.
    totals = models.JSONField(db_default={})
    sales_commission = models.BigIntegerField(db_default=0)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["seller", "currency", "number"], name="one_statement_line_per_number"
            ),
            models.CheckConstraint(
                condition=models.Q(gross=None, commission=None)
                | models.Q(gross=models.F("amount") + models.F("held") + models.F("commission")),
                name="share_is_gross_less_commission",
            ),
        ]
        indexes = [
            models.Index(
                fields=["seller", "currency", "booked_at", "number"], name="statement_lines_by_time"
            )
        ]
        triggers = [
            *append_only(),
            pgtrigger.Trigger(
                name="follows_the_last",
                when=pgtrigger.Before,
                operation=pgtrigger.Insert,
                declare=[("previous", "record")],
                func=_FOLLOWS_THE_LAST,
            ),
        ]
