"""What is left to refund of a payment, and whose share a refund comes from."""

from functools import partial

from payments.models import Order, Payment, Seller
from payments.money import apportion
from payments.sentences import Said, Sentence, joined, money
from payments.services.base.errors import Invalid, too_much
from payments.services.splits.shares import remainders
from payments.states import DisputeStatus, TransferStatus

_LEFT = Sentence(
    "refund.left",
    "%(left)s is left to refund.",
    plain="%(minor)s is left to refund; pending refunds and disputes count.",
)
_NOTHING_LEFT = Sentence("refund.nothing_left", "Nothing is left to refund.")
_DISPUTED = Sentence(
    "refund.held_by_dispute",
    "An open dispute holds %(amount)s of the %(paid)s paid. "
    "That can be refunded only if the dispute is won.",
)
_CHARGED_BACK = Sentence(
    "refund.charged_back", "A lost dispute gave the customer back %(amount)s of the %(paid)s paid."
)
_REFUNDED = Sentence(
    "refund.already_refunded", "%(amount)s of the %(paid)s paid has been refunded."
)
_UNFINISHED = Sentence(
    "refund.held_by_refunds", "Unfinished refunds hold %(amount)s of the %(paid)s paid."
)
_WHOSE_SHARE = Sentence(
    "refund.whose_share",
    "Say whose share a partial refund comes from.",
    plain="Say whose share a partial refund comes from; [] is the merchant's own.",
)
_PARTS_TOO_LARGE = Sentence(
    "refund.parts_too_large",
    "The sellers' parts add up to %(parts)s, which is more than the refund of %(amount)s.",
    plain="They add up to more than the refund's amount.",
)
_NO_SHARE = Sentence("refund.no_share", "This seller has no share of the order.")
_PAST_SHARE = Sentence(
    "refund.past_share",
    "Only %(left)s is left of the share of %(seller)s, so %(amount)s cannot come from it.",
    plain="%(minor)s is left of the share of %(id)s.",
)
_PAST_OWN_PART = Sentence(
    "refund.past_own_part",
    "What comes from no seller comes from the merchant's own part, of which %(own)s is left. "
    "To refund %(amount)s, take at least %(least)s from the sellers.",
    plain="%(minor)s is left of the merchant's own part. Name more in `splits`.",
)


def what_is_left(payment: Payment, left: int) -> Said:
    """The most that can be refunded, and where the rest of the payment is."""
    currency = payment.currency
    refunds = payment.refunds.filter(reserved=True, currency=currency)
    disputes = payment.disputes.filter(reserved=True)
    lines = [_LEFT(left=money(left, currency), minor=left) if left > 0 else _NOTHING_LEFT()]
    for sentence, rows in (
        (_DISPUTED, disputes.filter(status=DisputeStatus.OPEN)),
        (_CHARGED_BACK, disputes.filter(status=DisputeStatus.LOST)),
        (_REFUNDED, refunds.filter(status=TransferStatus.SUCCEEDED)),
        (_UNFINISHED, refunds.exclude(status=TransferStatus.SUCCEEDED)),
    ):
        if amount := sum(rows.values_list("amount", flat=True)):
            paid = money(payment.amount, currency)
            lines.append(sentence(amount=money(amount, currency), paid=paid))
    return joined(lines)


def parts_of_refund(
    payment: Payment, order: Order, amount: int, left: int, named: dict[str, int] | None
) -> dict[str, int]:
    """By seller id, whose share a refund comes from. The rest is the merchant's."""
    kept = payment.role == Payment.Role.KEPT
    remaining = {r.split.seller_id: max(r.amount, 0) for r in remainders(order)} if kept else {}
    own = max(left - sum(remaining.values()), 0)
    if named is None:
        if remaining and amount < left:
            raise Invalid("splits", _WHOSE_SHARE())
        return dict(zip(remaining, apportion(amount, [*remaining.values(), own]), strict=False))
    _check_named_parts(named, remaining, own, amount, payment.currency)
    return named


def _check_named_parts(
    named: dict[str, int], remaining: dict[str, int], own: int, amount: int, currency: str
) -> None:
    of = partial(money, currency=currency)
    if (parts := sum(named.values())) > amount:
        raise Invalid("splits", _PARTS_TOO_LARGE(parts=of(parts), amount=of(amount)))
    for index, (seller_id, part) in enumerate(named.items()):
        if seller_id not in remaining:
            raise Invalid(f"splits.{index}.seller", _NO_SHARE())
        if part > (left := remaining[seller_id]):
            name = Seller.objects.get(id=seller_id).name
            raise too_much(
                _PAST_SHARE(left=of(left), seller=name, amount=of(part), minor=left, id=seller_id)
            )
    if amount - parts > own:
        raise too_much(
            _PAST_OWN_PART(own=of(own), amount=of(amount), least=of(amount - own), minor=own)
        )
