import re

import pytest
from django.contrib.auth.models import User
from django.db import connection
from django.test.utils import CaptureQueriesContext

from backoffice.base import records
from backoffice.base.timeline import LINES
from backoffice.base.wording import name_of_code
from config.monitoring import figures, heartbeats, totals
from config.monitoring.figures import observe_request
from payments import counters
from payments.models import Attempt, History, Order
from tests.backoffice import situations
from tests.backoffice.staff import text_of


def crawl(staff):
    """Every page that links lead to."""
    waiting, seen = ["/admin/"], {}
    while waiting:
        address = waiting.pop()
        response = staff.get(address)
        assert response.status_code == 200, address
        seen[address] = response.text
        links = set(re.findall(r'href="(/admin/[^"?]*)"', response.text))
        waiting += sorted(links - {*seen, *waiting})
    return seen


def test_every_page_opens_without_a_secret_or_a_provider_call(shop, administrator):
    order = situations.busy_day(shop)
    Order.objects.filter(id=order["id"]).update(metadata={"share": f"Pay: {order['pay_url']}"})
    secrets = {
        *(token for o in Order.objects.all() for token in (o.page_token, o.client_token[-32:])),
        *(a.client_secret.partition("_secret_")[2] or a.url for a in Attempt.objects.all()),
        *(str(shop.merchant.namespace), shop.merchant.namespace.hex, shop.token, shop.key.digest),
        *(situations.ENDPOINT_SECRET, User.objects.get().password, "AUTH_", "flw-t1nf"),
    } - {""}
    calls = len(shop.sandbox.calls())

    visited = crawl(administrator)
    assert len(visited) > 100
    for address, page in visited.items():
        assert [secret for secret in secrets if secret in page] == [], address
    assert len(shop.sandbox.calls()) == calls
    assert (
        order["client_token"]
        not in administrator.get("/admin/payments/case/", q=order["client_token"]).text
    )

    lines = set(History.objects.exclude(what__startswith="call.").values_list("what", flat=True))
    assert [what for what in lines - set(LINES) if "“" in name_of_code("line", what)] == []


def test_a_longer_list_makes_no_more_queries_and_its_pages_miss_nothing(shop, viewer, monkeypatch):
    monkeypatch.setattr(records, "PAGE_SIZE", 4)
    references = {shop.order()["reference"] for _ in range(9)}
    Order.objects.update(created_at=Order.objects.first().created_at)
    query, listed, costs = "", [], set()
    while query is not None:
        with CaptureQueriesContext(connection) as queries:
            response = viewer.get(f"/admin/payments/order/{query}")
        listed += re.findall(r"order-\d+", text_of(response))
        costs |= {len(queries)} if query else set()
        following = re.search(r'rel="next" href="(.*?)"', response.text)
        query = following and following[1]
    assert (sorted(listed), len(costs)) == (sorted(references), 1)


def test_the_home_page_lists_what_needs_a_person_oldest_first(shop, viewer):
    situations.busy_day(shop)
    situations.stuck_key(shop, key="later-key")
    page = viewer.read("/admin/")
    for queue in ("Stuck keys 2", "Open cases 3", "Parked webhooks 1", "Failing deliveries 1"):
        assert queue in page
    assert "Send a refund 25 000 F CFA Paystack" in page
    assert page.index("checkout-7f3a") < page.index("later-key")


def test_the_home_page_says_what_has_stopped(viewer):
    assert "The workers and beat have stopped" in viewer.read("/admin/")
    heartbeats.record_heartbeat("worker")
    assert "Beat has stopped" in viewer.read("/admin/")
    heartbeats.record_heartbeat("beat")
    assert "stopped" not in viewer.read("/admin/")


def test_the_home_page_charts_the_health_figures(viewer):
    for outcome in ["first"] * 7 + ["replayed"] * 2 + ["reused"]:
        figures.observe_request(outcome, 0.002)
    totals.save_counts()
    hour = [hour for hour in figures.key_figures() if hour.requests][-1]
    page = viewer.get("/admin/").text
    for figure in (f"{hour.replay_rate:.2%}", f"{hour.reuse_rate:.2%}", f"{hour.p95_ms:.1f} ms"):
        assert f"{hour.hour:%H:%M}\xa0UTC: {figure}" in page


@pytest.mark.parametrize(("requests", "is_red"), [(5, False), (100, True)])
def test_a_health_figure_is_red_only_on_enough_requests(viewer, requests, is_red):
    counters.take_unsaved()
    for _ in range(requests):
        observe_request("first", 0.04)
    totals.save_counts()
    assert ('class="po-high"' in viewer.get("/admin/").text) == is_red
