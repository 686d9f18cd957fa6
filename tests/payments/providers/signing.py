"""Webhooks as each provider would sign them."""

import json
import time

from django.utils.datastructures import CaseInsensitiveMapping

from sandbox.providers.catalogue import fake_of
from tests.payments.providers.scripted import WEBHOOK_SECRET, make_adapter


def signed_headers(name, body, secret=WEBHOOK_SECRET, age_seconds=0):
    now = int(time.time()) - age_seconds
    return CaseInsensitiveMapping(fake_of(name).sign(body, [secret], now))


def notification_for(name, event, adapter=None):
    body = event if isinstance(event, bytes) else json.dumps(event).encode()
    return (adapter or make_adapter(name)).read_webhook(body, signed_headers(name, body))
