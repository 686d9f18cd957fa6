"""What operators and finance do in the back-office, rightly or wrongly."""

from functools import partial

from payments.models import Case, Dispute, Operation, Order, Payment, Payout, Refund, Seller
from payments.services.actions import pause as pausing
from payments.services.actions import payouts, refunds, resolutions
from payments.services.actions.cases import close_case
from payments.services.sync import fetch_order
from tests.simulation.audit.evidence import OPERATOR, SERVICE, Request
from tests.simulation.service import records
from tests.simulation.stage import Stage
from tests.simulation.steps.debts import add_try
from tests.simulation.world.shop import Debt
from webhooks.inbox.processing import reprocess
from webhooks.models import InboundDelivery

_SIGNED = {"by": OPERATOR, "reason": "Looked into."}
_ALREADY_PAID = ("paid_meanwhile", "possible_duplicate", "merged", "superseded")


def pause(stage: Stage) -> bool:
    stage.ask("Staff pause outgoing money", lambda: pausing.pause(OPERATOR))
    stage.chronicle.setting(SERVICE, "paused", True)
    return True


def resume(stage: Stage) -> bool:
    if is_paused := stage.evidence.setting(SERVICE, "paused"):
        stage.ask("Staff resume outgoing money", lambda: pausing.resume(OPERATOR))
        stage.chronicle.setting(SERVICE, "paused", False)
    return bool(is_paused)


def give_up(stage: Stage, about: str) -> bool:
    if operation := _latest_call(stage, about, "unknown"):
        sentence = f"Finance declares that {operation.subject_id} never happened"
        request = partial(resolutions.declare_never_happened, operation, **_SIGNED)
        return not stage.ask(sentence, request, calls_out=True).refusal
    return False


def identify(stage: Stage, about: str) -> bool:
    operation = _latest_call(stage, about, "unknown")
    for made in stage.evidence.made_by(operation.subject_id) if operation else ():
        sentence = f"Finance finds {operation.subject_id} in the dashboard"
        request = partial(resolutions.identify_object, operation, made.id, **_SIGNED)
        return not stage.ask(sentence, request, calls_out=True).refusal
    return False


def withdraw(stage: Stage, about: str) -> bool:
    if operation := _latest_call(stage, about, "queued"):
        sentence = f"Finance withdraws {operation.subject_id}"
        request = partial(resolutions.withdraw_unsent, operation, **_SIGNED)
        return not stage.ask(sentence, request, calls_out=True).refusal
    return False


def declare_final(stage: Stage, about: str) -> bool:
    for refund in Refund.objects.filter(order__reference=about).order_by("-created_at"):
        made = [m for m in stage.evidence.made_by(refund.id) if m.provider == "flutterwave"]
        if any(state.status == "failed" for m in made for state in m.states):
            at, sentence = stage.clock.tick(), f"Finance declares the failure of {refund.id} final"
            request = partial(resolutions.declare_failure_final, refund, **_SIGNED)
            if is_done := stage.ask(sentence, request).committed:
                stage.evidence.declared_final.setdefault(refund.id, at)
            return is_done
    return False


def record_result(stage: Stage, order: str, won: bool) -> bool:
    """For a dispute that the provider will not show us. Finance may be wrong about it."""
    dispute = Dispute.objects.filter(payment__order__reference=order).order_by("created_at").last()
    if dispute is None:
        return False
    sentence = f"Finance records the dispute of {order} as {'won' if won else 'lost'}"
    request = partial(resolutions.record_dispute_result, dispute, won=won, **_SIGNED)
    at = stage.clock.now()
    if (is_done := not stage.ask(sentence, request, calls_out=True).refusal) and won:
        stage.evidence.declared_won[dispute.payment.order_id] = at
    return is_done


def retry(stage: Stage, about: str, by: str = OPERATOR) -> bool:
    """The oldest failed one that has no retry yet."""
    if about in stage.shop.sellers:
        rows, action = Payout.objects.filter(seller__reference=about), payouts.retry_payout
    else:
        rows, action = Refund.objects.filter(order__reference=about), refunds.retry_refund
    failed = rows.filter(status="failed", retry=None).exclude(origin="found")
    for row in failed.exclude(failure_code__in=_ALREADY_PAID).order_by("created_at"):
        debt = next((d for d in stage.shop.debts if row.id in d.tries), None)
        if debt and not _may_retry(stage, debt, row.id):
            continue
        answer = stage.ask(f"Staff retry {row.id}", partial(action, row, by))
        if answer.refusal:
            return False
        if debt is None:
            debt = stage.shop.owe(about, row.amount, by_shop=False)
            debt.tries.append(row.id)
            stage.evidence.requests[row.id] = Request(row.id, row.created_at.timestamp(), debt.name)
        add_try(stage, debt, answer.value[0].id, retry_of=row.id)
        stage.chronicle.setting(answer.value[0].id, "asked_by", by)
        return True
    return False


def press_pay(stage: Stage, seller: str, by: str, amount: int | None = None) -> bool:
    """The button on the seller's page. Without an amount, it pays the whole balance."""
    row = Seller.objects.filter(reference=seller).first()
    if row is None or (amount := amount or records.balance(row.id)) <= 0:
        return False
    debt = stage.shop.owe(seller, amount, by_shop=False)

    def press() -> str:
        # Once for the page, which refuses to be sent again after its payout is made.
        terms = {"reference": payouts.staff_reference(row, amount, "XOF"), "amount": amount}
        request = partial(payouts.pay_seller, row, currency="XOF", source=by, **terms)
        answer = stage.ask(f"The {by} pays {seller} {amount}", request)
        if answer.refusal:
            return ""
        payout = answer.value[0].id
        stage.shop.forgotten.discard(payout)
        stage.chronicle.setting(payout, "asked_by", by)
        add_try(stage, debt, payout)
        return payout

    if payout := press():
        stage.remember(payout, press)
    return bool(payout)


def refund_payment(stage: Stage, order: str, external: bool = False) -> bool:
    """All that is left of the order's latest payment, which is often a surplus or a mistake."""
    payment = Payment.objects.filter(order__reference=order).order_by("created_at").last()
    if payment is None:
        return False
    debt = stage.shop.owe(order, None, by_shop=False)
    terms = {"reason": debt.name, "refunds_seen": payment.refunds.count(), "external": external}
    stage.ask(
        f"Finance refunds the latest payment of {order}{' by other means' if external else ''}",
        lambda: refunds.refund_payment(payment, by=OPERATOR, **terms),
    )
    for made in payment.refunds.filter(reason=debt.name):
        add_try(stage, debt, made.id, by_staff=True)
    return bool(debt.tries)


def close_cases(stage: Stage) -> bool:
    cases = list(Case.objects.filter(closed_at=None).order_by("id"))
    for case in cases:
        sentence = f"An operator closes the {case.kind} case"
        stage.ask(sentence, partial(close_case, case, **_SIGNED))
    return bool(cases)


def ask_provider(stage: Stage, order: str) -> bool:
    if row := Order.objects.filter(reference=order).first():
        sentence = f"An operator asks the providers about {order}"
        stage.ask(sentence, lambda: fetch_order(row, OPERATOR), calls_out=True)
    return bool(row)


def reprocess_webhook(stage: Stage) -> bool:
    if deliveries := list(InboundDelivery.objects.order_by("id")):
        request = partial(reprocess, stage.dice.choice(deliveries), source=OPERATOR)
        stage.ask("An operator reprocesses a webhook", request)
    return bool(deliveries)


def _latest_call(stage: Stage, about: str, status: str) -> Operation | None:
    field = "payout__seller" if about in stage.shop.sellers else "refund__order"
    calls = Operation.objects.filter(status=status, **{f"{field}__reference": about})
    return calls.order_by("created_at").last()


def _may_retry(stage: Stage, debt: Debt, transfer: str) -> bool:
    """Staff check that the debt is unpaid, except where the service has promised to.

    It knows of the tries that this one follows from, and of a shop's replacement of a refund.
    """
    requests, chain = stage.evidence.requests, [transfer]
    while requests[chain[-1]].retry_of:
        chain.append(requests[chain[-1]].retry_of)
    later = debt.tries[debt.tries.index(transfer) + 1 :] if transfer.startswith("ref_") else []
    guarded = chain + [name for name in later if not requests[name].retry_of]
    return all(records.transfer(n)["status"] == "failed" for n in debt.tries if n not in guarded)


STEPS = (
    *(pause, resume, give_up, identify, withdraw, declare_final, record_result, retry),
    *(press_pay, refund_payment, close_cases, ask_provider, reprocess_webhook),
)
