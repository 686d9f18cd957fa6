from django.db import models
from django.db.models.functions import Now


class Funds(models.Model):
    """What we last learned of one account's balance in one currency. Its payouts all share it."""

    provider = models.TextField()
    currency = models.TextField()

    # None if the last read failed, or the key may not make one.
    available = models.BigIntegerField(null=True)
    # The database's time just before that call, and the payouts that were being sent just then.
    read_at = models.DateTimeField(null=True)
    in_flight = models.BigIntegerField(default=0)
    next_read_at = models.DateTimeField(db_default=Now())

    # The fee on a recent payout, that payout's amount, and whether fees grow in proportion.
    fee = models.BigIntegerField(default=0)
    fee_on = models.BigIntegerField(default=1)
    fee_is_a_rate = models.BooleanField(default=False)

    # The provider's latest refusal for lack of funds, until there is a sign of a top-up.
    refused_at = models.DateTimeField(null=True)
    refused_amount = models.BigIntegerField(default=0)
    refusals = models.IntegerField(default=0)

    # Since when staff have had a case about it.
    short_since = models.DateTimeField(null=True)
    # When to look for a top-up, if any payout waits for one.
    due_at = models.DateTimeField(db_default=Now())

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["provider", "currency"], name="one_funds_per_currency")
        ]

    def cost_of(self, amount: int) -> int:
        """A payout and its fee. Too high a guess would hold one that the provider would take."""
        in_proportion = amount * self.fee // self.fee_on
        return amount + (in_proportion if self.fee_is_a_rate else min(in_proportion, self.fee))
