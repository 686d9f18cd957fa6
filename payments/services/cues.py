"""Following a webhook. It is a cue, not a fact: only the provider's answer to us is settled."""

from collections.abc import Sequence

from django.db import transaction
from django.db.models.functions import Now

from payments.models import Case, History, Payment, Payout, Refund
from payments.providers.facts import Cue, PayoutFact, RefundFact
from payments.services import checking, clock
from payments.services.accounts import connect
from payments.services.cases import open_case
from payments.services.locks import lock_payment
from payments.services.settling.disputes import report_dispute
from payments.services.settling.sighting import find_attempt, find_payment
from payments.states import PaymentStatus

_SOURCE = "webhook"


def follow_cue(provider: str, cue: Cue) -> bool:
    """Look, and settle. False while the provider shows less than the cue announced."""
    if cue.subject == "none" or cue.live not in (None, connect(provider).live):
        return True
    if cue.subject == "payment":
        return _follow_payment(provider, cue)
    if cue.subject == "refund":
        refunds = _look_at_refunds(provider, cue)
        return _shows(cue, refunds) or (
            cue.announced == "failed" and _failed_once(provider, refunds)
        )
    if cue.subject == "payout":
        return _shows(cue, checking.check_payouts(provider, cue.marker, cue.object_id, _SOURCE))
    return _follow_dispute(provider, cue)


def order_id_for(provider: str, cue: Cue) -> str | None:
    """The order that a cue is about, as far as our own rows tell."""
    if cue.subject == "payout":
        from_marker = Payout.id_for(cue.marker) if cue.marker else ""
        return Payout.objects.filter(id=from_marker).values_list("order_id", flat=True).first()
    attempt = find_attempt(provider, cue.marker, cue.link_id) if cue.subject == "payment" else None
    found = attempt or find_payment(provider, cue.payment_id)
    return found.order_id if found else None


def _follow_payment(provider: str, cue: Cue) -> bool:
    payment = checking.check_payment(provider, cue.payment_id, _SOURCE) if cue.payment_id else None
    payments = [payment] if payment else []
    closed = bool(payment and payment.status == "canceled")
    if attempt := find_attempt(provider, cue.marker, cue.link_id):
        if not payment or closed:
            link = checking.check_attempt(attempt, _SOURCE, cue.link_id)
            closed = closed or bool(link and link.status == "closed")
            # Where one link can take several payments, another one is not what was announced.
            others = link.payments if link else ()
            payments += [p for p in others if cue.payment_id in ("", p.id, p.alias)]
    elif not cue.payment_id or cue.announced == "closed":
        return True
    if cue.announced == "succeeded":
        return any(payment.status == "succeeded" for payment in payments)
    if cue.announced in ("authorized", "closed"):
        return closed or bool(payments)
    return True


def _look_at_refunds(provider: str, cue: Cue) -> list[RefundFact]:
    if cue.object_id:
        fact = checking.check_refund(provider, cue.object_id, _SOURCE)
        return [fact] if fact else []
    payment = checking.paid_payment(provider, cue.payment_id, _SOURCE)
    if payment is None:
        return []
    # An earlier, equal refund can pass for this one while the list lags, so look once more later.
    settled = Payment.objects.filter(id=payment.id, status=PaymentStatus.SUCCEEDED)
    settled.update(due_at=Now() + clock.leases(2))
    return [
        fact for fact in checking.check_refunds(payment, _SOURCE) if cue.amount in (0, fact.amount)
    ]


def _shows(cue: Cue, facts: Sequence[RefundFact | PayoutFact]) -> bool:
    """Whether a look-up shows what was announced, or something later."""
    statuses = {fact.status for fact in facts}
    if cue.announced == "succeeded":
        return bool(statuses - {"pending"})
    if cue.announced == "failed":
        return "failed" in statuses
    return bool(facts) or not cue.announced


def _failed_once(provider: str, facts: list[RefundFact]) -> bool:
    """A refund that failed and was then tried again no longer shows its failure."""
    ours = Refund.objects.filter(provider=provider, provider_id__in=[fact.id for fact in facts])
    return History.objects.filter(subject_id__in=ours.values("id"), what="refund.failed").exists()


def _follow_dispute(provider: str, cue: Cue) -> bool:
    payment = checking.paid_payment(provider, cue.payment_id, _SOURCE)
    if payment and connect(provider).rules.reports_disputes:
        facts = checking.check_disputes(payment, _SOURCE)
        return any(cue.object_id in ("", fact.id) for fact in facts)
    _report_unread_dispute(provider, cue, payment)
    return True


@transaction.atomic
def _report_unread_dispute(provider: str, cue: Cue, payment: Payment | None) -> None:
    name = cue.object_id or cue.payment_id or cue.event_id
    detail = f"{provider} reports a dispute ({cue.event_type}, {name}). See its dashboard."
    if payment:
        report_dispute(lock_payment(payment), payment.id, detail, cue.object_id)
    else:
        open_case(Case.Kind.DISPUTE, f"{provider}:{name}", detail, order_id=None)
