"""Webhooks as the fake signs them, and others that must not pass."""

import time

import pytest
from django.utils.datastructures import CaseInsensitiveMapping

from payments.providers.interface import BadWebhook
from payonce_contracts.selection import needs

BODY = '{"ville": "Thiès"}'.encode()


def signed(counter, body, secret=None, age_seconds=0):
    secrets = [counter.adapter.account.webhook_secret if secret is None else secret]
    return CaseInsensitiveMapping(counter.fake.sign(body, secrets, int(time.time()) - age_seconds))


def test_either_secret_serves_during_a_rotation_and_no_other(counter):
    adapter = counter.connect(webhook_secret="old, new")
    for secret in ("old", "new"):
        assert adapter.read_webhook(BODY, signed(counter, BODY, secret)).subject == "none"
    for secret in ("other", "old, new", ""):
        with pytest.raises(BadWebhook):
            adapter.read_webhook(BODY, signed(counter, BODY, secret))


@pytest.mark.parametrize("setting", ["", " , "])
def test_an_empty_secret_accepts_nothing(counter, setting):
    adapter = counter.connect(webhook_secret=setting)
    for headers in ({}, signed(counter, BODY, ""), {"Authorization": "Bearer "}):
        with pytest.raises(BadWebhook):
            adapter.read_webhook(BODY, headers)


@needs(lambda provider: provider.fake.sign(b"1", ["s"], 0) != provider.fake.sign(b"2", ["s"], 0))
def test_the_signature_covers_the_exact_bytes(counter):
    with pytest.raises(BadWebhook, match="does not match"):
        counter.adapter.read_webhook(BODY + b"\n", signed(counter, BODY))


@needs(lambda provider: provider.fake.sign(b"", ["s"], 1) != provider.fake.sign(b"", ["s"], 2))
def test_an_old_or_future_signature_is_refused(counter):
    for age_seconds in (301, -3600):
        with pytest.raises(BadWebhook, match="clock"):
            counter.adapter.read_webhook(BODY, signed(counter, BODY, age_seconds=age_seconds))


def test_an_authentic_body_that_is_no_event_is_refused(counter):
    for body in (b"", b"\xff\xfe{", b"[]", b"[" * 100_000):
        with pytest.raises(BadWebhook, match="not a JSON object"):
            counter.adapter.read_webhook(body, signed(counter, body))


def test_a_malformed_header_is_only_a_bad_webhook(counter):
    for value in ("é", "t=1,v1=é\udcff", "t=,v1=", "t=" + "9" * 5000):
        headers = CaseInsensitiveMapping(dict.fromkeys(signed(counter, BODY), value))
        with pytest.raises(BadWebhook):
            counter.adapter.read_webhook(BODY, headers)


def test_every_webhook_is_authentic_and_leads_to_what_it_announces(counter, read_notifications):
    link = counter.link()
    counter.press(link, "declined")
    assert not any(notification.announced for notification in read_notifications())
    counter.press(link)
    [payment] = counter.read(link).payments
    counter.accepted(counter.refunding(payment))
    payout = counter.accepted(counter.paying_out()) if counter.rules.payouts else None
    for kind in counter.money_out:
        counter.settle(kind, "succeeded")

    successes = [told for told in read_notifications() if told.announced == "succeeded"]
    assert "payment" in {told.subject for told in successes}
    for told in successes:
        if told.subject == "payout":
            [found] = counter.adapter.read_payouts(told.marker, told.object_id)
            assert (found.id, found.status, told.marker) == (payout.id, "succeeded", payout.marker)
        else:
            assert told.payment_id in (payment.id, payment.alias)
            assert told.subject == "refund" or told.marker == link.marker
