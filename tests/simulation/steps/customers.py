"""What customers do with the links that they are given."""

from functools import partial

from django.db import transaction

from payments.models import Order
from payments.services.actions.checkout import begin_checkout
from payments.services.actions.finish_checkout import finish_checkout
from payments.services.base.locks import lock_order
from payments.services.sync import fetch_latest_attempts
from tests.simulation.audit.evidence import LEASE
from tests.simulation.stage import Stage

_OUTCOMES = {"paid": "pays", "declined": "is declined for", "processing": "begins to pay"}


def check_out(stage: Stage, order: str, provider: str, flow: str = "hosted") -> bool:
    if not (order_id := stage.shop.order_id(order)):
        return False

    def request():
        # A restore may come between a request that got no answer and its repeat.
        if not stage.shop.order_id(order):
            return None
        stage.evidence.orders[order_id].last_checkout_at = stage.clock.now()
        with transaction.atomic():
            checkout = begin_checkout(lock_order(order_id), provider, flow)
        # A switch is as old as a retried request, so that a dead provider does not hold it up.
        return finish_checkout(checkout, age_seconds=0 if checkout.starts else 2 * LEASE)

    sentence = f"The customer checks {order} out at {provider}"
    attempt = stage.ask(sentence, request, calls_out=True).value
    if attempt:
        token = (attempt.url or attempt.client_secret).rpartition("/")[2].partition("_secret_")[0]
        stage.shop.links.setdefault(order, []).append(token)
    return bool(attempt)


def pay(
    stage: Stage,
    order: str,
    link: int = -1,
    outcome: str = "paid",
    amount: int | None = None,
    unannounced: bool = False,
) -> bool:
    if not (tokens := stage.shop.links.get(order)):
        return False
    record = stage.providers.store.latest(kind="link", token=tokens[link])
    fake = stage.providers[record.provider]
    if not fake.is_payable(record):
        return False
    stage.providers.order_of_link[record.id] = stage.shop.orders[order]
    what = f"{amount} for {order}" if amount else order
    sentence = f"The customer {_OUTCOMES[outcome]} {what} at {fake.name}"
    return bool(stage.at_provider(sentence, lambda: fake.pay(record, outcome, amount), unannounced))


def come_back(stage: Stage, order: str) -> bool:
    if row := Order.objects.filter(reference=order).first():
        request = partial(fetch_latest_attempts, row, "return")
        stage.ask(f"The customer comes back from paying {order}", request, calls_out=True)
    return bool(row)


STEPS = (check_out, pay, come_back)
