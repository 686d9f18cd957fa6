"""Finance says whose some unmatched money is, or takes that back. No provider is called."""

from collections.abc import Mapping, Sequence
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import F, OuterRef, QuerySet, Subquery, Sum
from django.db.models.functions import Abs, Coalesce

from idempotency.derivation import derive
from payments.models import (
    EXTERNAL,
    Assignment,
    Case,
    Dispute,
    Order,
    Payment,
    Payout,
    Refund,
    Seller,
    Transfer,
)
from payments.sentences import Said, Sentence, account, money
from payments.services import apply
from payments.services.base.cases import close_cases, open_case
from payments.services.base.errors import Invalid, Refusal
from payments.services.base.history import note
from payments.services.base.locks import (
    lock_name,
    lock_order,
    lock_payment,
    lock_payout,
    lock_seller,
)
from payments.services.ledger import Item, account_for, items_by_id, rows_of, unmatched_amount
from payments.states import OrderStatus

Owner = Assignment.Owner
PaidByHand = Payment | Refund | Payout

MOST_AT_ONCE = 200
_ASSIGNMENTS = UUID("0f6b6c1a-92d4-4f57-a3e8-7c5d1b20e946")
_OF_UNMATCHED_MONEY = (Case.Kind.UNMATCHED, Case.Kind.WRONG_AMOUNT)

_SAY_WHY = Sentence("assignment.say_why", "Say why: it is kept with the decision.")
_HOW_MANY = Sentence("assignment.how_many", "Choose from 1 to %(most)s rows.")
_CHANGED = Sentence(
    "assignment.changed",
    "Some of this money has changed or has been assigned since the page was opened, "
    "so nothing was done.",
)
_ITEM = Sentence("assignment.item", "%(amount)s at %(provider)s (%(id)s)")
_MUST_COME_IN = Sentence("assignment.must_come_in", "%(item)s is not money that came in.")
_MUST_GO_OUT = Sentence("assignment.must_go_out", "%(item)s is not money that went out.")
_CUSTOMERS = Sentence(
    "assignment.customers_money",
    "%(item)s is the money of an order's customer, so it can only be written off here. "
    "To repay it, use the order's page.",
)
_NOT_A_SELLERS = Sentence(
    "assignment.not_a_sellers", "%(item)s is a refund or a dispute, which cannot be a seller's."
)
_OTHER_AMOUNT = Sentence(
    "assignment.other_amount", "%(item)s does not pay for this order, which is of %(amount)s."
)
_WOULD_BE_SURPLUS = Sentence(
    "assignment.would_be_surplus",
    "%(item)s would be a surplus, because this order is paid or is no longer open. "
    "Tick the box if it is to go back to the customer.",
)
_DOES_NOT_FIT = Sentence(
    "assignment.does_not_fit",
    "These rows go the other way, are in another currency, or add up to more than is left of it.",
)
_ASSIGNED = Sentence("assignment.made", "Finance has said whose it is: %(reason)s")
_FINAL = Sentence(
    "assignment.final",
    "The shop has been told of this, so it cannot be undone. "
    "Refund the order, or adjust the seller's balance.",
)
_ALREADY_UNDONE = Sentence("assignment.already_undone", "This has already been undone.")
_ALREADY_PAID = Sentence(
    "assignment.seller_paid",
    "The seller has been paid this money, or it is on its way. "
    "This can be undone once their available balance covers it.",
)
_UNMATCHED_AGAIN = Sentence("assignment.undone", "%(item)s is unmatched again: %(reason)s")


@transaction.atomic
def assign(
    amounts: Mapping[str, int],
    owner: str,
    target: Order | Seller | PaidByHand | None = None,
    *,
    by: str,
    reason: str,
    return_surplus: bool = False,
) -> list[Assignment]:
    """All of these items, or none. `amounts` is, by id, what the person saw unmatched."""
    if not reason.strip():
        raise Invalid("reason", _SAY_WHY())
    if not 0 < len(amounts) <= MOST_AT_ONCE:
        raise Invalid("rows", _HOW_MANY(most=MOST_AT_ONCE))
    # Finance's choices take turns: two that lock many rows could otherwise deadlock.
    lock_name("unmatched money")
    if isinstance(target, Order):
        target = lock_order(target.id)
    items = _locked(amounts, target)
    for item in items:
        _check(item, amounts[item.id], owner)
    if owner == Owner.EXTERNAL:
        _check_fit(items, amounts, target)
    made = []
    for item in items:
        earlier = Assignment.objects.filter(subject_id=item.id).count()
        assignment = Assignment(
            id=f"asg_{derive(_ASSIGNMENTS, item.id, earlier).hex}",
            subject_id=item.id,
            provider=item.provider,
            provider_id=item.provider_id,
            amount=amounts[item.id],
            currency=item.currency,
            owner=owner,
            owner_id=target.id if target else "",
            reason=reason,
            assigned_by=by,
        )
        _close_cases(item, assignment)
        _hand_over(item, assignment, target, return_surplus=return_surplus)
        order_id = target.id if isinstance(target, Order) else None
        note("staff.assign", subject_id=assignment.id, order_id=order_id, source=by, detail=reason)
        made.append(assignment)
    if isinstance(target, Seller):
        for currency in sorted({item.currency for item in items}):
            apply.pay_automatically(lock_seller(target.id), currency, by)
    return made


@transaction.atomic
def undo_assignment(assignment: Assignment, *, by: str, reason: str) -> None:
    """Put the money back in `unmatched`, with a new case."""
    if not assignment.account:
        raise Refusal("not_reversible", _FINAL())
    if not reason.strip():
        raise Invalid("reason", _SAY_WHY())
    lock_name("unmatched money")
    item = _lock(items_by_id([assignment.subject_id])[assignment.subject_id])
    assignment = Assignment.objects.get(id=assignment.id)
    if assignment.undone_at:
        raise Refusal("stale_page", _ALREADY_UNDONE())
    if assignment.credited > 0:
        seller = lock_seller(assignment.owner_id)
        if apply.payable_by_hand(seller, item.currency) < assignment.credited:
            raise Refusal("insufficient_balance", _ALREADY_PAID())
    apply.end_assignment(assignment, item)
    note("staff.unassign", subject_id=assignment.id, order_id=None, source=by, detail=reason)
    if amount := unmatched_amount(item):
        order_id = item.order_id if isinstance(item, Payment) else None
        kind = Case.Kind.WRONG_AMOUNT if order_id else Case.Kind.UNMATCHED
        detail = _UNMATCHED_AGAIN(item=_describe(item, amount), reason=reason)
        open_case(kind, item.id, detail, order_id=order_id, occasion=assignment.id)


def paid_by_hand(total: int, currency: str) -> list[QuerySet[Any]]:
    """What was booked as paid by other means, and could be this money. Each row has `left`."""
    tables: list[QuerySet[Any]] = [
        Refund.objects.filter(origin=Transfer.Origin.EXTERNAL, repaid_by=None),
        Payout.objects.filter(provider=EXTERNAL),
    ]
    if total > 0:
        tables = [Payment.objects.filter(provider=EXTERNAL, collected_by=None)]
    # A payout that has since come back is no longer the money of anything.
    came_back = Payout.objects.filter(id=OuterRef("subject_id"), reserved=False).values("id")
    matched = apply.standing_assignments().filter(owner_id=OuterRef("id"))
    sums = matched.exclude(subject_id__in=came_back).values("owner_id").annotate(n=Sum("amount"))
    left = F("amount") - Abs(Coalesce(Subquery(sums.values("n")), 0))
    return [
        rows.annotate(left=left).filter(currency=currency, left__gte=abs(total)) for rows in tables
    ]


def _locked(amounts: Mapping[str, int], target: object) -> list[Item]:
    """In the order of locks: payments, then the seller, then payouts."""
    found = items_by_id(amounts)
    rows = [found[name] for name in amounts if name in found]
    items = [_lock(row) for row in rows if not isinstance(row, Payout)]
    if isinstance(target, Seller):
        lock_seller(target.id)
    items += [_lock(row) for row in rows if isinstance(row, Payout)]
    if {item.id: unmatched_amount(item) for item in items} != amounts or 0 in amounts.values():
        raise Refusal("stale_page", _CHANGED())
    return items


def _lock(item: Item) -> Item:
    if isinstance(item, Refund | Dispute):
        item.payment = lock_payment(item.payment)
        return item
    return lock_payment(item) if isinstance(item, Payment) else lock_payout(item)


def _check(item: Item, amount: int, owner: str) -> None:
    objection = None
    if isinstance(item, Payment) and item.order_id and owner != Owner.WRITE_OFF:
        objection = _CUSTOMERS
    elif owner in (Owner.ORDER, Owner.TOP_UP) and amount < 0:
        objection = _MUST_COME_IN
    elif owner == Owner.WITHDRAWAL and amount > 0:
        objection = _MUST_GO_OUT
    elif owner == Owner.SELLER and isinstance(item, Refund | Dispute):
        objection = _NOT_A_SELLERS
    if objection:
        raise Refusal("cannot_be_assigned", objection(item=_describe(item, amount)))


def _check_fit(items: Sequence[Item], amounts: Mapping[str, int], target: Any) -> None:
    ways = {(item.currency, amounts[item.id] > 0) for item in items}
    tables = paid_by_hand(sum(amounts.values()), items[0].currency)
    if len(ways) > 1 or not any(rows.filter(id=target.id).exists() for rows in tables):
        raise Invalid("target", _DOES_NOT_FIT())


def _hand_over(item: Item, assignment: Assignment, target: object, *, return_surplus: bool) -> None:
    if isinstance(target, Order) and isinstance(item, Payment):
        described = _describe(item, item.amount)
        if not apply.pays_for(target, item.amount, item.currency):
            price = money(target.amount, target.currency)
            raise Invalid("target", _OTHER_AMOUNT(item=described, amount=price))
        if target.status != OrderStatus.OPEN and not return_surplus:
            raise Invalid("target", _WOULD_BE_SURPLUS(item=described))
        assignment.save(force_insert=True)
        apply.claim_payment(item, target, assignment.assigned_by)
    elif isinstance(target, Seller) and isinstance(item, Payout):
        assignment.save(force_insert=True)
        seller = lock_seller(target.id)
        # Or an automatic payout that is waiting would pay the same debt again.
        if (owed := min(apply.payable_by_hand(seller, item.currency), item.amount)) > 0:
            apply.make_room(seller, item.currency, owed, assignment.assigned_by)
        apply.give_payout(item, seller)
    else:
        assignment.account = account_for(assignment.owner, assignment.owner_id)
        assignment.save(force_insert=True)
        apply.restate_assignment(assignment, item)


def _close_cases(item: Item, assignment: Assignment) -> None:
    kinds = list(_OF_UNMATCHED_MONEY)
    if assignment.owner == Owner.OTHER_SYSTEM:
        kinds += [Case.Kind.DISPUTE, Case.Kind.LATE_FAILURE, Case.Kind.ATTENTION]
    resolution = _ASSIGNED(reason=assignment.reason)
    for row_id in rows_of(item):
        close_cases(row_id, *kinds, resolution=resolution, by=assignment.assigned_by)


def _describe(item: Item, amount: int) -> Said:
    return _ITEM(
        amount=money(abs(amount), item.currency),
        provider=account(item.provider),
        id=item.provider_id,
    )
