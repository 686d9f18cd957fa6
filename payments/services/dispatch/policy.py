"""The one decision: whether an operation may be sent now.

`decide` is pure. It gives the only permission to send, and every rule on outgoing money is one
function in `RULES`. The first rule that objects has the last word.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from payments.reasons import Failure, WaitingFor
from payments.services.dispatch.position import PaymentPosition, Position, SellerPosition

# A process that froze after its look-ups must make them again.
_LOOK_LASTS_LEASES = 10


@dataclass(frozen=True)
class Send:
    pass


@dataclass(frozen=True)
class Wait:
    reason: WaitingFor
    until: datetime | None = field(default=None, compare=False)  # if time alone ends it


@dataclass(frozen=True)
class LookUp:
    """Nothing forbids it, but we have not looked, or not lately enough."""


@dataclass(frozen=True)
class Drop:
    code: Failure


@dataclass(frozen=True)
class Escalate:
    """It may have been carried out, and must not be sent again. A look-up or a person ends it."""


Decision = Send | Wait | LookUp | Drop | Escalate


@dataclass(frozen=True, kw_only=True)
class Call:
    """An operation, as far as the decision needs it."""

    first_sent_at: datetime | None = None  # set once a send may have been carried out
    sends: int = 0  # on record; one that a restore puts in doubt may have none
    key_spent: bool = False  # the provider holds something else under its key
    looked_at: datetime | None = None  # when we began the look-ups that a send needs

    @property
    def may_have_moved(self) -> bool:
        return self.first_sent_at is not None


@dataclass(frozen=True, kw_only=True)
class SendRules:
    """The installation's switches, and the provider's terms for this kind of operation."""

    lease: timedelta
    is_paused: bool = False
    is_recovering: bool = False
    can_resend: bool = True
    resend_window: timedelta | None = None  # from the first send; None is for ever


@dataclass(frozen=True)
class Question:
    call: Call
    position: Position | None  # None for a call that sends no money
    rules: SendRules
    now: datetime

    @property
    def refund(self) -> PaymentPosition | None:
        return self.position if isinstance(self.position, PaymentPosition) else None

    @property
    def payout(self) -> SellerPosition | None:
        return self.position if isinstance(self.position, SellerPosition) else None


def decide(call: Call, position: Position | None, rules: SendRules, now: datetime) -> Decision:
    question = Question(call, position, rules, now)
    for rule in RULES:
        if decision := rule(question):
            # What may have moved cannot be failed: its money must stay reserved.
            return Escalate() if call.may_have_moved and isinstance(decision, Drop) else decision
    return Send()


def a_resend_is_harmless(q: Question) -> Decision | None:
    first, window = q.call.first_sent_at, q.rules.resend_window
    if first and (not q.rules.can_resend or (window is not None and q.now - first > window)):
        return Escalate()
    return None


def its_key_is_unspent(q: Question) -> Decision | None:
    return Drop(Failure.KEY_SPENT) if q.call.key_spent else None


def no_other_try_moves(q: Question) -> Decision | None:
    tries = [other for other in q.position.others if other.is_same_debt] if q.position else []
    if any(not other.may_revive for other in tries):
        return Drop(Failure.PAID_MEANWHILE)
    return Wait(WaitingFor.BALANCE) if tries else None


def the_payment_covers_the_refund(q: Question) -> Decision | None:
    return Drop(Failure.EXCEEDS_REFUNDABLE) if q.refund and not q.refund.is_covered else None


# The rules below come after a recovery, which gives the providers' lists time to show that this
# very transfer went out before a restore.
def our_records_are_whole(q: Question) -> Decision | None:
    return Wait(WaitingFor.RECOVERY) if q.position and q.rules.is_recovering else None


def outgoing_money_is_not_paused(q: Question) -> Decision | None:
    return Wait(WaitingFor.PAUSE) if q.position and q.rules.is_paused else None


def the_seller_is_not_paused(q: Question) -> Decision | None:
    return Wait(WaitingFor.PAUSE) if q.payout and q.payout.is_paused else None


def no_equal_transfer_came_to_light(q: Question) -> Decision | None:
    """A replacement under a new reference has only its amount to link it to the original."""
    # Shares of different orders are often equal, and none replaces another.
    if q.position is None or (q.payout and q.payout.is_automatic):
        return None
    duplicate = any(map(q.position.came_to_light, q.position.equals))
    return Drop(Failure.POSSIBLE_DUPLICATE) if duplicate else None


def no_later_refund_was_forgotten(q: Question) -> Decision | None:
    """It was waiting in the backup, and another went out: it was probably refused, and replaced."""
    if q.refund is None:
        return None
    sent = (other.forgotten_since for other in q.refund.others if other.forgotten_since)
    overtaken = not q.call.may_have_moved and any(at > q.refund.asked_at for at in sent)
    return Drop(Failure.LOST_IN_RESTORE) if overtaken else None


def no_equal_transfer_was_repeated(q: Question) -> Decision | None:
    """It was waiting in the backup, and the shop may be repeating the one that replaced it."""
    if q.position is None or q.position.is_automatic or q.call.may_have_moved:
        return None
    replaced = any(other.may_be_a_repeat for other in q.position.equals)
    return Drop(Failure.LOST_IN_RESTORE) if replaced else None


def the_failure_was_not_replaced(q: Question) -> Decision | None:
    """The shop may have answered a failure with a new refund before someone pressed retry."""
    if q.refund is None or (failed_at := q.refund.retries_failure_at) is None:
        return None
    replaced = any(failed_at <= other.asked_at <= q.refund.asked_at for other in q.refund.equals)
    return Drop(Failure.POSSIBLE_DUPLICATE) if replaced else None


def no_equal_refund_may_revive(q: Question) -> Decision | None:
    doubtful = q.refund and any(other.may_revive for other in q.refund.equals)
    return Wait(WaitingFor.BALANCE) if doubtful else None


def the_kept_payment_is_intact(q: Question) -> Decision | None:
    """If the kept payment has made up for the surplus, the shop would be left with nothing."""
    if not (q.refund and (kept := q.refund.kept)):
        return None
    # What the shop asked us to refund before the surplus was known was not meant for it.
    since = q.refund.received_at
    suspect = any(not refund.is_ours or refund.asked_at >= since for refund in kept.refunds)
    intact = kept.is_readable and not kept.is_disputed and not suspect
    return None if intact else Drop(Failure.KEPT_PAYMENT_NOT_INTACT)


def an_automatic_payout_is_what_is_owed(q: Question) -> Decision | None:
    stale = q.payout and q.payout.is_automatic and (q.payout.taken_back or not q.payout.is_covered)
    return Drop(Failure.SUPERSEDED) if stale else None


def an_automatic_payout_follows_the_seller(q: Question) -> Decision | None:
    stale = q.payout and q.payout.is_automatic and q.payout.has_moved
    return Drop(Failure.SUPERSEDED) if stale else None


def the_destination_is_trusted(q: Question) -> Decision | None:
    """Whoever steals a key changes the number first. Staff get the time to notice."""
    if not (q.payout and (new := q.payout.new_destination)):
        return None
    if new.is_rejected:
        return Drop(Failure.DESTINATION_NOT_APPROVED)
    has_cleared = new.clears_at is not None and q.now >= new.clears_at
    return None if has_cleared else Wait(WaitingFor.NEW_DESTINATION, new.clears_at)


def the_balance_covers_the_payout(q: Question) -> Decision | None:
    if q.payout is None or q.payout.is_automatic or q.payout.is_covered:
        return None
    # Money that came to light may be this very payout. After a refund, later earnings cover it.
    if any(map(q.payout.came_to_light, q.payout.others)):
        return Drop(Failure.POSSIBLE_DUPLICATE)
    return Wait(WaitingFor.BALANCE)


def nothing_that_it_draws_on_is_in_doubt(q: Question) -> Decision | None:
    # The mark on a payment may be that of this refund's own unanswered send.
    if q.position is None or not q.position.in_doubt or (q.refund and q.call.may_have_moved):
        return None
    sure = q.position.owed - q.position.gone - q.position.in_doubt
    return Wait(WaitingFor.BALANCE) if q.position.amount > sure else None


def a_large_day_is_approved(q: Question) -> Decision | None:
    # A resend is the same money, which this rule has already let through.
    is_a_resend = q.call.may_have_moved and q.call.sends
    if not (q.position and (day := q.position.day_limit)) or is_a_resend:
        return None
    return Wait(WaitingFor.APPROVAL) if day.used + q.position.amount > day.limit else None


def the_provider_has_the_funds(q: Question) -> Decision | None:
    """What may have moved may be the very reason that the balance is low."""
    if not (q.position and (funds := q.position.funds)) or q.call.may_have_moved:
        return None
    return Wait(WaitingFor.FUNDS) if funds.cost > funds.available - funds.kept_for_others else None


def we_have_just_looked(q: Question) -> Decision | None:
    looked_at = q.call.looked_at
    fresh = looked_at and q.now - looked_at <= q.rules.lease * _LOOK_LASTS_LEASES
    return None if fresh else LookUp()


RULES: list[Callable[[Question], Decision | None]] = [
    a_resend_is_harmless,
    its_key_is_unspent,
    no_other_try_moves,
    the_payment_covers_the_refund,
    our_records_are_whole,
    outgoing_money_is_not_paused,
    the_seller_is_not_paused,
    no_equal_transfer_came_to_light,
    no_later_refund_was_forgotten,
    no_equal_transfer_was_repeated,
    the_failure_was_not_replaced,
    no_equal_refund_may_revive,
    the_kept_payment_is_intact,
    an_automatic_payout_is_what_is_owed,
    an_automatic_payout_follows_the_seller,
    the_destination_is_trusted,
    the_balance_covers_the_payout,
    nothing_that_it_draws_on_is_in_doubt,
    a_large_day_is_approved,
    the_provider_has_the_funds,
    we_have_just_looked,
]
