"""Paying out and refunding, by the use-cases that a shop's request would run."""

import re
from collections.abc import Callable
from typing import NamedTuple

from django.db import transaction

from config.provider_check.assumptions import (
    Assumption,
    Finding,
    Verdict,
    false,
    holds,
    not_testable,
)
from config.provider_check.balances import Balance, compare_balance, costs_of, read_balance
from config.provider_check.leftovers import withdraw_transfers
from config.provider_check.lists import check_finding
from config.provider_check.repeats import repeat_recipient, repeat_transfer
from config.provider_check.run import Run
from payments.models import Case, Payment, Payout, Refund, Seller
from payments.providers.adapter import Adapter
from payments.services.actions.api_keys import COMMAND_LINE
from payments.services.actions.payouts import pay_seller
from payments.services.actions.refunds import refund_order
from payments.services.base.errors import Refusal
from payments.services.base.queue import waking_no_worker
from payments.services.dispatch import send_operation
from payments.services.intents import operations
from payments.services.sync import fetch_payment, fetch_transfer
from payments.states import TransferStatus


class Lines(NamedTuple):
    accepted: Assumption
    by_marker: Assumption
    in_list: Assumption
    unit: Assumption
    repeat: Assumption


_PAYOUT = Lines(
    Assumption.PAYOUT,
    Assumption.PAYOUT_MARKER,
    Assumption.PAYOUT_LIST,
    Assumption.PAYOUT_UNIT,
    Assumption.REPEAT_PAYOUT,
)
_REFUND = Lines(
    Assumption.REFUND,
    Assumption.REFUND_MARKER,
    Assumption.REFUND_LIST,
    Assumption.REFUND_UNIT,
    Assumption.REPEAT_REFUND,
)


def check_payout(run: Run, seller: Seller | None) -> None:
    plan, before = run.plan, read_balance(run)

    def ask() -> Payout:
        assert seller is not None
        return pay_seller(
            seller,
            reference=f"{run.reference}-payout",
            amount=plan.payout,
            currency=plan.currency,
            source=COMMAND_LINE,
        )[0]

    if seller is None:
        run.report.skip(_PAYOUT, f"the check has no destination to pay {plan.currency} to")
    elif before and before.available < plan.payout:
        # Asking anyway would have staff told to top the account up.
        available = plan.in_words(before.available)
        run.report.skip(_PAYOUT, f"the account lacks the funds, with {available} available")
    elif (payout := _check(run, _PAYOUT, before, ask)) and plan.rules.needs_recipient:
        run.report.add(Assumption.REPEAT_RECIPIENT, repeat_recipient(run, payout))
    run.report.skip((Assumption.REPEAT_RECIPIENT,), "no payout was made")


def check_refund(run: Run, payment: Payment) -> None:
    def ask() -> Refund:
        assert payment.order is not None
        return refund_order(
            payment.order,
            reference=f"{run.reference}-refund",
            amount=run.plan.refund,
            splits=[],  # none of it is the seller's
            source=COMMAND_LINE,
        )[0]

    def is_marked() -> bool:
        fact = fetch_payment(payment, COMMAND_LINE)
        return bool(fact and fact.touched)

    if _check(run, _REFUND, read_balance(run), ask) and run.provider.rules.marks_refunds:
        marked, _, trouble = run.wait_for(is_marked)
        finding = holds("it reads as refunded") if marked else false("it reads as untouched")
        run.report.add(Assumption.REFUND_MARK, not_testable(str(trouble)) if trouble else finding)
    run.report.skip((Assumption.REFUND_MARK,), "no refund was made")


def _check(
    run: Run, lines: Lines, before: Balance | None, ask: Callable[[], Refund | Payout]
) -> Refund | Payout | None:
    """The transfer, if the provider took it."""
    run.terminal.stop_if_interrupted()
    try:
        transfer = _send(run, ask)
    except Refusal as refusal:
        run.report.skip(lines, f"PayOnce did not send it ({refusal.detail})")
        withdraw_transfers(run)
        return None
    if case := Case.objects.filter(subject_id=transfer.id, kind=Case.Kind.WRONG_AMOUNT).first():
        run.require(lines.unit, false(case.detail))
    accepted = _acceptance(run, transfer)
    run.report.add(lines.accepted, accepted)
    if accepted.verdict != Verdict.HOLDS:
        cause = "it failed" if accepted.verdict == Verdict.FALSE else accepted.evidence
        run.report.skip(lines, cause)
        withdraw_transfers(run)
        return None
    lag_seconds = check_finding(run, transfer, lines.by_marker, lines.in_list)
    balance = compare_balance(run, before, costs_of(transfer))
    run.require(lines.unit, _unit(run, transfer, balance))
    balance_follows = balance.verdict == Verdict.HOLDS
    run.report.add(lines.repeat, repeat_transfer(run, transfer, lag_seconds, balance_follows))
    return transfer


def _send(run: Run, ask: Callable[[], Refund | Payout]) -> Refund | Payout:
    """From this process, so that its exchanges can be saved. Raises a `Refusal` if it must wait."""

    def send() -> bool:
        # A payout's own call is written only once its recipient is registered.
        for _ in range(2):
            for operation in operations.unresolved(transfer.operations.all()):
                send_operation(operation.id)
        _refuse_if_held(transfer)
        return not operations.unresolved(transfer.operations.filter(key_spent=False)).exists()

    def has_ended() -> bool:
        transfer.refresh_from_db()
        if transfer.status == TransferStatus.PENDING and transfer.provider_id:
            fetch_transfer(transfer, COMMAND_LINE)
            transfer.refresh_from_db()
        _refuse_if_held(transfer)  # a provider can take it, and then find that it lacks the funds
        return transfer.status != TransferStatus.PENDING or not transfer.provider_id

    with waking_no_worker():
        # One that is held at once is rolled back, so that not even a kill leaves it to go later.
        with transaction.atomic():
            transfer = ask()
            _refuse_if_held(transfer)
        run.wait_for(send)
    run.wait_for(has_ended)
    return transfer


def _refuse_if_held(transfer: Refund | Payout) -> None:
    held = operations.unresolved(transfer.operations.exclude(waiting_for="")).first()
    if held and operations.is_unsent(held):
        raise Refusal("held", f"it would wait for: {held.waiting_for}")


def _acceptance(run: Run, transfer: Refund | Payout) -> Finding:
    amount = run.plan.in_words(transfer.amount)
    last = transfer.operations.order_by("created_at").last()
    words = last.last_error if last else ""
    if transfer.status == TransferStatus.FAILED:
        cause = f"{transfer.failure_code}. {words}"
        no_funds = run.provider.no_funds_words if isinstance(run.provider, Adapter) else ""
        if no_funds and re.search(no_funds, cause, re.IGNORECASE):
            return not_testable(f"the account lacks the funds ({transfer.failure_code})")
        return false(f"{amount} failed with {cause}")
    if not transfer.provider_id:
        return not_testable(f"the provider has not answered for it ({words})")
    is_pending = transfer.status == TransferStatus.PENDING
    return holds(f"{amount} {'is accepted, and still pending' if is_pending else 'succeeded'}")


def _unit(run: Run, transfer: Refund | Payout, balance: Finding) -> Finding:
    if balance.verdict == Verdict.FALSE:
        return false(f"{balance.evidence}. The ledger has the amount that the provider reports")
    name = f"the {transfer._meta.model_name} {transfer.provider_id}"
    seen = run.witness.sees_transfer(name, transfer.amount)
    if seen.verdict != Verdict.NOT_TESTABLE:
        return seen
    # The balance is a yardstick only if it followed a payment whose price somebody saw.
    is_yardstick = Assumption.BALANCE_UNIT in run.report.those(Verdict.HOLDS)
    if balance.verdict == Verdict.HOLDS and not is_yardstick:
        return not_testable(f"{balance.evidence}, but its own unit is not confirmed")
    return balance
