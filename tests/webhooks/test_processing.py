import json
from datetime import timedelta

import httpx
import pytest
from django.core.handlers.wsgi import WSGIHandler

from payments.models import History, Posting
from payments.services.base import clock
from tests.support.shop import PROVIDERS, at_once, expect, in_background
from tests.webhooks.steps import (
    pay_and_post,
    post_new_webhooks,
    post_webhook,
    process_all,
    signature,
    statuses,
)
from webhooks.inbox import processing
from webhooks.inbox.processing import MAX_STRIKES, parked_webhooks, reprocess, stuck_webhooks
from webhooks.models import InboundDelivery


class Killed(BaseException):
    pass


def kill(*arguments):
    raise Killed


def keep_trying(shop, rounds):
    for _ in range(rounds):
        process_all()
        shop.pass_time(hours=1)


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_webhook_pays_its_order_and_joins_its_timeline(shop, provider):
    order = pay_and_post(shop, provider)
    assert shop.read(order)["status"] == "open"

    process_all()

    assert shop.read(order)["status"] == "paid"
    assert set(statuses()) == {"processed"}
    assert InboundDelivery.objects.filter(order_id=order["id"]).exists()


def test_twenty_copies_at_once_and_one_under_a_new_id_pay_once(shop, serve):
    order = shop.order()
    shop.sandbox.pay(shop.link(order))
    [event] = [r["body"] for r in shop.webhooks() if r["type"] == "checkout.session.completed"]
    url = f"{serve(WSGIHandler()).url}/webhooks/stripe"

    with httpx.Client(trust_env=False, timeout=60) as http:

        def post_and_work(body=event):
            answer = http.post(url, content=body, headers=signature("stripe", body.encode()))
            process_all()
            return answer.status_code

        answers = at_once(*[post_and_work] * 20)
        postings = Posting.objects.count()
        answers.append(post_and_work(json.dumps({**json.loads(event), "id": "evt_another"})))

    assert answers == [200] * 21
    rows = InboundDelivery.objects.order_by("id").values_list("status", "copies", "tries")
    assert list(rows) == [("processed", 20, 1), ("processed", 1, 1)]
    assert Posting.objects.exclude(fact__contains="fee").count() == 1
    assert Posting.objects.count() == postings
    assert shop.events() == ["order.paid"]
    assert shop.read(order)["amount_paid"] == sum(shop.moved("charge")) == 25_000


def test_a_poison_event_is_parked_while_others_flow_and_can_be_reprocessed(shop):
    poisoned = pay_and_post(shop)
    poison = InboundDelivery.objects.get()
    InboundDelivery.objects.update(cue={"unknown": "shape"})
    healthy = pay_and_post(shop)

    process_all()
    assert shop.read(healthy)["status"] == "paid"
    keep_trying(shop, MAX_STRIKES + 3)

    parked = parked_webhooks().get()
    assert (parked, parked.tries) == (poison, MAX_STRIKES)
    assert "TypeError" in parked.last_error

    InboundDelivery.objects.filter(id=poison.id).update(cue=poison.cue)
    reprocess(parked, source="operator", reason="Mended")
    process_all()
    assert statuses() == ["processed", "processed"]
    assert shop.read(poisoned)["status"] == "paid"
    line = History.objects.get(what="staff.reprocess_webhook")
    assert (line.source, line.detail) == ("operator", "Mended")


def announce_too_early(shop):
    order = shop.order()
    url = shop.link(order, "paystack")
    [link] = shop.sandbox.links()
    event = {"event": "charge.success", "data": {"id": 1, "reference": link["marker"]}}
    expect(post_webhook("paystack", event), 200)
    return order, url


def test_a_notification_stays_due_until_the_provider_shows_it(shop):
    order, url = announce_too_early(shop)
    keep_trying(shop, 2)
    assert (statuses(), shop.read(order)["status"]) == (["due"], "open")

    shop.sandbox.pay(url)
    process_all()
    assert (statuses(), shop.read(order)["status"]) == (["processed"], "paid")


def test_what_the_provider_never_shows_is_parked_and_not_believed(shop):
    order, _ = announce_too_early(shop)
    keep_trying(shop, MAX_STRIKES)

    assert parked_webhooks().get().order_id == order["id"]
    assert shop.read(order)["status"] == "open"


def test_a_long_outage_parks_nothing(shop):
    order = pay_and_post(shop)
    shop.sandbox.fault("error", "wave", times=None)
    assert not stuck_webhooks()

    keep_trying(shop, MAX_STRIKES + 3)
    assert stuck_webhooks().get().tries == MAX_STRIKES + 3

    shop.sandbox.heal()
    process_all()
    assert (statuses(), shop.read(order)["status"]) == (["processed"], "paid")


def test_an_outage_without_end_reaches_a_person(shop):
    pay_and_post(shop)
    shop.sandbox.fault("error", "wave", times=None)
    shop.pass_time(days=3, minutes=1)
    process_all()

    assert "HTTP 5" in parked_webhooks().get().last_error


def test_a_providers_retry_after_is_respected(shop, settings):
    pay_and_post(shop)
    # An account of its own, because an adapter remembers that it was told to wait.
    wave = {**settings.PAYONCE_PROVIDERS["wave"], "webhook_secret": "throttled"}
    settings.PAYONCE_PROVIDERS = {"wave": wave}
    shop.sandbox.fault("rate_limit", "wave", seconds=600)
    before = clock.now()
    process_all()

    assert InboundDelivery.objects.get().due_at >= before + timedelta(seconds=600)


def test_a_dead_workers_claim_is_taken_over_after_the_lease(shop, monkeypatch):
    order = pay_and_post(shop)
    with monkeypatch.context() as patch, pytest.raises(Killed):  # noqa: PT012
        patch.setattr(processing, "follow_notification", kill)
        process_all()

    process_all()
    assert statuses() == ["due"]
    shop.pass_time(seconds=61)
    process_all()
    assert shop.read(order)["status"] == "paid"


def test_an_event_that_kills_every_worker_is_parked(shop, monkeypatch):
    pay_and_post(shop)
    monkeypatch.setattr(processing, "follow_notification", kill)
    for _ in range(MAX_STRIKES):
        with pytest.raises(Killed):
            process_all()
        shop.pass_time(seconds=61)
    process_all()

    assert statuses() == ["parked"]


def refund_in_the_dashboard(shop):
    [charge] = shop.sandbox.movements("paystack", "charge")
    shop.sandbox.dashboard_refund(charge["id"], 5_000)
    return next(row["body"] for row in shop.webhooks() if row["type"] == "refund.processed")


@pytest.mark.parametrize("in_mid_look_up", [False, True])
def test_the_same_bytes_for_a_second_refund_cause_a_second_look(shop, in_mid_look_up):
    order = pay_and_post(shop, "paystack")
    process_all()
    event = refund_in_the_dashboard(shop)
    post_webhook("paystack", event)
    shop.sandbox.fault("hold", "paystack", when="after", contains="/refund")

    with in_background(process_all) as worker:
        shop.sandbox.wait_held()
        if not in_mid_look_up:
            shop.sandbox.release()
            worker.result()
        refund_in_the_dashboard(shop)
        post_webhook("paystack", event)
        shop.sandbox.heal()
        worker.result()

    assert (statuses(), shop.read(order)["amount_refunded"]) == (["processed", "due"], 5_000)
    process_all()
    assert (statuses(), shop.read(order)["amount_refunded"]) == (["processed"] * 2, 10_000)


def test_a_success_after_a_failed_try_is_not_taken_for_a_duplicate(shop):
    order = shop.order()
    url = shop.link(order, "flutterwave")
    for outcome in ("declined", "paid"):
        shop.sandbox.pay(url, outcome)
        post_new_webhooks(shop)
        process_all()

    assert shop.events(order) == ["order.paid"]


def test_the_sweep_wakes_what_is_due_and_changes_no_row(shop, wakeups):
    pay_and_post(shop, "wave")
    process_all()
    pay_and_post(shop, "paystack")
    rows = list(InboundDelivery.objects.order_by("id").values())
    wakeups.clear()

    processing.sweep()

    assert wakeups == [("webhooks.process", rows[-1]["id"], "paystack")]
    assert list(InboundDelivery.objects.order_by("id").values()) == rows
