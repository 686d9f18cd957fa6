import hmac
import json
import threading

import pytest
import stripe

from .harness import ENV, eventually


def delivered(box, provider):
    row = eventually(lambda: box.deliveries(provider, state="delivered"))[0]
    return row["body"], row["headers"]


@pytest.mark.parametrize("secret", ["whsec_new", "whsec_old"])
def test_stripes_sdk_verifies_an_event_with_either_secret(fakes, box, secret):
    box.advance(3600)
    fakes.payout("stripe", "key")
    body, headers = delivered(box, "stripe")
    event = stripe.Webhook.construct_event(body, headers["Stripe-Signature"], secret)
    assert (event.type, event.data.object.amount) == ("transfer.created", 22500)
    assert body in fakes.receiver.got


def test_paystack_signs_with_its_api_key(fakes, box):
    fakes.paid("paystack")
    body, headers = delivered(box, "paystack")
    expected = hmac.new(ENV["PAYSTACK_SECRET_KEY"].encode(), body.encode(), "sha512")
    assert headers["x-paystack-signature"] == expected.hexdigest()


def test_wave_signs_without_a_separator_or_sends_its_secret(fakes, box):
    fakes.paid("wave")
    body, headers = delivered(box, "wave")
    moment, signature = (part.split("=")[1] for part in headers["Wave-Signature"].split(","))
    secret = ENV["WAVE_WEBHOOK_SECRET"]
    assert signature == hmac.new(secret.encode(), (moment + body).encode(), "sha256").hexdigest()
    box.configure(bearer_webhooks=True)
    assert box.resend(box.deliveries()[0]["id"])["headers"]["Authorization"] == f"Bearer {secret}"


def test_flutterwave_has_a_legacy_format(fakes, box):
    box.configure(legacy_webhooks=True)
    charge = fakes.paid("flutterwave")
    body, headers = delivered(box, "flutterwave")
    assert (json.loads(body)["txRef"], headers["verif-hash"]) == (charge["marker"], "hash")


def test_a_failed_delivery_is_tried_again(fakes, box):
    answers = [200, 503]
    fakes.receiver.answers["/webhooks/wave"] = answers.pop
    fakes.paid("wave")
    delivered(box, "wave")
    assert [row["attempts"] for row in box.deliveries()] == [2]


def test_copies_are_identical_and_zero_loses_them(fakes, box):
    box.webhooks(copies=0)
    fakes.paid("wave")
    box.webhooks(copies=3)
    fakes.paid("wave")
    eventually(lambda: len(box.deliveries(state="delivered")) == 3)
    lost, copy, *_ = box.deliveries()
    assert [fakes.receiver.got.count(row["body"]) for row in (lost, copy)] == [0, 3]
    assert box.fired() == {"webhook_lost": 1, "webhook_duplicated": 2}


def test_held_webhooks_go_out_in_the_order_asked(fakes, box):
    box.webhooks(hold=True)
    for _ in range(3):
        fakes.paid("wave")
    first, second, third = box.deliveries(state="held")
    box.release_webhooks([second["id"]])
    box.release_webhooks("reversed")
    bodies = [second["body"], third["body"], first["body"]]
    assert [body for body in fakes.receiver.got if body in bodies] == bodies


def test_a_resend_can_carry_the_same_fact_under_a_new_id(fakes, box):
    fakes.payout("stripe", "key")
    (row,) = box.deliveries()
    old, new = (json.loads(sent["body"]) for sent in (row, box.resend(row["id"], True)))
    assert old.pop("id") != new.pop("id")
    assert old == new


def test_a_stuck_delivery_blocks_no_other(fakes, box):
    unstuck = threading.Event()
    fakes.receiver.answers["/webhooks/flutterwave"] = lambda: unstuck.wait(120) and 200
    try:
        box.webhooks(copies=30)
        fakes.paid("flutterwave")
        box.webhooks(copies=1)
        fakes.paid("paystack")
        delivered(box, "paystack")
        assert box.deliveries("flutterwave", state="delivered") == []
    finally:
        unstuck.set()
    eventually(lambda: len(box.deliveries("flutterwave", state="delivered")) == 30)
