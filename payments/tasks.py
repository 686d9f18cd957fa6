"""Celery's entrances. Task names are stored in messages, so they stay the same across releases."""

from celery import shared_task

from payments.services import cancellations, case_emails, reconciling, sending, sweeping


@shared_task(name="payments.sweep")
def sweep() -> None:
    sweeping.sweep()


@shared_task(name="payments.send")
def send(operation_id: str) -> None:
    sending.send(operation_id)


@shared_task(name="payments.poll")
def poll(kind: str, row_id: str) -> None:
    sweeping.poll(kind, row_id)


@shared_task(name="payments.expire")
def expire(order_id: str) -> None:
    cancellations.expire_order(order_id)


@shared_task(name="payments.reconcile")
def reconcile() -> None:
    reconciling.reconcile_recent_days()


@shared_task(name="payments.email_cases")
def email_cases() -> None:
    case_emails.email_new_cases()
