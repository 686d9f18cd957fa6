"""Which accounts each kind of money touches."""

from collections.abc import Iterable, Iterator
from datetime import datetime

from payments.models import (
    Adjustment,
    Clawback,
    Dispute,
    Line,
    Payment,
    Payout,
    Posting,
    Refund,
    Split,
    Transfer,
)
from payments.models.ledger import DATED
from payments.providers.facts import Fee
from payments.services.ledger import posting
from payments.services.ledger.posting import Entry, provider_account, seller_account

Kind = Line.Kind


def fact_of(row: Payment | Refund | Payout | Dispute) -> str:
    """The unique name of the posting that says that this money moved."""
    if isinstance(row, Payment):
        return f"{row.id}:{row.role}"
    return f"{row.id}:{row.reversals}"


def unmatched_since(row: Payment | Refund | Payout | Dispute) -> datetime | None:
    """Its accounting date, if it is booked as unmatched.

    Finding its owner moves no money, so it is reversed and booked anew as of that date. Otherwise
    its month would end with it still in `unmatched`.
    """
    booked = Posting.objects.filter(fact=fact_of(row), lines__account=posting.UNMATCHED)
    since: datetime | None = booked.values_list(DATED, flat=True).first()
    return since


def book_payment(payment: Payment, as_of: datetime | None = None) -> None:
    splits = payment.order.splits.all() if payment.order and payment.order.may_have_splits else ()
    shares = ((split.seller_id, split) for split in splits)
    entries = [
        Entry(_holder(payment), Kind.GROSS, payment.amount),
        *(
            entry._replace(amount=-entry.amount)
            for entry in _owners(payment, payment.amount, shares)
        ),
    ]
    posting.post(fact_of(payment), payment, entries, provider_time=payment.occurred_at, as_of=as_of)


def reverse_payment(payment: Payment, as_of: datetime | None) -> None:
    posting.reverse(fact_of(payment), payment, as_of=as_of)


def book_repayment(
    row: Refund | Dispute, provider_time: datetime | None, as_of: datetime | None = None
) -> None:
    """Money that went back to the customer comes from those who had a share of it."""
    kind = Kind.REFUND if isinstance(row, Refund) else Kind.DISPUTE
    shares = ((part.split.seller_id, part) for part in row.clawbacks.select_related("split"))
    owners: Iterable[Entry] = _owners(row.payment, row.amount, shares)
    if row.currency != row.payment.currency:
        owners = [Entry(posting.UNMATCHED, Kind.UNMATCHED, row.amount)]
    entries = [Entry(_holder(row), kind, -row.amount), *owners]
    posting.post(fact_of(row), row, entries, provider_time=provider_time, as_of=as_of)


def rebook_repayment(row: Refund | Dispute) -> None:
    """Book it anew, now that others bear it."""
    fee = Fee(row.fee, row.fee_currency) if isinstance(row, Refund) else None
    as_of = unmatched_since(row)
    reverse_outflow(row, as_of=as_of)
    row.save(update_fields=["reversals"])
    book_repayment(row, None, as_of)
    if isinstance(row, Refund):
        book_fee(row, fee, None, as_of)


def book_adjustment(adjustment: Adjustment) -> None:
    entries = [
        Entry(posting.ADJUSTMENTS, Kind.ADJUSTMENT, adjustment.amount),
        Entry(seller_account(adjustment.seller_id), Kind.ADJUSTMENT, -adjustment.amount),
    ]
    posting.post(adjustment.id, adjustment, entries, provider_time=None)


def book_payout(
    payout: Payout, provider_time: datetime | None, as_of: datetime | None = None
) -> None:
    account = seller_account(payout.seller_id) if payout.seller_id else posting.UNMATCHED
    entries = [
        Entry(_holder(payout), Kind.PAYOUT, -payout.amount),
        Entry(account, Kind.PAYOUT, payout.amount),
    ]
    posting.post(fact_of(payout), payout, entries, provider_time=provider_time, as_of=as_of)


def book_fee(
    row: Payment | Refund | Payout,
    fee: Fee | None,
    provider_time: datetime | None,
    as_of: datetime | None = None,
) -> None:
    """A fee is a fact of its own: it can come later than its payment, and in another currency."""
    if fee is None or not fee.amount or row.fee:
        return
    row.fee, row.fee_currency = fee.amount, fee.currency
    row.save(update_fields=["fee", "fee_currency"])
    entries = [
        Entry(posting.FEES, Kind.PROVIDER_FEE, fee.amount),
        Entry(provider_account(row.provider), Kind.PROVIDER_FEE, -fee.amount),
    ]
    posting.post(
        _fee_fact(row),
        row,
        entries,
        provider_time=provider_time,
        currency=fee.currency,
        as_of=as_of,
    )


def reverse_outflow(
    row: Refund | Payout | Dispute,
    provider_time: datetime | None = None,
    as_of: datetime | None = None,
) -> None:
    """Reverse what was booked when this money moved. A payout's fee comes back with it."""
    posting.reverse(fact_of(row), row, provider_time=provider_time, as_of=as_of)
    if not isinstance(row, Dispute) and row.fee:
        posting.reverse(_fee_fact(row), row, provider_time=provider_time, as_of=as_of)
        row.fee, row.fee_currency = 0, ""
    row.reversals += 1


def _fee_fact(row: Payment | Refund | Payout) -> str:
    return f"{row.id if isinstance(row, Payment) else fact_of(row)}:fee"


def _holder(row: Payment | Refund | Payout | Dispute) -> str:
    """The account that the money itself came into, or left."""
    match row:
        case Payment(collected_by_id=str(seller_id)) | Refund(repaid_by_id=str(seller_id)):
            return seller_account(seller_id)
        case Payment(is_external=True) | Transfer(origin=Transfer.Origin.EXTERNAL):
            return posting.EXTERNAL
    return provider_account(row.provider)


def _owners(
    payment: Payment, amount: int, shares: Iterable[tuple[str, Split | Clawback]]
) -> Iterator[Entry]:
    """Whose money `amount` of this payment is, as positive entries."""
    if payment.role == Payment.Role.SURPLUS:
        yield Entry(posting.SURPLUS, Kind.SURPLUS, amount)
    elif payment.role != Payment.Role.KEPT:
        yield Entry(posting.UNMATCHED, Kind.UNMATCHED, amount)
    else:
        for seller_id, share in shares:
            yield Entry(
                seller_account(seller_id), Kind.SELLER_SHARE, share.amount - share.commission
            )
            yield Entry(posting.COMMISSION, Kind.COMMISSION, share.commission)
            amount -= share.amount
        yield Entry(posting.SALES, Kind.MERCHANT_SHARE, amount)
