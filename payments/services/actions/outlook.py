"""What will become of refunds and payouts, in sentences: what leaves, what waits and why.

It all comes from `decide`, so a new reason to wait needs only its sentence, `waiting.<reason>`.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence

from django.db.models import Q

from payments.models import Operation, Payment, Payout, Refund
from payments.reasons import Failure, WaitingFor
from payments.sentences import Said, Sentence, joined, label, money
from payments.services.apply import describe_transfer
from payments.services.base.installation import is_paused
from payments.services.dispatch import Drop, Foreseen, Send, Supposing, Wait, foresee, waiting_calls
from payments.states import TransferStatus

# Each decision takes about ten queries, and a page must open however many are waiting.
MOST_DECIDED = 500

_TOTAL = Sentence("outlook.total", "%(count)s (%(amounts)s)")
_NONE_WAITS = Sentence("outlook.none", "No refund or payout is waiting.")
_LEAVES = Sentence("outlook.leaves", "To be sent now: %(total)s.")
_WAITS = Sentence("outlook.waits", "Still waiting, because %(reason)s: %(total)s.")
_REPLACED = Sentence(
    "outlook.replaced",
    "To be replaced by what is owed, at the seller's present destination: %(total)s.",
)
_FAILS = Sentence("outlook.fails", "To fail unsent, because %(reason)s: %(total)s.")
_RESENT = Sentence(
    "outlook.resent",
    "Of unknown outcome, and sent again only where a repeat is harmless: %(total)s.",
)
_UNDECIDED = Sentence(
    "outlook.undecided", "Too many to work out here, and each decided in its turn: %(total)s."
)
_IT_WAITS = Sentence(
    "outlook.it_waits", "%(transfer)s is accepted, but is not sent yet, because %(reason)s."
)
_IT_FAILS = Sentence("outlook.it_fails", "%(transfer)s will not be sent, because %(reason)s.")
_HAPPENED = Sentence(
    "outlook.happened", "%(transfer)s did happen, and is booked. Do not send it again."
)
_IN_HAND = Sentence(
    "outlook.in_hand",
    "%(transfer)s did reach the provider, which has not finished it. "
    "It stays reserved, and is booked when it succeeds. Do not send it again.",
)
_MAY_REVIVE = Sentence(
    "outlook.may_revive",
    "%(transfer)s reached the provider, and failed: %(cause)s. The customer is still owed it, but "
    "the provider may try again. Do not repay it until finance has declared the failure final.",
)
_CUSTOMER_OWED = Sentence(
    "outlook.customer_owed",
    "%(transfer)s reached the provider, and failed: %(cause)s. The customer is still owed it. "
    "Finance must retry the refund, or repay the customer by other means and book that.",
)
_SELLER_OWED = Sentence(
    "outlook.seller_owed",
    "%(transfer)s reached the provider, and failed: %(cause)s. The seller is still owed it. "
    "Finance must retry the payout.",
)

_IN_ORDER = (_LEAVES, _REPLACED, _RESENT, _WAITS, _FAILS)


def outlook_on_resuming() -> list[Said]:
    """One line for each fate of what is waiting, once the pause has ended."""
    calls = waiting_calls(Operation.objects.all())
    groups: dict[tuple[Sentence, Said | str], list[Refund | Payout]] = defaultdict(list)
    for each in foresee(calls[:MOST_DECIDED], Supposing(resumed=True)):
        groups[_fate(each)].append(each.transfer)
    lines = [
        sentence(reason=reason, total=total_of(groups[sentence, reason]))
        for sentence, reason in sorted(groups, key=lambda fate: _IN_ORDER.index(fate[0]))
    ]
    rest = calls[MOST_DECIDED:]
    refunds = Refund.objects.filter(id__in=rest.values("refund")).only("amount", "currency")
    payouts = Payout.objects.filter(id__in=rest.values("payout")).only("amount", "currency")
    undecided: list[Refund | Payout] = [*refunds, *payouts]
    if undecided:
        lines.append(_UNDECIDED(total=total_of(undecided)))
    return lines or [_NONE_WAITS()]


def obstacle_to(transfer: Refund | Payout) -> Said | None:
    """Why a transfer that has just been accepted is not about to leave, if it is not."""
    if isinstance(transfer, Refund):
        rivals = Q(refund__payment=transfer.payment_id)
    else:
        rivals = Q(payout__seller=transfer.seller_id, payout__currency=transfer.currency)
    # Alone first: what holds it, such as a pause, may be holding thousands of its rivals too.
    for calls in (transfer.operations.all(), Operation.objects.filter(rivals)):
        decisions = {each.transfer: each.decision for each in foresee(waiting_calls(calls))}
        match decisions.get(transfer):
            case Wait(reason):
                return why_it_waits(transfer, reason)
            case Drop(code):
                cause = label("failure", code)
                return _IT_FAILS(transfer=describe_transfer(transfer), reason=cause)
    return None


def why_it_waits(transfer: Refund | Payout, reason: str) -> Said:
    paused = reason == WaitingFor.PAUSE and (isinstance(transfer, Refund) or is_paused())
    return _IT_WAITS(transfer=describe_transfer(transfer), reason=_reason(reason, paused=paused))


def what_became_of(transfer: Refund | Payout) -> Said:
    """Of one that the provider has shown."""
    if transfer.status != TransferStatus.FAILED:
        sentence = _HAPPENED if transfer.status == TransferStatus.SUCCEEDED else _IN_HAND
        return sentence(transfer=describe_transfer(transfer))
    if isinstance(transfer, Payout):
        sentence = _SELLER_OWED
    else:
        sentence = _MAY_REVIVE if transfer.may_revive else _CUSTOMER_OWED
    cause = label("failure", transfer.failure_code)
    return sentence(transfer=describe_transfer(transfer), cause=cause)


def total_of(rows: Sequence[Payment | Refund | Payout]) -> Said | str:
    """How many they are, and their sum in each currency."""
    totals: Counter[str] = Counter()
    for row in rows:
        totals[row.currency] += row.amount
    amounts = joined((money(totals[currency], currency) for currency in sorted(totals)), " + ")
    return _TOTAL(count=len(rows), amounts=amounts) if rows else "0"


def _fate(each: Foreseen) -> tuple[Sentence, Said | str]:
    if isinstance(each.decision, Wait):
        return _WAITS, _reason(each.decision.reason, paused=False)
    if each.decision == Drop(Failure.SUPERSEDED):
        return _REPLACED, ""
    if isinstance(each.decision, Drop):
        return _FAILS, label("failure", each.decision.code)
    return _LEAVES if each.decision == Send() and not each.may_have_moved else _RESENT, ""


def _reason(reason: str, *, paused: bool) -> Said:
    """The API has one word for the service's pause and a seller's. Staff must know which."""
    is_sellers = reason == WaitingFor.PAUSE and not paused
    return label("waiting", "seller_pause" if is_sellers else reason)
