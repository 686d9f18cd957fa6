"""Double-entry books, which PostgreSQL itself keeps balanced and append-only.

There is no running total to update, so no row is locked by every payment.
"""

import pgtrigger
from django.db import models
from django.db.models.functions import Coalesce, Now
from django.utils.translation import gettext_lazy as _

from payments.models.base import provider_index
from payments.models.merchants import Merchant
from payments.models.orders import Order

# The condition of the index on sellers' lines. A query must repeat it to use that index.
OF_A_SELLER = models.Q(account__startswith="seller:")
# A posting's accounting date. Its index serves SQL that spells it the same way.
DATED = Coalesce("dated_at", "booked_at")
# An advisory lock: every posting shares it, and the closing of a month takes it alone.
CLOSING_LOCK = "hashtextextended('ledger', 1)"

# At a stricter level, the snapshot is older than the lock and could miss a closing.
_MONTH_IS_OPEN = f"""
    PERFORM pg_advisory_xact_lock_shared({CLOSING_LOCK});
    IF current_setting('transaction_isolation') <> 'read committed' THEN
        RAISE EXCEPTION 'Postings are written in READ COMMITTED transactions';
    END IF;
    IF least(NEW.dated_at, NEW.booked_at) < (SELECT max(ends_at) FROM payments_closedmonth) THEN
        RAISE check_violation USING MESSAGE = 'postings_in_open_months',
            CONSTRAINT = 'postings_in_open_months';
    END IF;
    RETURN NEW;
"""


def append_only() -> list[pgtrigger.Trigger]:
    return [
        pgtrigger.Protect(name="append_only", operation=pgtrigger.Update | pgtrigger.Delete),
        never_emptied(),
    ]


def never_emptied() -> pgtrigger.Trigger:
    return pgtrigger.Trigger(
        name="never_emptied",
        when=pgtrigger.Before,
        operation=pgtrigger.Truncate,
        level=pgtrigger.Statement,
        func="RAISE EXCEPTION 'This table is append-only';",
    )


def _balanced(posting_id: str) -> pgtrigger.Trigger:
    # The count refuses a posting with no lines, and a balanced pair slipped into an old one.
    return pgtrigger.Trigger(
        name="postings_balance",
        when=pgtrigger.After,
        operation=pgtrigger.Insert,
        timing=pgtrigger.Deferred,
        func=f"""
            IF (SELECT sum(amount) = 0
                    AND count(*) = (SELECT line_count FROM payments_posting WHERE id = {posting_id})
                FROM payments_line WHERE posting_id = {posting_id}) IS NOT TRUE
            THEN
                RAISE check_violation USING MESSAGE = 'postings_balance',
                    CONSTRAINT = 'postings_balance';
            END IF;
            RETURN NULL;
        """,
    )


class Posting(models.Model):
    """One fact about money, in one currency."""

    fact = models.TextField(_("fact"))
    # The id of the payment, refund, payout, dispute or adjustment.
    subject_id = models.TextField(_("subject"))
    currency = models.TextField(_("currency"))
    merchant = models.ForeignKey(
        Merchant, models.PROTECT, null=True, db_index=False, verbose_name=_("merchant")
    )
    order = models.ForeignKey(
        Order, models.PROTECT, related_name="postings", null=True, verbose_name=_("order")
    )
    provider = models.TextField(_("provider"))
    provider_reference = models.TextField(_("provider's reference"))
    provider_time = models.DateTimeField(_("provider's time"), null=True)
    booked_at = models.DateTimeField(_("booked"), db_default=Now())
    # Decides its month. Postings of version 0.1.0 have none, and go by their booking.
    dated_at = models.DateTimeField(_("accounting date"), null=True)
    line_count = models.SmallIntegerField()

    class Meta:
        verbose_name = _("posting")
        constraints = [models.UniqueConstraint(fields=["fact"], name="one_posting_per_fact")]
        indexes = [
            models.Index(fields=["booked_at", "id"], name="postings_by_time"),
            models.Index(DATED, "id", name="postings_by_date"),
            models.Index(fields=["subject_id"], name="postings_of_subject"),
            models.Index(fields=["merchant", "booked_at"], name="postings_of_merchant"),
            provider_index("postings_by_provider", "booked_at"),
        ]
        triggers = [
            *append_only(),
            _balanced("NEW.id"),
            pgtrigger.Trigger(
                name="postings_in_open_months",
                when=pgtrigger.Before,
                operation=pgtrigger.Insert,
                func=_MONTH_IS_OPEN,
            ),
        ]

    def __str__(self) -> str:
        return self.fact


class Line(models.Model):
    class Kind(models.TextChoices):
        GROSS = "gross", _("Gross")
        PROVIDER_FEE = "provider_fee", _("Provider's fee")
        COMMISSION = "commission", _("Commission")
        SELLER_SHARE = "seller_share", _("Seller's share")
        MERCHANT_SHARE = "merchant_share", _("Merchant's share")
        REFUND = "refund", _("Refund")
        SURPLUS = "surplus", _("Surplus")
        DISPUTE = "dispute", _("Dispute")
        PAYOUT = "payout", _("Payout")
        UNMATCHED = "unmatched", _("Unmatched")
        ADJUSTMENT = "adjustment", _("Adjustment")
        SETTLEMENT = "settlement", _("Settlement")
        TOP_UP = "top_up", _("Top-up")
        WITHDRAWAL = "withdrawal", _("Withdrawal")
        CONVERSION = "conversion", _("Conversion")
        WRITE_OFF = "write_off", _("Write-off")
        OPENING = "opening", _("Provider's opening balance")
        ASSIGNMENT = "assignment", _("Assignment")

    posting = models.ForeignKey(Posting, models.PROTECT, related_name="lines")
    account = models.TextField(_("account"))
    kind = models.TextField(_("kind"), choices=Kind)
    # A debit is positive, a credit negative.
    amount = models.BigIntegerField(_("amount"))

    class Meta:
        verbose_name = _("ledger line")
        constraints = [
            models.CheckConstraint(condition=~models.Q(amount=0), name="lines_move_money")
        ]
        indexes = [
            models.Index(
                fields=["account", "posting"], condition=OF_A_SELLER, name="lines_of_seller"
            ),
            models.Index(
                fields=["posting"], condition=models.Q(account="unmatched"), name="lines_unmatched"
            ),
        ]
        triggers = [*append_only(), _balanced("NEW.posting_id")]
