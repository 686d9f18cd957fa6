"""A shop calling the API in this process, on real PostgreSQL and the fake providers' real HTTP.

No worker runs, so each test decides what happens when: `work()` does what is due, `pass_time()`
makes later work due, and `deliver()` posts the webhooks that the fakes have made.
"""

import contextlib
import functools
import itertools
import json
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.apps import apps
from django.db import connection, models
from django.test import Client

from sandbox.drill.play import DESTINATIONS
from tests.support.fakes import running_fakes
from tests.support.nowhere import NOWHERE

PROVIDERS = ["stripe", "paystack", "flutterwave", "wave"]
# All but the last are append-only, and the heartbeat goes on while time passes.
_NOT_MOVED_BACK = {"StatementLine", "History", "Posting", "Line", "ClosedMonth", "Installation"}


@pytest.fixture(scope="session")
def fake_providers(tmp_path_factory):
    with running_fakes(tmp_path_factory.mktemp("fakes")) as sandbox:
        yield sandbox


@pytest.fixture
def sandbox(fake_providers, settings):
    """Empty fake providers that the service calls. They settle at once and post no webhook."""
    from payments.providers.registry import enabled_providers

    fake_providers.reset(wipe=True)
    fake_providers.webhooks(copies=0)
    fake_providers.configure(settle_seconds=0)
    settings.PAYONCE_PROVIDERS = {
        name: {
            **account,
            "api_url": account["api_url"].replace(NOWHERE, fake_providers.url),
        }
        for name, account in settings.PAYONCE_PROVIDERS.items()
    }
    settings.PAYONCE_PUBLIC_URL = "https://pay.example.com"
    yield fake_providers
    fake_providers.heal()
    # An adapter obeys a `Retry-After`, which would otherwise reach into the next test.
    for provider in enabled_providers().values():
        provider._http._quiet_until.clear()


@pytest.fixture
def shop(transactional_db, sandbox):
    return Shop(sandbox)


@pytest.fixture
def no_destination_wait(settings):
    """For tests that change a seller's destination, and are about something else."""
    settings.PAYONCE_DESTINATION_WAIT_HOURS = 0


def at_once(*calls):
    """Run the calls together, each on its own thread and connection. Returns their results."""
    barrier = threading.Barrier(len(calls))

    def run(call):
        with contextlib.closing(connection):
            barrier.wait()
            return call()

    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(run, calls))


@contextlib.contextmanager
def in_background(call):
    """Yields the future of a call that runs on its own thread and connection."""
    with ThreadPoolExecutor(1) as pool:
        yield pool.submit(lambda: at_once(call)[0])


def expect(response, status, code=None):
    """The answer's JSON, once its status and problem code are as expected."""
    assert response.status_code == status, response.content
    assert code is None or response.json()["code"] == code, response.content
    return response.json()


@functools.cache
def _moving_back():
    statements = []
    for app in ("payments", "idempotency", "webhooks"):
        for model in apps.get_app_config(app).get_models():
            times = [f.column for f in model._meta.fields if isinstance(f, models.DateTimeField)]
            if times and model.__name__ not in _NOT_MOVED_BACK:
                changes = ", ".join(f'"{name}" = "{name}" - %(shift)s' for name in times)
                statements.append(f"UPDATE {model._meta.db_table} SET {changes}")
    return ";".join(statements)


class Shop:
    # Whether its sweeps also write the heartbeat, which tests of recovery need.
    may_be_restored = False

    def __init__(self, sandbox, name="Boutique", scopes=("payments", "refunds", "payouts")):
        from payments.models import Merchant
        from payments.services.actions.api_keys import create_api_key

        self.sandbox = sandbox
        self.merchant = Merchant.objects.get_or_create(name=name)[0]
        self.key, self.token = create_api_key(self.merchant, scopes)
        self._numbers = itertools.count(1)
        self._delivered = set()

    def post(self, path, body=None, *, key=None, token=None, content_type="application/json"):
        headers = {
            "Authorization": f"Bearer {token or self.token}",
            "Idempotency-Key": key or str(uuid.uuid4()),
        }
        data = body if isinstance(body, bytes | str) else json.dumps(body or {})
        return Client().post(f"/api/{path}", data, content_type=content_type, headers=headers)

    def get(self, path, *, token=None, **query):
        headers = {"Authorization": f"Bearer {token or self.token}"}
        return Client().get(f"/api/{path}", query, headers=headers)

    def read(self, thing):
        """An order, refund, seller or payout as it is now."""
        kinds = {"ord": "orders", "ref": "refunds", "sel": "sellers", "out": "payouts"}
        return expect(self.get(f"{kinds[thing['id'][:3]]}/{thing['id']}"), 200)

    def order(self, amount=25_000, currency="XOF", **fields):
        body = {"reference": f"order-{next(self._numbers)}", "amount": amount, "currency": currency}
        return expect(self.post("orders", body | fields), 201)

    def checkout(self, order, provider="stripe", *, key=None, token=None, **fields):
        body = {"order": order["id"], "provider": provider, **fields}
        return self.post("checkout", body, key=key, token=token)

    def link(self, order, provider="stripe"):
        return expect(self.checkout(order, provider), 200)["attempt"]["url"]

    def pay(self, url, outcome="paid", **terms):
        """Pay a link, and let the service hear of it."""
        assert self.sandbox.pay(url, outcome, **terms).status_code < 400
        self.deliver()

    def paid_order(self, provider="stripe", amount=25_000, currency="XOF", **fields):
        order = self.order(amount, currency, **fields)
        self.pay(self.link(order, provider))
        return self.read(order)

    def refund(self, order, *, key=None, **fields):
        body = {"order": order["id"], "reference": f"refund-{next(self._numbers)}"}
        return self.post("refunds", body | fields, key=key)

    def seller(self, provider="wave", **fields):
        number = next(self._numbers)
        body = {
            "reference": f"seller-{number}",
            "name": f"Seller {number}",
            "provider": provider,
            "destination": DESTINATIONS[provider](number),
        }
        return expect(self.post("sellers", body | fields), 201)

    def payout(self, seller, amount, currency="XOF", *, key=None, **fields):
        body = {"seller": seller["id"], "reference": f"payout-{next(self._numbers)}"}
        return self.post(
            "payouts", body | {"amount": amount, "currency": currency} | fields, key=key
        )

    def events(self, order=None):
        """The types of the events so far."""
        query = {"order": order["id"]} if order else {}
        return [e["type"] for e in expect(self.get("events", limit=500, **query), 200)["results"]]

    def moved(self, kind, provider=None):
        """The amounts that moved, or are moving, in the providers' own books."""
        movements = self.sandbox.movements(provider, kind)
        return [movement["amount"] for movement in movements if movement["status"] != "failed"]

    def cases(self):
        """The kinds of the open cases."""
        from payments.models import Case

        return list(
            Case.objects.filter(closed_at=None).order_by("id").values_list("kind", flat=True)
        )

    def ledger(self, currency="XOF"):
        """The balance of each account that has one. A debit is positive."""
        from payments.models import Line

        lines = Line.objects.filter(posting__currency=currency).values("account")
        totals = lines.annotate(total=models.Sum("amount")).exclude(total=0)
        return {row["account"]: row["total"] for row in totals}

    def work(self):
        """Do everything that is due, and whatever that makes due, as workers would."""
        from config.celery import app
        from payments.services.sync import watch_for_restore
        from payments.services.sync.poll import due_work

        app.loader.import_default_modules()
        for _ in range(10):
            if self.may_be_restored:
                watch_for_restore()
            work = list(due_work())
            for task, arguments, _queue in work:
                app.tasks[task](*arguments)
            if not work:
                return

    def pass_time(self, **duration):
        """Move every stored time back, which is how the database's clock is made to advance."""
        with connection.cursor() as cursor:
            cursor.execute(_moving_back(), {"shift": timedelta(**duration)})

    def settle(self, rounds=3, **duration):
        """Let workers and webhooks run for a while: by default, three rounds a minute apart."""
        for _ in range(rounds):
            self.work()
            self.deliver()
            self.pass_time(**duration or {"seconds": 61})
        self.work()

    def webhooks(self):
        """The webhooks that the fakes have made since the last call."""
        rows = [row for row in self.sandbox.deliveries() if row["id"] not in self._delivered]
        self._delivered.update(row["id"] for row in rows)
        return rows

    def deliver(self, rows=None):
        """Follow these webhooks, or the new ones. Returns whether each was done with."""
        from payments.providers.interface import Unavailable
        from payments.providers.registry import get_provider
        from payments.services.sync.notifications import follow_notification
        from tests.payments.providers.signing import signed_headers

        done = []
        for row in self.webhooks() if rows is None else rows:
            provider, body = get_provider(row["provider"]), row["body"].encode()
            headers = signed_headers(provider.name, body, provider.account.webhook_secret)
            notification = provider.read_webhook(body, headers)
            try:
                done.append(follow_notification(row["provider"], notification))
            except Unavailable:
                done.append(False)
        return done
