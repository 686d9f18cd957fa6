"""The amounts that a check moves, and the most that they can come to."""

from collections.abc import Mapping
from dataclasses import dataclass

from payments.money import format_amount
from payments.providers.interface import Rules

# Major units taken for minor ones, or the reverse.
WRONG_UNIT = 100
# Less would vanish in a unit that is too small, and look like a fee in one that is too large.
LEAST_AMOUNT = WRONG_UNIT


@dataclass(frozen=True, kw_only=True)
class Plan:
    """Each amount is sent once, and once more where the rules allow a resend."""

    rules: Rules
    currency: str
    destination: Mapping[str, str]  # empty for no payout
    payment: int
    payout: int
    refund: int
    # Where a refund is whole, the payment that a payout came from cannot be refunded too.
    needs_second_payment: bool

    @property
    def paid_in(self) -> int:
        return self.payment + self.refund * self.needs_second_payment

    @property
    def most(self) -> int:
        """In and out together, if each repeat moves money again and each unit is wrong."""
        refunds = self.refund * _sends(self.rules.resend_refund)
        payouts = self.payout * _sends(self.rules.resend_payout)
        return (self.paid_in + refunds + payouts) * WRONG_UNIT

    def in_words(self, amount: int) -> str:
        return format_amount(amount, self.currency, "en")

    def describe(self) -> str:
        where = " ".join(self.destination.values())
        payout = f"pays out {self.in_words(self.payout)} to {where}, " if self.payout else ""
        payments = "two payments" if self.needs_second_payment else "one payment"
        return (
            f"It takes {self.in_words(self.paid_in)} in {payments}, {payout}"
            f"and refunds {self.in_words(self.refund)}."
        )


def make_plan(rules: Rules, currency: str, destination: Mapping[str, str], least: int) -> Plan:
    least_payment = rules.payments[currency].minimum
    payout = max(least, rules.payouts[currency].minimum) if destination else 0
    refund = max(least, rules.minimum_refunds.get(currency, 0))
    if rules.partial_refunds:
        # With no room for a second refund, the payment's size would stop a repeat, not its key.
        payment = max(least_payment, payout + refund * _sends(rules.resend_refund))
    else:
        refund = max(refund, least_payment)
        # Twice the payout, so that an empty account can bear the fees.
        payment = max(least_payment, 2 * payout) if payout else refund
    return Plan(
        rules=rules,
        currency=currency,
        destination=destination,
        payment=payment,
        payout=payout,
        refund=refund,
        needs_second_payment=bool(payout) and not rules.partial_refunds,
    )


def _sends(resend: object) -> int:
    return 2 if resend else 1
