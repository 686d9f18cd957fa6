"""The release's shop and staff, coming back after the upgrade with what they kept."""

import io
import itertools
import json

from django.core.management import call_command
from django.test import Client
from django_otp.oath import totp

from tests.support.shop import Shop, expect


class ReturningShop(Shop):
    def __init__(self, sandbox, record, worker):
        super().__init__(sandbox)
        self.token, self.old, self.worker = record["token"], record["situations"], worker
        self._numbers = itertools.count(record["next_number"])
        # The release has had these. Hearing them again would hide a stored one that is lost.
        self.webhooks()

    def work(self):
        self.worker.sweep()

    def times_moved(self, transfer):
        """How often a refund's or payout's amount has left, in the provider's own books."""
        kind = {"ref": "refund", "out": "payout"}[transfer["id"][:3]]
        return self.moved(kind, transfer["provider"]).count(transfer["amount"])

    def listed(self, path, **query):
        return expect(self.get(path, limit=500, **query), 200)["results"]


def command(*arguments):
    """What a management command prints. It raises if the command fails."""
    output = io.StringIO()
    call_command(*arguments, stdout=output)
    return output.getvalue()


def open_cases():
    return json.loads(command("cases", "--json"))


def sign_in(account):
    client = Client()
    client.post("/admin/login/", {"username": account["name"], "password": account["password"]})
    client.post("/admin/second-factor/", {"code": f"{totp(bytes.fromhex(account['key'])):06d}"})
    return client


def resume_session(account):
    client = Client()
    client.cookies["sessionid"] = account["session"]
    return client
