"""Whether an order's money moved, in a sentence that an operator can repeat to the customer.

It reads only our own rows. "Safe to pay again" needs proof; anything short of that is "Unknown".
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from django.utils.translation import gettext as _

from backoffice.base.display import money, provider_title
from backoffice.base.wording import name_of_code, words
from payments.models import Attempt, Dispute, Operation, Order, Payment, Refund
from payments.providers.registry import rules_of
from payments.providers.requests import CloseLink
from payments.reasons import Failure
from payments.services.actions.outlook import why_it_waits
from payments.services.apply import describe_external
from payments.services.base import clock
from payments.states import (
    PAID,
    AttemptStatus,
    DisputeStatus,
    OperationStatus,
    OrderStatus,
    PaymentStatus,
    TransferStatus,
)

# How long a look-up vouches for a link that the customer can still pay.
FRESH = timedelta(minutes=2)


@dataclass(frozen=True)
class Verdict:
    tone: str
    headline: str
    notes: list[str] = field(default_factory=list)


def verdict_on(order_id: str, *, unfinished_requests: bool, unprocessed_webhooks: bool) -> Verdict:
    evidence = _Evidence(order_id)
    order = evidence.order
    if order.status in PAID:
        return _paid(evidence)
    if order.status == OrderStatus.AUTHORIZED:
        held = _("%(amount)s is held on the customer's account until the shop captures or cancels.")
        return Verdict(
            "waiting",
            _("Authorised: do not ask the customer to pay again"),
            [held % {"amount": money(order.amount, order.currency)}, *evidence.notes()],
        )
    if evidence.owed_back:
        if order.status == OrderStatus.CANCELED:
            headline = _("Cancelled, but the customer has paid")
        else:
            headline = _("Wrong amount received: do not ask the customer to pay again")
        return Verdict("bad", headline, evidence.notes())

    doubts = list(dict.fromkeys(evidence.doubts()))
    if unfinished_requests:
        doubts.append(_("A request about this order has not finished. If it is stuck, retry it."))
    if unprocessed_webhooks:
        doubts.append(_("A provider's webhook about this order has not been processed yet."))
    if doubts:
        headline = _("Unknown: do not ask the customer to pay again")
        return Verdict("bad", headline, doubts + evidence.notes())
    return _unpaid(evidence)


class _Evidence:
    def __init__(self, order_id: str) -> None:
        # Links first and the order last. The other way round, a payment applied between two reads
        # would leave an open order with a spent link, and nothing to doubt.
        self.now = clock.now()
        self.attempts = list(Attempt.objects.filter(order_id=order_id))
        self.operations = list(Operation.objects.filter(order_id=order_id))
        self.payments = list(Payment.objects.filter(order_id=order_id).order_by("created_at"))
        self.order = order = Order.objects.get(id=order_id)
        self.refunds = list(Refund.objects.filter(payment__in=self.payments))
        self.disputes = list(Dispute.objects.filter(payment__in=self.payments))
        self.kept = next((p for p in self.payments if p.role == Payment.Role.KEPT), None)
        self.extras = [
            p for p in self.payments if p is not self.kept and p.status != PaymentStatus.CANCELED
        ]
        self.owed_back = [p for p in self.extras if self.still_with_us(p) > 0]
        checks = order.history.filter(what="staff.check", created_at__gt=self.now - FRESH)
        self.asked_at = max(checks.values_list("created_at", flat=True), default=None)

    def refunds_of(self, payment: Payment | None, status: str) -> list[Refund]:
        return [
            r for r in self.refunds if payment and r.payment_id == payment.id and r.status == status
        ]

    def still_with_us(self, payment: Payment) -> int:
        refunded = sum(r.amount for r in self.refunds_of(payment, TransferStatus.SUCCEEDED))
        lost = (d for d in self.disputes if d.status == DisputeStatus.LOST and d.reserved)
        return payment.amount - refunded - sum(d.amount for d in lost if d.payment_id == payment.id)

    def is_unknown(self, refund: Refund) -> bool:
        unknown = (o for o in self.operations if o.status == OperationStatus.UNKNOWN)
        return any(operation.refund_id == refund.id for operation in unknown)

    def waiting_for(self, refund: Refund) -> str:
        waiting = (o for o in self.operations if o.refund_id == refund.id and o.waiting_for)
        return next((operation.waiting_for for operation in waiting), "")

    def payable_links(self) -> list[Attempt]:
        return [attempt for attempt in self.attempts if self._may_take_money(attempt)]

    def _may_take_money(self, attempt: Attempt) -> bool:
        if attempt.status == AttemptStatus.SUCCEEDED or not (attempt.url or attempt.client_secret):
            return False
        closing = [o for o in self.operations if o.attempt_id == attempt.id]
        return attempt.ending != Attempt.Ending.EXPIRED and not any(
            _closed_unpaid(operation, attempt.seen_at) for operation in closing
        )

    def doubts(self) -> Iterator[str]:
        payable = self.payable_links()
        for attempt in self.attempts:
            names = {"provider": provider_title(attempt.provider)}
            left = attempt.status == AttemptStatus.CLOSED and attempt.due_at
            if attempt.status == AttemptStatus.PROCESSING or (left and attempt.processing_since):
                yield _("A payment at %(provider)s is in progress.") % names
            elif attempt.status == AttemptStatus.STARTING:
                yield _("%(provider)s has not answered our request for a payment link.") % names
            # A routine poll is no proof: the customer who is calling may have paid just after it.
            elif attempt in payable and not (
                self.asked_at and attempt.seen_at and attempt.seen_at >= self.asked_at
            ):
                yield (
                    _("The customer may have paid a %(provider)s link. Ask the provider now.")
                    % names
                )
        if self.order.cases.filter(closed_at=None).exists():
            yield _("A case about this order is open.")

    def notes(self) -> list[str]:
        return [
            *(line for payment in self.extras for line in self._describe_extra(payment)),
            *filter(None, map(self._describe_refund, self.refunds)),
            *(_describe_dispute(d) for d in self.disputes if d.status != DisputeStatus.WON),
        ]

    def _describe_extra(self, payment: Payment) -> list[str]:
        owed = self.still_with_us(payment)
        names = _names(payment) | {"owed": money(owed, payment.currency)}
        if payment.status == PaymentStatus.AUTHORIZED:
            return [_("An unwanted hold of %(amount)s at %(provider)s is being lifted.") % names]
        if owed <= 0:
            return [_("%(amount)s paid at %(provider)s has gone back to the customer.") % names]
        if owed == payment.amount:
            line = _(
                "%(amount)s paid at %(provider)s does not count for the order, and none of it has "
                "gone back to the customer."
            )
        else:
            line = _(
                "%(amount)s paid at %(provider)s does not count for the order, and %(owed)s of it "
                "has not gone back to the customer."
            )
        return [line % names, *self._next_steps(payment)]

    def _next_steps(self, payment: Payment) -> Iterator[str]:
        """Who must do what about the part that no refund or dispute is taking back."""
        rows: list[Refund | Dispute] = [*self.refunds, *self.disputes]
        own = [row for row in rows if row.payment_id == payment.id]
        left = payment.amount - sum(row.amount for row in own if row.reserved)
        if left <= 0:
            return
        if any(getattr(row, "failure_code", "") == Failure.KEPT_PAYMENT_NOT_INTACT for row in own):
            line = _(
                "Finance must work out whether the customer has already been repaid. If so, book "
                "%(left)s on that payment as repaid by other means. If not, refund it."
            )
        else:
            line = _(
                "Finance must refund %(left)s of that payment, or repay it by other means and book "
                "that. PayOnce will not do it by itself."
            )
        yield line % {"left": money(left, payment.currency)}
        if self.order.status == OrderStatus.OPEN:
            line = _("The customer can pay the order's %(amount)s only after that.")
            yield line % {"amount": money(self.order.amount, self.order.currency)}

    def _describe_refund(self, refund: Refund) -> str:
        if reason := self.waiting_for(refund):
            advice = _("Do not repay it another way.")
            return f"{words(why_it_waits(refund, reason))} {advice}"
        if refund.status == TransferStatus.SUCCEEDED:
            is_kept = self.kept and refund.payment_id == self.kept.id
            line = _("%(amount)s was refunded.") if is_kept else ""
        elif self.is_unknown(refund):
            line = _(
                "We cannot tell whether %(provider)s made a refund of %(amount)s. Do not repay it "
                "another way. If this lasts, finance must resolve its call below."
            )
        elif refund.status == TransferStatus.PENDING:
            line = _("A refund of %(amount)s is under way. Do not repay it another way.")
        elif refund.reserved:
            line = _(
                "A refund of %(amount)s failed, but %(provider)s may try it again. Do not repay it "
                "another way until finance has asked %(provider)s, and declared the failure final."
            )
        elif refund.failure_code == Failure.MERGED:
            line = ""
        else:
            line = _("A refund of %(amount)s failed: %(cause)s.")
        return line % (_names(refund) | {"cause": name_of_code("failure", refund.failure_code)})


def _closed_unpaid(operation: Operation, looked_at: datetime | None) -> bool:
    """A link can be paid just before it closes, so only a look-up made after that counts."""
    if operation.kind != CloseLink.kind or operation.status != OperationStatus.ACCEPTED:
        return False
    return looked_at is not None and looked_at >= (operation.last_sent_at or operation.created_at)


def _paid(evidence: _Evidence) -> Verdict:
    order, kept = evidence.order, evidence.kept
    notes = evidence.notes()
    if kept and kept.is_external:
        notes.insert(0, words(describe_external(kept)))
    elif kept:
        notes.insert(0, _("%(amount)s was received at %(provider)s.") % _names(kept))
    if links := evidence.payable_links():
        providers = ", ".join(sorted({provider_title(attempt.provider) for attempt in links}))
        line = _(
            "An earlier link (%(provider)s) can still take money. If the customer says that they "
            "paid twice, ask the provider now."
        )
        notes.append(line % {"provider": providers})

    pending = evidence.refunds_of(kept, TransferStatus.PENDING)
    charged_again = [p for p in evidence.extras if p.status == PaymentStatus.SUCCEEDED]
    if any(payment in evidence.owed_back for payment in charged_again):
        return Verdict("bad", _("Paid more than once: the extra is not back yet"), notes)
    if any(dispute.status != DisputeStatus.WON for dispute in evidence.disputes):
        return Verdict("bad", _("Paid, then disputed"), notes)
    if any(map(evidence.is_unknown, pending)):
        return Verdict("bad", _("Paid, with a refund of unknown outcome"), notes)
    if pending and all(map(evidence.waiting_for, pending)):
        return Verdict("waiting", _("Paid, with a refund that is not sent yet"), notes)
    if pending:
        return Verdict("waiting", _("Paid, with a refund under way"), notes)
    if order.status == OrderStatus.REFUNDED:
        return Verdict("plain", _("Paid, then refunded in full"), notes)
    if order.status == OrderStatus.PARTIALLY_REFUNDED:
        return Verdict("good", _("Paid, then refunded in part"), notes)
    if charged_again:
        return Verdict("good", _("Paid more than once: the extra went back"), notes)
    return Verdict("good", _("Paid once"), notes)


def _unpaid(evidence: _Evidence) -> Verdict:
    order, notes = evidence.order, evidence.notes()
    has_expired = order.expires_at is not None and order.expires_at <= evidence.now
    links = evidence.payable_links()
    blind = [link for link in links if not rules_of(link.provider).shows_payments_in_progress]
    if blind:
        if order.status == OrderStatus.OPEN and not has_expired:
            notes.insert(0, _("If they have not, have them start again from the shop."))
        return _not_paid_so_far(provider_title(blind[0].provider), notes)
    if links:
        notes.insert(0, _("The provider has just confirmed that its link is unpaid."))
    if order.status == OrderStatus.CANCELED:
        return Verdict(
            "plain", _("Cancelled: not paid"), [*notes, _("The shop must make a new order.")]
        )
    if has_expired:
        return Verdict(
            "plain", _("Expired: not paid"), [*notes, _("The shop must make a new order.")]
        )
    advice = _("Have the customer start again from the shop, not from an old link.")
    if order.history.filter(what="staff.create_link").exists():
        advice = _("The customer can pay with this order's payment link.")
    return Verdict("plain", _("Not paid: safe to pay again"), [*notes, advice])


def _not_paid_so_far(provider: str, notes: list[str]) -> Verdict:
    """To this provider's look-up, a customer in mid-payment is the same as an untouched link."""
    headline = _("Not paid so far: %(provider)s cannot show a payment in progress")
    advice = _(
        "%(provider)s has just shown its link as unpaid, as it would while the customer is paying. "
        "If they have approved a payment, have them wait, and ask the provider again in a few "
        "minutes."
    )
    names = {"provider": provider}
    return Verdict("waiting", headline % names, [advice % names, *notes])


def _describe_dispute(dispute: Dispute) -> str:
    if dispute.status == DisputeStatus.LOST:
        return _("%(amount)s went back to the customer through a dispute.") % _names(dispute)
    if not dispute.reserved:
        line = _(
            "The customer's bank asks about %(amount)s. Nothing is taken. Answer at %(provider)s."
        )
        return line % _names(dispute)
    return _("The customer disputes %(amount)s. Answer at %(provider)s.") % _names(dispute)


def _names(row: Payment | Refund | Dispute) -> dict[str, str]:
    return {"amount": money(row.amount, row.currency), "provider": provider_title(row.provider)}
