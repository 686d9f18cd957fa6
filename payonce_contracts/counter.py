"""One adapter facing its fake provider, with the steps that the contract's tests share."""

import dataclasses
import time
import uuid
from datetime import UTC, datetime, timedelta

from payments.providers import requests
from payments.providers.interface import Account, LookUpNotAllowed
from payments.providers.outcomes import Accepted
from payonce_contracts.selection import Declared
from sandbox.providers.catalogue import FAKES, api_url
from sandbox.providers.keys import variable


def variables_of(name):
    """The secrets of the account that the suite uses at this provider."""
    keys = FAKES[name].keys
    signing = {variable(name, keys.signing_secret): "signing"} if keys.signing_secret else {}
    return keys.made_up(name, lambda: f"contract{name}") | signing


def new_key():
    return str(uuid.uuid4())


def around_now():
    now = datetime.now(UTC)
    return now - timedelta(hours=1), now + timedelta(hours=1)


class Counter(Declared):
    def __init__(self, name, sandbox):
        super().__init__(name)
        self.sandbox = sandbox
        self.currency = next(iter(self.fake.wire_amounts))
        self.adapter = self.connect()

    def connect(self, **changes):
        """A new adapter. It reads its secrets by its own names for them, as in the service."""
        given, endings = variables_of(self.name), self.adapter_class.variables
        account = {
            purpose: given.get(variable(self.name, getattr(endings, purpose)), "")
            for purpose in ("secret_key", "webhook_secret", "signing_secret")
        }
        account |= {"api_url": api_url(self.sandbox.url, self.name), "timeout_seconds": 60}
        return self.adapter_class(Account(name=self.name, **account | changes))

    def with_a_wrong_key(self):
        return self.connect(secret_key=self.fake.keys.test_shape.format("wrong"))

    def send(self, request):
        return self.adapter.send(request, time.monotonic() + 60)

    def accepted(self, request):
        outcome = self.send(request)
        assert isinstance(outcome, Accepted), outcome
        return outcome.fact

    def starting(self, amount=25_000, currency=None, **fields):
        usual = {
            "key": new_key(),
            "flow": "hosted",
            "manual_capture": False,
            "description": "Commande n° 7 & livraison",
            "return_url": "https://shop.example.com/return",
            "email": "customer@example.com",
        }
        currency = currency or self.currency
        return requests.StartPayment(amount=amount, currency=currency, **usual | fields)

    def link(self, amount=25_000, currency=None, **fields):
        return self.accepted(self.starting(amount, currency, **fields))

    def read(self, link):
        return self.adapter.read_link(link.marker, link.id)

    def press(self, link, outcome="paid", **reported):
        page = link.url or f"{self.sandbox.url}/pay/{self.name}/{link.client_secret}"
        return self.sandbox.pay(page, outcome, **reported).status_code < 400

    def payment(self, amount=25_000, currency=None, **fields):
        link = self.link(amount, currency, **fields)
        assert self.press(link)
        [payment] = self.read(link).payments
        return payment

    def closing(self, link):
        return requests.CloseLink(key=new_key(), link_id=link.id, url=link.url)

    def capturing(self, payment, amount):
        return requests.Capture(
            key=new_key(), payment_id=payment.id, amount=amount, currency=payment.currency
        )

    def refunding(self, payment, amount=None):
        """Two fifths where it can be, so that no cap hides a second refund."""
        part = payment.received * 2 // 5 if self.rules.partial_refunds else payment.received
        return requests.SendRefund(
            key=new_key(), payment_id=payment.id, amount=amount or part, currency=payment.currency
        )

    def registering(self, currency=None, destination=None):
        return requests.CreateRecipient(
            key=new_key(),
            name="Boutique Thiès",
            destination=self.adapter.clean_destination(destination or self.fake.destination(1)),
            currency=currency or self.currency,
        )

    def paying_out(self, amount=25_000, currency=None, destination=None, **fields):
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
        try:
            return self.adapter.read_refunds(payment.id, payment.alias)
        except LookUpNotAllowed:
            return self.connect().search_refunds(payment.id, payment.alias, *around_now())

    def disputes(self, payment):
        return self.adapter.read_disputes(payment.id, payment.alias)

    def listed(self, kind):
        return [fact.id for fact in getattr(self.adapter, f"list_{kind}")(*around_now())]

    def one_of_each(self):
        """The id of a new object of each list."""
        payment = self.payment()
        made = {"payments": payment.id, "refunds": self.accepted(self.refunding(payment)).id}
        if self.rules.payouts:
            made["payouts"] = self.accepted(self.paying_out()).id
        return made
