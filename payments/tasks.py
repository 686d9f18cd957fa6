"""Celery's entrances. Task names are stored in messages, so they stay the same across releases."""

from datetime import date

from celery import shared_task

from payments.services.actions import cancellations
from payments.services.actions.closing import checking
from payments.services.actions.runs import making, schedules, sending
from payments.services.apply import pay_due_balance
from payments.services.base import case_emails, destination_emails
from payments.services.dispatch import check_funds, send_operation
from payments.services.sync import (
    compare_balances,
    enqueue_due_work,
    poll_row,
    read_lists,
    reconcile_night,
    wake_nightly_run,
)


@shared_task(name="payments.sweep")
def sweep() -> None:
    enqueue_due_work()


@shared_task(name="payments.send")
def send(operation_id: str) -> None:
    send_operation(operation_id)


@shared_task(name="payments.poll")
def poll(kind: str, row_id: str) -> None:
    poll_row(kind, row_id)


@shared_task(name="payments.pay_balance")
def pay_balance(seller_id: str, currency: str) -> None:
    pay_due_balance(seller_id, currency)


@shared_task(name="payments.start_scheduled_run")
def start_scheduled_run(schedule_id: str) -> None:
    schedules.start_scheduled_run(int(schedule_id))


@shared_task(name="payments.advance_run")
def advance_run(run_id: str) -> None:
    making.advance_run(run_id)


@shared_task(name="payments.work_lane")
def work_lane(account: str, lane: str) -> None:
    sending.work_lane(account, int(lane))


@shared_task(name="payments.check_funds")
def watch_funds(funds_id: str) -> None:
    check_funds(int(funds_id))


@shared_task(name="payments.expire")
def expire(order_id: str) -> None:
    cancellations.expire_order(order_id)


@shared_task(name="payments.catch_up")
def catch_up(catch_up_id: str) -> None:
    read_lists(int(catch_up_id))


@shared_task(name="reconciliation.sweep")
def sweep_reconciliations() -> None:
    wake_nightly_run()
    checking.wake_due_checks()


@shared_task(name="payments.reconcile_night")
def reconcile_if_due() -> None:
    reconcile_night()


@shared_task(name="payments.reconcile")
def reconcile() -> None:
    """The beat of version 0.1.0 sends this at 02:00."""
    reconcile_night(even_if_not_due=True)


@shared_task(name="payments.check_month")
def check_month(first_day: str) -> None:
    checking.check_month(date.fromisoformat(first_day))


@shared_task(name="payments.compare_balances")
def compare(account: str) -> None:
    compare_balances([account])


@shared_task(name="payments.email_cases")
def email_cases() -> None:
    destination_emails.email_destination_changes()
    case_emails.email_new_cases()
