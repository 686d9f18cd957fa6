"""One adapter facing its fake provider, with the steps that the contract's tests share."""

import dataclasses
import uuid
from datetime import UTC, datetime, timedelta

import pytest

from payments.providers import requests
from payments.providers.outcomes import Accepted
from tests.payments.providers.scripted import make_adapter, refund, send, start

PATHS = {"flutterwave": "flutterwave/v3"}
KEYS = {
    "stripe": "sk_test_contract",
    "paystack": "sk_test_contract_paystack",
    "flutterwave": "FLWSECK_TEST-contract",
    "wave": "wave_sn_test_contract",
}
ENVIRONMENT = {
    **{f"{name.upper()}_SECRET_KEY": key for name, key in KEYS.items()},
    **{f"{name.upper()}_WEBHOOK_SECRET": key for name, key in KEYS.items()},
    "WAVE_API_KEY": KEYS["wave"],
    "WAVE_SIGNING_SECRET": "wave_sn_AKS_contract",
}
DESTINATIONS = {
    "stripe": {"account": "acct_1Seller"},
    "paystack": {"type": "nuban", "bank_code": "058", "account_number": "0123456789"},
    "flutterwave": {"bank_code": "WAVE", "account_number": "+225 07 00 00 00 00"},
    "wave": {"mobile": "+221 77 000 00 00"},
}


def only(*names):
    return pytest.mark.parametrize("counter", names, indirect=True)


def new_key():
    return str(uuid.uuid4())


def around_now():
    now = datetime.now(UTC)
    return now - timedelta(hours=1), now + timedelta(hours=1)


class Counter:
    def __init__(self, name, sandbox):
        self.name = name
        self.sandbox = sandbox
        self.adapter = self.connect()
        self.rules = self.adapter.rules

    def connect(self, **account):
        secrets = {
            "secret_key": KEYS[self.name],
            "webhook_secret": KEYS[self.name],
            "signing_secret": ENVIRONMENT["WAVE_SIGNING_SECRET"],
        }
        url = f"{self.sandbox.url}/{PATHS.get(self.name, self.name)}"
        return make_adapter(self.name, url, **secrets | account)

    def send(self, request):
        return send(self.adapter, request)

    def accepted(self, request):
        outcome = self.send(request)
        assert isinstance(outcome, Accepted), outcome
        return outcome.fact

    def link(self, amount=25_000, currency="XOF", **fields):
        return self.accepted(start(amount, currency, key=new_key(), **fields))

    def read(self, link):
        return self.adapter.read_link(link.marker, link.id)

    def press(self, link, outcome="paid", **reported):
        reply = self.sandbox.pay(link.url or link.client_secret, outcome, **reported)
        return reply.status_code < 400

    def payment(self, amount=25_000, currency="XOF", **fields):
        link = self.link(amount, currency, **fields)
        assert self.press(link)
        [payment] = self.read(link).payments
        return payment

    def closing(self, link):
        return requests.CloseLink(key=new_key(), link_id=link.id, url=link.url)

    def refunding(self, payment, amount=None):
        """Two fifths where it can be, so that no cap hides a second refund."""
        part = payment.received * 2 // 5 if self.rules.partial_refunds else payment.received
        return refund(payment.id, amount or part, payment.currency, new_key())

    def registering(self, currency="XOF", destination=None):
        destination = self.adapter.clean_destination(destination or DESTINATIONS[self.name])
        return requests.CreateRecipient(
            key=new_key(), name="Boutique Thiès", destination=destination, currency=currency
        )

    def paying_out(self, amount=25_000, currency="XOF", destination=None, **fields):
        seller = self.registering(currency, destination)
        recipient = self.accepted(seller).id if self.rules.needs_recipient else ""
        terms = dataclasses.asdict(seller) | {"amount": amount, "recipient": recipient}
        return requests.SendPayout(**terms | fields)

    def last_body(self, operation):
        return self.sandbox.calls(self.name, operation)[-1]["body"]

    def moved(self, kind):
        movements = self.sandbox.movements(self.name, kind)
        return [(row["amount"], row["currency"]) for row in movements if row["status"] != "failed"]

    def settle(self, kind, status):
        [movement] = self.sandbox.movements(self.name, kind)
        if movement["status"] != status:
            self.sandbox.settle(movement["id"], status)

    def refunds(self, payment):
        if self.name == "wave":
            return list(self.adapter.list_refunds(*around_now()))
        return self.adapter.read_refunds(payment.id, payment.alias)
