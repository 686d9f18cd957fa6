"""Following a webhook. It says where to look: only the provider's answer to us is applied."""

from collections.abc import Sequence

from django.db.models.functions import Now

from payments.models import Case, History, Payment, Payout, Refund
from payments.providers.facts import Notification, PayoutFact, RefundFact
from payments.providers.registry import get_provider
from payments.sentences import Sentence, account, quoted
from payments.services.apply import find_attempt, find_payment
from payments.services.base import clock
from payments.services.base.cases import open_case
from payments.services.base.installation import connect
from payments.services.sync import fetch
from payments.states import PaymentStatus

_SOURCE = "webhook"

_DISPUTE_ANNOUNCED = Sentence(
    "dispute.announced", "%(provider)s reports a dispute (%(event)s, %(id)s). See its dashboard."
)


def follow_notification(provider: str, notification: Notification) -> bool:
    """Fetch, and apply. False while the provider shows less than the notification announced."""
    if notification.subject == "none" or _is_of_the_other_mode(provider, notification):
        return True
    if notification.subject == "payment":
        return _follow_payment(provider, notification)
    if notification.subject == "refund":
        refunds = _look_at_refunds(provider, notification)
        return _shows(notification, refunds) or (
            notification.announced == "failed" and _failed_once(provider, refunds)
        )
    if notification.subject == "payout":
        return _shows(
            notification,
            fetch.fetch_payouts(provider, notification.marker, notification.object_id, _SOURCE),
        )
    return _follow_dispute(provider, notification)


def _is_of_the_other_mode(provider: str, notification: Notification) -> bool:
    """`connect` raises if it is our key whose mode is wrong, so that the webhook is kept."""
    differs = notification.live not in (None, get_provider(provider).live)
    return differs and notification.live != connect(provider).live


def order_id_for(provider: str, notification: Notification) -> str | None:
    """The order that a notification is about, as far as our own rows tell."""
    if notification.subject == "payout":
        from_marker = Payout.id_for(notification.marker) if notification.marker else ""
        repays = Refund.objects.filter(id=from_marker and Refund.id_for(notification.marker))
        transfer = Payout.objects.filter(id=from_marker).first() or repays.first()
        return transfer.order_id if transfer else None
    attempt = (
        find_attempt(provider, notification.marker, notification.link_id)
        if notification.subject == "payment"
        else None
    )
    found = attempt or find_payment(provider, notification.payment_id)
    return found.order_id if found else None


def _follow_payment(provider: str, notification: Notification) -> bool:
    payment = (
        fetch.fetch_named_payment(provider, notification.payment_id, _SOURCE)
        if notification.payment_id
        else None
    )
    payments = [payment] if payment else []
    closed = bool(payment and payment.status == "canceled")
    if not payment or closed:
        if attempt := find_attempt(provider, notification.marker, notification.link_id):
            link = fetch.fetch_attempt(attempt, _SOURCE, notification.link_id)
            closed = closed or bool(link and link.status == "closed")
            # Where one link can take several payments, another one is not what was announced.
            others = link.payments if link else ()
            payments += [p for p in others if notification.payment_id in ("", p.id, p.alias)]
        elif not notification.payment_id or notification.announced == "closed":
            return True
    if notification.announced == "succeeded":
        return any(payment.status == "succeeded" for payment in payments)
    if notification.announced in ("authorized", "closed"):
        return closed or bool(payments)
    return True


def _look_at_refunds(provider: str, notification: Notification) -> list[RefundFact]:
    if notification.object_id:
        fact = fetch.fetch_refund(provider, notification.object_id, _SOURCE)
        return [fact] if fact else []
    payment = fetch.paid_payment(provider, notification.payment_id, _SOURCE)
    if payment is None:
        return []
    # An earlier, equal refund can pass for this one while the list lags, so look once more later.
    paid = Payment.objects.filter(id=payment.id, status=PaymentStatus.SUCCEEDED)
    paid.update(due_at=Now() + clock.leases(2))
    return [
        fact
        for fact in fetch.fetch_refunds(payment, _SOURCE)
        if notification.amount in (0, fact.amount)
    ]


def _shows(notification: Notification, facts: Sequence[RefundFact | PayoutFact]) -> bool:
    """Whether a look-up shows what was announced, or something later."""
    statuses = {fact.status for fact in facts}
    if notification.announced == "succeeded":
        return bool(statuses - {"pending"})
    if notification.announced == "failed":
        return "failed" in statuses
    return bool(facts) or not notification.announced


def _failed_once(provider: str, facts: list[RefundFact]) -> bool:
    """A refund that failed and was then tried again no longer shows its failure."""
    ours = Refund.objects.filter(provider=provider, provider_id__in=[fact.id for fact in facts])
    return History.objects.filter(subject_id__in=ours.values("id"), what="refund.failed").exists()


def _follow_dispute(provider: str, notification: Notification) -> bool:
    name = notification.object_id
    payment = fetch.paid_payment(provider, notification.payment_id, _SOURCE)
    if payment is None:
        name = name or notification.payment_id or notification.event_id
        event = quoted(notification.event_type)
        detail = _DISPUTE_ANNOUNCED(provider=account(provider), event=event, id=name)
        open_case(Case.Kind.DISPUTE, f"{provider}:{name}", detail, order_id=None)
        return True
    return fetch.fetch_dispute(payment, name, notification.amount, _SOURCE)
