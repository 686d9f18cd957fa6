"""Webhooks as each provider would sign them."""

import hmac
import json
import time

from django.utils.datastructures import CaseInsensitiveMapping

from tests.payments.providers.scripted import WEBHOOK_SECRET, make_adapter


def signed_headers(name, body, secret=WEBHOOK_SECRET, age_seconds=0):
    def mac(message, digest="sha256"):
        return hmac.new(secret.encode(), message, digest).hexdigest()

    at = int(time.time()) - age_seconds
    headers = {
        "stripe": {"stripe-signature": f"t={at},v1={mac(b'%d.%b' % (at, body))}"},
        "paystack": {"X-Paystack-Signature": mac(body, "sha512")},
        "flutterwave": {"Verif-Hash": secret},
        "wave": {"wave-signature": f"t={at},v1={mac(b'%d%b' % (at, body))}"},
    }
    return CaseInsensitiveMapping(headers[name.partition("_")[0]])


def notification_for(name, event, adapter=None):
    body = event if isinstance(event, bytes) else json.dumps(event).encode()
    return (adapter or make_adapter(name)).read_webhook(body, signed_headers(name, body))
