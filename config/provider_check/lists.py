"""Whether the provider's lists and searches show what the check has moved."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import TypeVar

from django.db.models import Q

from config.provider_check.assumptions import Assumption, Finding, false, holds, not_testable
from config.provider_check.run import Run, Waited
from payments.models import Payment, Payout, Refund
from payments.providers.documents import Unreadable
from payments.providers.facts import PaymentFact, PayoutFact, RefundFact
from payments.providers.interface import LookUpNotAllowed
from payments.services.actions.api_keys import COMMAND_LINE
from payments.services.apply import apply_fact
from payments.services.base import clock
from payments.services.sync import listed_refunds, observe
from payments.states import TransferStatus

T = TypeVar("T")

# The provider's clock is not ours.
_MARGIN = timedelta(minutes=5)


def _period(since: datetime) -> tuple[datetime, datetime]:
    return since - _MARGIN, clock.now() + _MARGIN


def check_payment_list(run: Run, payment: Payment) -> None:
    def look() -> PaymentFact | None:
        seen = observe(payment.provider, COMMAND_LINE)
        facts = seen.provider.list_payments(*_period(run.began_at), link_age=timedelta(0))
        fact = next((fact for fact in facts if fact.id == payment.provider_id), None)
        if fact and fact.fee:
            apply_fact(fact, seen)  # some fees are only listed
        return fact

    run.report.add(Assumption.PAYMENT_LIST, _shown(run.wait_for(look), "the list"))
    payment.refresh_from_db()


def check_finding(
    run: Run, transfer: Refund | Payout, by_marker: Assumption, in_list: Assumption
) -> float | None:
    """Returns how many seconds its list took to show it, or None if it never did."""
    search = run.wait_for(lambda: _is_among(transfer, searched(transfer)))
    run.report.add(by_marker, _shown(search, "the search"))
    left = max(run.wait_seconds - search.seconds, 0)
    listing = run.wait_for(lambda: _is_among(transfer, listed(run, transfer)), left)
    listing = listing._replace(seconds=search.seconds + listing.seconds)
    if transfer.status == TransferStatus.PENDING and not listing.result:
        run.report.add(in_list, not_testable("it is still pending, and may be listed once it ends"))
    else:
        run.report.add(in_list, _shown(listing, "the list"))
    return listing.seconds if listing.result else None


def check_dispute_list(run: Run) -> None:
    def look() -> str:
        count = sum(1 for _ in run.provider.list_disputes(*_period(run.began_at)))
        return f"it was read to its end, and has {count} for these minutes"

    if run.provider.rules.reports_disputes:
        waited = run.wait_for(look)
        finding = holds(waited.result) if waited.result else _shown(waited, "the list")
        run.report.add(Assumption.DISPUTE_LIST, finding)


def searched(transfer: Refund | Payout) -> list[RefundFact | PayoutFact]:
    """What PayOnce would find of it, had the reply been lost."""
    seen = observe(transfer.provider, COMMAND_LINE)
    if isinstance(transfer, Payout):
        return list(seen.provider.read_payouts(transfer.marker))
    has_marker = seen.provider.rules.partial_refunds
    facts = listed_refunds(transfer.payment, seen)
    return [fact for fact in facts if fact.marker == transfer.marker or not has_marker]


def listed(run: Run, transfer: Refund | Payout) -> list[RefundFact | PayoutFact]:
    """The rows that its request made."""
    period = _period(run.began_at)
    if isinstance(transfer, Payout):
        payouts = run.provider.list_payouts(*period)
        return [f for f in payouts if transfer.provider_id == f.id or transfer.marker == f.marker]
    # A provider that refunds only in full keeps no marker.
    whole = () if run.provider.rules.partial_refunds else _names_of(transfer.payment)
    return [
        fact
        for fact in run.provider.list_refunds(*period)
        if transfer.provider_id == fact.id
        or transfer.marker == fact.marker
        or fact.payment_id in whole
    ]


def shows_other_money(run: Run, since: datetime) -> bool:
    """Whether the lists have anything of about that time which no check moved."""
    provider, period = run.provider, _period(since)
    # What an earlier check left pending can move the balance now.
    own = Q(created_at__lt=run.began_at, status="succeeded") | Q(
        reference__startswith=run.reference
    )
    payments = Payment.objects.filter(order__merchant=run.merchant)
    lists = (
        (provider.list_payments(*period), payments),
        (provider.list_refunds(*period), Refund.objects.filter(own, merchant=run.merchant)),
        (provider.list_payouts(*period), Payout.objects.filter(own, merchant=run.merchant)),
        (provider.list_disputes(*period), payments.none()),
    )
    for facts, rows in lists:
        ours = set(rows.values_list("provider_id", flat=True))
        if any(f.id not in ours and (f.occurred_at or since) >= period[0] for f in facts):
            return True
    return False


def _names_of(payment: Payment) -> tuple[str, ...]:
    return tuple(filter(None, (payment.provider_id, payment.alias)))


def _is_among(transfer: Refund | Payout, facts: Iterable[RefundFact | PayoutFact]) -> bool:
    return any(fact.id == transfer.provider_id for fact in facts)


def _shown(waited: Waited[T], source: str) -> Finding:
    if waited.result:
        return holds(f"{source} had it after {waited.seconds:.0f} s")
    if waited.trouble is None:
        return false(f"{source} was empty, or left it out, for {waited.seconds:.0f} s")
    if isinstance(waited.trouble, Unreadable):
        return false(f"{source} is not what PayOnce expects ({waited.trouble})")
    refused = isinstance(waited.trouble, LookUpNotAllowed)
    return not_testable(f"{source} {'is refused' if refused else 'failed'} ({waited.trouble})")
