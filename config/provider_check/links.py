"""Paying one link, and closing another."""

import time
from contextlib import suppress
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import Q

from config.provider_check.assumptions import (
    Assumption,
    Finding,
    Verdict,
    false,
    holds,
    not_testable,
)
from config.provider_check.balances import compare_balance, read_balance
from config.provider_check.lists import check_payment_list
from config.provider_check.repeats import repeat_close, repeat_start
from config.provider_check.run import Run
from config.provider_check.terminal import Stop
from payments.models import Attempt, Order, Payment, Seller
from payments.providers.interface import Unavailable
from payments.providers.requests import CloseLink
from payments.services.actions.api_keys import COMMAND_LINE
from payments.services.actions.cancellations import cancel_order
from payments.services.actions.checkout import begin_checkout
from payments.services.actions.finish_checkout import finish_checkout
from payments.services.actions.orders import Part, create_order
from payments.services.base import clock
from payments.services.base.errors import Refusal
from payments.services.base.locks import lock_order
from payments.services.sync import fetch_attempt
from payments.states import OperationStatus, PaymentStatus
from webhooks.models import InboundDelivery


def check_payment(run: Run, seller: Seller | None) -> Payment:
    """The payment whose share the seller is paid."""
    splits = [Part(seller=seller.id, amount=run.plan.payout)] if seller else []
    attempt = _make_link(run, "payment", run.plan.payment, splits)
    run.report.add(Assumption.REPEAT_LINK, repeat_start(run, attempt))
    before = read_balance(run)
    payment = _have_paid(run, attempt)
    run.report.add(Assumption.WEBHOOK, _webhook(run, attempt.order))
    check_payment_list(run, payment)
    fee = payment.fee if payment.fee_currency == payment.currency else 0
    balance = compare_balance(run, before, [payment.amount - fee, payment.amount])
    seen_on_page = Assumption.PAYMENT_UNIT in run.report.those(Verdict.HOLDS)
    if balance.verdict == Verdict.HOLDS and not seen_on_page:
        balance = not_testable(f"{balance.evidence}, but the payment's own unit is not confirmed")
    run.require(Assumption.BALANCE_UNIT, balance)
    return payment


def take_payment_to_refund(run: Run) -> Payment:
    payment = _have_paid(run, _make_link(run, "to-refund", run.plan.refund, []))
    if Assumption.PAYMENT_LIST in run.report.those(Verdict.HOLDS):
        check_payment_list(run, payment)  # for its fee, which a refund may bring back
    return payment


def check_closing(run: Run) -> None:
    if not run.provider.rules.closes_links:
        cause = f"{run.provider.rules.title} cannot close links, and PayOnce does not count on it"
        run.report.add(Assumption.CLOSE, not_testable(cause))
        return
    attempt = _make_link(run, "to-close", run.plan.payment, [])
    with suppress(Refusal):  # the operation tells how it went
        cancel_order(attempt.order_id, COMMAND_LINE, insist=True)
    closings = attempt.operations.filter(kind=CloseLink.kind)
    closing = run.wait_for(closings.filter(due_at=None).first).result
    if closing is None or closing.status != OperationStatus.ACCEPTED:
        refused = closing and closing.status == OperationStatus.REFUSED
        cause = f"it was not closed ({closing.last_error if closing else 'no answer'})"
        run.report.add(Assumption.CLOSE, false(cause) if refused else not_testable(cause))
        run.report.add(Assumption.REPEAT_CLOSE, not_testable("the link was not closed"))
        return
    # Before the page is looked at, so that one look answers for both.
    repeat = repeat_close(run, closing)
    closed = run.witness.sees_closed(attempt.url)
    if closed.verdict == Verdict.NOT_TESTABLE:
        with suppress(Unavailable):
            if (link := fetch_attempt(attempt, COMMAND_LINE)) and link.status == "closed":
                closed = holds("the provider reads it as closed")
    run.report.add(Assumption.CLOSE, closed)
    if repeat.verdict == Verdict.HOLDS and closed.verdict != Verdict.HOLDS:
        repeat = not_testable("the link was not seen closed")
    run.report.add(Assumption.REPEAT_CLOSE, repeat)


def _make_link(run: Run, name: str, amount: int, splits: list[Part]) -> Attempt:
    run.terminal.stop_if_interrupted()
    # The service closes the link by itself if the check is killed.
    life = timedelta(seconds=2 * run.pay_wait_seconds + run.wait_seconds) + clock.leases(1)
    order, _ = create_order(
        run.merchant,
        reference=f"{run.reference}-{name}",
        amount=amount,
        currency=run.plan.currency,
        customer={"email": run.email},
        providers=[run.provider.name],
        description="PayOnce check",
        expires_at=clock.now() + life,
        splits=splits,
    )
    with transaction.atomic():
        checkout = begin_checkout(lock_order(order.id), run.provider.name)
    began = time.monotonic()

    def finish() -> Attempt:
        try:
            return finish_checkout(checkout, time.monotonic() - began)
        except Refusal as refusal:
            last = order.operations.order_by("created_at").last()
            cause = (last and last.last_error) or refusal.code
            if refusal.code == "provider_refused":
                advice = "If that is too little for this account, raise --amount"
                evidence = f"{run.plan.in_words(amount)} was refused ({cause}). {advice}"
                run.require(Assumption.LINK, false(evidence))
            raise Unavailable(cause) from None

    attempt, _, trouble = run.wait_for(finish)
    if attempt is None:
        raise Stop(f"{run.provider.rules.title} gave no link: {trouble}")
    run.report.add(Assumption.LINK, holds(f"one was made for {run.plan.in_words(amount)}"))
    return attempt


def _have_paid(run: Run, attempt: Attempt) -> Payment:
    order = attempt.order
    run.require(Assumption.PAYMENT_UNIT, run.witness.sees_price(attempt.url, order.amount))
    run.terminal.stop_if_interrupted()
    run.witness.pay(attempt.url)

    def look() -> Payment | None:
        fetch_attempt(attempt, COMMAND_LINE)
        return order.payments.filter(status=PaymentStatus.SUCCEEDED).order_by("created_at").first()

    payment, seconds, trouble = run.wait_for(look, run.pay_wait_seconds)
    if payment is None:
        cause = f"the link could not be read ({trouble})" if trouble else "it shows no payment"
        raise Stop(f"After {seconds:.0f} s, {cause}. --pay-wait gives more time.")
    if (payment.amount, payment.currency) != (order.amount, order.currency):
        reads = f"it reads {payment.amount} minor units of {payment.currency}"
        run.require(Assumption.PAYMENT, false(f"{reads}, not {order.amount} of {order.currency}"))
    run.report.add(Assumption.PAYMENT, holds(f"it reads {run.plan.in_words(payment.amount)}"))
    return payment


def _webhook(run: Run, order: Order) -> Finding:
    about_it = InboundDelivery.objects.filter(order=order, cue__subject="payment")
    # An adapter need not say what an event announces.
    deliveries = about_it.filter(Q(cue__announced="succeeded") | Q(cue__announced=""))
    done, seconds, _ = run.wait_for(
        deliveries.filter(status=InboundDelivery.Status.PROCESSED).first
    )
    if done:
        return holds(f"{done.event_type} was authentic, and a worker processed it")
    if stuck := deliveries.first():
        return false(f"{stuck.event_type} arrived, and is not processed ({stuck.last_error})")
    return false(
        f"none was accepted and processed within {seconds:.0f} s. The provider must send it to "
        f"{settings.PAYONCE_PUBLIC_URL}/webhooks/{run.provider.name}, and `payonce doctor` "
        "shows whether its secret was refused"
    )
