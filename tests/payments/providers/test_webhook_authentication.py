import dataclasses

import pytest
import stripe
from hypothesis import given
from hypothesis import strategies as st

from payments.providers.interface import BadWebhook
from payments.providers.registry import ADAPTERS
from payments.providers.signatures import verify_timestamped
from tests.payments.providers.scripted import WEBHOOK_SECRET, make_adapter
from tests.payments.providers.signing import notification_for

every_provider = pytest.mark.parametrize("name", ADAPTERS)
BODY = '{"ville": "Thiès"}'.encode()


def test_a_header_made_by_stripes_sdk_verifies_among_other_items():
    header = stripe.WebhookSignature.generate_signature_header(BODY.decode(), WEBHOOK_SECRET)
    headers = {"Stripe-Signature": f"v1=00,{header},v0=00"}
    assert make_adapter("stripe").read_webhook(BODY, headers).subject == "none"
    with pytest.raises(BadWebhook):
        make_adapter("stripe").read_webhook(BODY, {"Stripe-Signature": header.replace("v1", "v0")})


def test_waves_published_vector_verifies(sample):
    vector = sample("wave/official-signature-vector")
    body, header = vector["body_utf8"].encode(), vector["Wave-Signature"]
    verify_timestamped(body, header, [vector["secret"]], separator=b"", now=vector["timestamp"])
    # Today the adapter faults it only for its age, which is checked after the signature.
    adapter = make_adapter("wave", webhook_secret=vector["secret"])
    with pytest.raises(BadWebhook, match="clock"):
        adapter.read_webhook(body, {"Wave-Signature": header})


def test_waves_shared_secret_scheme_verifies():
    adapter = make_adapter("wave")
    notification = adapter.read_webhook(
        b'{"id": "EV_1"}', {"Authorization": f"Bearer {WEBHOOK_SECRET}"}
    )
    assert notification.event_id == "EV_1"
    with pytest.raises(BadWebhook):
        adapter.read_webhook(BODY, {"Authorization": "Bearer other"})


def test_a_paystack_vector_made_with_openssl_verifies(sample):
    vector = sample("paystack/homemade-signature-vector")
    adapter = make_adapter("paystack", webhook_secret=vector["secret"])
    assert adapter.read_webhook(vector["body_utf8"].encode(), vector).payment_id == "demo-0001"


KINDS = [
    *("charge.success", "charge.completed", "transfer.completed", "refund.failed"),
    *("checkout.session.completed", "payment_intent.succeeded", "charge.dispute.create"),
]
FIELDS = ["id", "status", "reference", "tx_ref", "txRef", "meta", "AmountRefunded", "transaction"]
odd_values = st.sampled_from([None, 1.5, True, [], {}, "a\x00b", "\ud800", "x" * 999, "ok", 7])
odd_objects = st.dictionaries(st.sampled_from(FIELDS), odd_values)


@every_provider
@given(kind=st.sampled_from(KINDS) | odd_values, top=odd_objects, data=odd_objects)
def test_any_authentic_event_gives_a_notification_that_can_be_stored(name, kind, top, data):
    notification = notification_for(
        name, {**top, "event": kind, "type": kind, "data": {**data, "object": data}}
    )
    *texts, amount, _live = dataclasses.astuple(notification)
    assert isinstance(amount, int)
    for text in texts:
        assert len(text) <= 200
        assert text.isprintable()
