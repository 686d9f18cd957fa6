from functools import partial

import pytest
from django.db import connection
from django.db.models.functions import Now
from django.test.utils import CaptureQueriesContext
from django.utils import translation

from payments.models import Event, History
from tests.backoffice.staff import Staff, page_of
from tests.support.shop import at_once, expect
from tests.webhooks.conftest import receiver, serve  # noqa: F401
from tests.webhooks.steps import deliver_all, register, write_event
from webhooks import failures
from webhooks.models import OutboundDelivery
from webhooks.outbox import deliveries
from webhooks.outbox.posting import post

FAILING = "/admin/webhooks/outbounddelivery/?show=failing"
STALE = "so nothing was done"


@pytest.fixture
def new_server(shop, receiver):  # noqa: F811
    """Starts a shop's server that is down, and registers it."""

    def start():
        server = receiver()
        server.status, server.id = 500, register(shop, server)["id"]
        server.host = server.server.url.removeprefix("http://")
        server.resend_all = page_of("endpoint", server.id, "resend_failures")
        return server

    return start


def come_back(server):
    server.status = 204
    server.requests.clear()


def give_up(shop):
    shop.pass_time(days=3)
    deliver_all()


def test_an_endpoints_failures_are_resent_once_with_one_page_and_one_reason(
    shop, operator, new_server
):
    server, other = new_server(), new_server()
    events = [write_event(shop) for _ in range(11)]
    deliver_all()
    give_up(shop)
    events += [write_event(shop) for _ in range(10)]
    deliver_all()
    come_back(server)
    write_event(shop)
    deliver_all()
    come_back(server)
    come_back(other)

    assert f'href="{server.resend_all}"' in operator.get(FAILING).text
    assert "has not taken: 21." in operator.read(server.resend_all)
    assert "n’a pas acceptés : 21." in Staff("operator", language="fr").read(server.resend_all)
    form = operator.open(server.resend_all)
    assert "is required" in operator.submit(form, reason="")
    submit = partial(operator.submit_in_another_tab, form)
    (winner,) = [page for page in at_once(submit, submit) if STALE not in page]
    assert "will be sent again: 21." in winner
    assert server.requests == []

    while turn := deliveries.claim_next(server.id):
        deliveries.record(turn, post(turn.message))
    assert STALE in submit()
    assert (sorted(server.event_ids), deliveries.claim_next(server.id)) == (sorted(events), None)
    assert not OutboundDelivery.objects.filter(endpoint=other.id, tries=0).exists()
    line = History.objects.get(what="staff.resend_failures")
    assert (line.source, line.subject_id, line.detail) == ("awa", server.id, "The customer called")
    assert server.resend_all not in operator.get(FAILING).text


def test_a_delivery_in_flight_is_not_sent_twice_unless_its_worker_died(shop, operator, new_server):
    server = new_server()
    events = [write_event(shop) for _ in range(3)]
    deliver_all()
    come_back(server)
    shop.pass_time(seconds=11)
    abandoned, in_flight = (deliveries.claim_next(server.id) for _ in range(2))
    OutboundDelivery.objects.filter(pk=abandoned.delivery.pk).update(due_at=Now())

    assert "will be sent again: 2." in operator.act(server.resend_all)
    deliver_all()
    deliveries.record(in_flight, post(in_flight.message))
    assert sorted(server.event_ids) == sorted(events)
    assert not OutboundDelivery.objects.exclude(status="delivered").exists()


def test_thousands_are_resent_by_one_statement(shop, operator, new_server):
    server = new_server()
    events = Event.objects.bulk_create(
        Event(id=f"evt_{n}", merchant=shop.merchant, type="order.paid", data={})
        for n in range(3000)
    )
    failed = {"status": "failed", "tries": 9, "turn": 9, "last_error": "Down"}
    failed |= dict.fromkeys(["armed_at", "finished_at"], events[0].created_at)
    OutboundDelivery.objects.bulk_create(
        OutboundDelivery(event=event, endpoint_id=server.id, **failed) for event in events
    )
    form = operator.open(server.resend_all)
    with CaptureQueriesContext(connection) as queries:
        operator.client.post(form, {"reason": "The shop is back"})
    assert (len(queries) < 25, server.requests) == (True, [])
    assert OutboundDelivery.objects.filter(status="pending", due_at__lte=Now()).count() == 3000


def test_a_disabled_endpoint_is_resent_nothing(shop, operator, new_server):
    server, order = new_server(), shop.paid_order()
    deliver_all()
    form = operator.open(server.resend_all)
    expect(shop.post(f"webhook-endpoints/{server.id}/disable"), 200)
    assert STALE in operator.submit(form)
    timeline = operator.read(page_of("order", order["id"]))
    assert f"Never arrived at {server.host}, which was disabled." in timeline


@pytest.mark.parametrize("together", [False, True])
def test_a_resend_stays_on_the_list_until_it_arrives(shop, operator, new_server, together):
    server, order = new_server(), shop.paid_order(reference="CMD-1042")
    deliver_all()
    give_up(shop)
    delivery = OutboundDelivery.objects.get()
    alone = page_of("outbounddelivery", delivery.pk, "resend")

    def is_listed():
        listed = {"CMD-1042" in operator.read(page) for page in (FAILING, "/admin/")}
        assert listed == {deliveries.failing_deliveries().exists()}
        return listed.pop()

    operator.act(server.resend_all if together else alone)
    assert is_listed()
    deliver_all()
    assert is_listed()
    assert "The resend: Has not arrived" in operator.read(page_of("order", order["id"]))
    come_back(server)
    operator.act(server.resend_all if together else alone)
    deliver_all()
    assert not deliveries.failing_deliveries().exists()
    assert "CMD-1042" not in operator.read(FAILING)


def test_a_delivery_names_its_order_whose_timeline_says_what_became_of_it(shop, viewer, new_server):
    server, order = new_server(), shop.paid_order(reference="CMD-1042")
    address, french = page_of("order", order["id"]), Staff("viewer", "lecteur", "fr")
    assert "order.paid Not sent to the shop yet." in viewer.read(address)
    deliver_all()
    assert f"order.paid Has not arrived at {server.host} yet." in viewer.read(address)

    give_up(shop)
    delivery = page_of("outbounddelivery", OutboundDelivery.objects.get().pk)
    for page in (FAILING, delivery):
        assert f'<a href="{address}">CMD-1042</a>' in viewer.get(page).text
        assert "resend" not in viewer.get(page).text
    assert f'href="{delivery}"' in viewer.get(address).text
    assert f"order.paid Never arrived at {server.host}." in viewer.read(address)
    assert f"order.paid Jamais arrivé à {server.host}." in french.read(address)
    for page in (address, FAILING):
        assert "L’adresse de notification a répondu HTTP 500." in french.read(page)

    OutboundDelivery.objects.update(status="delivered", last_error="")
    assert f"order.paid Delivered to {server.host}." in viewer.read(address)


@pytest.mark.parametrize(
    ("stored", "french"),
    [
        (failures.REDIRECTED % {"status": 301}, "HTTP 301, et les redirections"),
        (failures.UNREACHABLE % {"cause": "ConnectError"}, "la connexion (ConnectError)."),
        (failures.NOT_SENT % {"cause": failures.NOT_RESOLVED}, "URL. Son nom d’hôte n’a pas pu"),
        (failures.BAD_CERTIFICATE % {"cause": "100% expired"}, "refusé\xa0: 100% expired"),
        (failures.TOO_SLOW, "n’a pas répondu à temps"),
        ("Some other text", "Some other text"),
    ],
)
def test_a_stored_error_reads_in_both_languages(stored, french):
    assert failures.translated(stored) == stored
    with translation.override("fr"):
        assert french in failures.translated(stored)
