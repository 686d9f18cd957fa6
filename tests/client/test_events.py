import base64
import json
from datetime import UTC, datetime, timedelta

import pytest
from payonce_client import InvalidEvent, OrderEvent, UnknownEvent, verify_event
from standardwebhooks import Webhook

OLD, NEW = (f"whsec_{base64.b64encode(word * 8).decode()}" for word in (b"old", b"new"))


def delivery(*secrets, type="order.paid", age=timedelta(0), **data):
    event = {"id": "evt_1", "type": type, "created_at": "2027-01-31T18:00:00Z", "data": data}
    body, at = json.dumps(event, ensure_ascii=False), datetime.now(UTC) - age
    return body.encode(), {
        "Webhook-Id": "evt_1",
        "Webhook-Timestamp": str(int(at.timestamp())),
        "Webhook-Signature": " ".join(Webhook(s).sign("evt_1", at, body) for s in secrets),
    }


@pytest.mark.parametrize(
    ("signed", "known"),
    [([OLD, NEW], OLD), ([OLD, NEW], NEW), ([NEW], [OLD, NEW]), ([NEW], f"{OLD}, {NEW}\n")],
)
def test_any_secret_of_a_rotation_serves(signed, known):
    event = verify_event(*delivery(*signed, description="Pagne tissé"), known)
    assert isinstance(event, OrderEvent)
    assert event.data.description == "Pagne tissé"
    assert event.created_at == datetime(2027, 1, 31, 18, tzinfo=UTC)


def test_what_is_forged_altered_or_stale_is_refused():
    body, headers = delivery(NEW, amount=100)
    for bad in [
        delivery(OLD),
        delivery(NEW, age=timedelta(minutes=6)),
        delivery(NEW, age=timedelta(minutes=-6)),
        (body.replace(b"100", b"900"), headers),
        (b"\xff", headers),
        (body, {}),
        (body, headers | {"Webhook-Id": "evt_2"}),
        (body, headers | {"Webhook-Timestamp": "nan"}),
        (body, headers | {"Webhook-Signature": "é"}),
    ]:
        with pytest.raises(InvalidEvent):
            verify_event(*bad, NEW)


@pytest.mark.parametrize("secrets", ["", [], "an-api-key"])
def test_a_missing_secret_is_the_receivers_own_mistake(secrets):
    with pytest.raises(ValueError, match="whsec_"):
        verify_event(*delivery(NEW), secrets)


def test_newer_and_older_services_are_understood():
    order = verify_event(*delivery(NEW, status="levitating", wings=2), NEW).data
    assert (order.status, order.raw["wings"], order.amount_disputed) == ("levitating", 2, None)
    event = verify_event(*delivery(NEW, type="order.levitated", height=3), NEW)
    assert (type(event), event.data) == (UnknownEvent, {"height": 3})
