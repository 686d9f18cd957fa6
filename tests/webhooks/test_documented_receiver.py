import re
import sqlite3
from contextlib import closing
from pathlib import Path

from payments.api.inputs import EVENT_TYPES
from tests.support.shop import at_once, expect
from tests.webhooks.steps import deliver_all, pay_and_post, process_all, statuses, write_event
from webhooks.models import OutboundDelivery
from webhooks.outbox import deliveries
from webhooks.outbox.posting import Message, post

DOCUMENT = (Path(__file__).parents[2] / "docs/events.md").read_text()


def test_the_documented_receiver_fulfils_once(shop, serve, settings, monkeypatch, tmp_path):
    settings.PAYONCE_SANDBOX = True
    module = {}
    server = serve(lambda *call: module["application"](*call))
    endpoint = expect(shop.post("webhook-endpoints", {"url": server.url}), 201)
    monkeypatch.setenv("PAYONCE_ENDPOINT_SECRET", endpoint["secret"])
    monkeypatch.setenv("SHOP_DATABASE", str(tmp_path / "shop.sqlite3"))
    [code] = re.findall(r"```python\n(.*?)```", DOCUMENT, re.DOTALL)
    exec(code, module)

    order = pay_and_post(shop)
    process_all()
    deliveries.announce()
    message = deliveries.claim_next(endpoint["id"]).message
    assert at_once(*[lambda: post(message)] * 8) == [""] * 8
    write_event(shop, "refund.succeeded")
    expect(shop.post(f"webhook-endpoints/{endpoint['id']}/rotate"), 200)
    shop.pass_time(seconds=61)
    deliver_all()
    assert statuses(OutboundDelivery) == ["delivered", "delivered"]

    body = message.body.replace(order["reference"], "unpaid")
    unsigned = Message(url=server.url, event_id="evt_0", body=body, secrets=["whsec_d3Jvbmc="])
    assert "HTTP 400" in post(unsigned)
    with closing(sqlite3.connect(tmp_path / "shop.sqlite3")) as database:
        shipments = database.execute("SELECT * FROM shipments").fetchall()
    assert shipments == [(order["reference"], message.event_id)]


def test_every_event_type_is_documented():
    assert [name for name in EVENT_TYPES if f"`{name}`" not in DOCUMENT] == []
