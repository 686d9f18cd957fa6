"""Celery's entrances. Task names are stored in messages, so they stay the same across releases."""

from celery import shared_task, signals

from payments.services.base.queue import running_here
from webhooks import purging
from webhooks.inbox import processing
from webhooks.outbox import deliveries
from webhooks.outbox.couriers import Couriers

couriers = Couriers()


@shared_task(name="webhooks.sweep")
def sweep() -> None:
    processing.sweep()
    deliveries.sweep()


@shared_task(name="webhooks.process")
def process(delivery_id: int) -> None:
    with running_here("webhooks.announce", _announce):
        processing.process(delivery_id)


@shared_task(name="webhooks.announce")
def announce() -> None:
    _announce()


def _announce() -> None:
    for endpoint_id in deliveries.announce():
        couriers.dispatch(endpoint_id)


@shared_task(name="webhooks.deliver")
def deliver(endpoint_id: str) -> None:
    couriers.dispatch(endpoint_id)


@shared_task(name="webhooks.purge")
def purge() -> None:
    purging.purge_deliveries()


@signals.worker_shutdown.connect
def finish_deliveries(**_: object) -> None:
    couriers.stop()
