"""The release's test shop, keeping the requests that it makes and the messages that they cause."""

import uuid

from config.celery import app
from payments.models import Operation
from payments.services import sending
from tests.support.shop import Shop

BY = {"by": "finance", "reason": "The provider's support says so"}


class RecordingShop(Shop):
    def __init__(self, sandbox):
        super().__init__(sandbox)
        self.requests, self.messages = [], []
        app.send_task = lambda task, arguments, **_: self.messages.append((task, arguments))

    def post(self, path, body=None, *, key=None, token=None):
        request = {"path": path, "body": body, "key": key or str(uuid.uuid4()), "token": token}
        response = super().post(**request)
        # A repeat of an unanswered request would finish it.
        if response.status_code < 500:
            self.requests.append(request)
        return response

    def catch_up(self):
        self.work()
        while self.deliver():
            self.work()

    def send(self, transfer):
        """Send one refund or payout, and leave all other work. Returns its operation."""
        key = uuid.UUID(transfer["id"].partition("_")[2])
        sending.send(key)
        return Operation.objects.get(id=key)

    def latest(self, kind):
        """The provider's id for the newest charge, refund or payout."""
        return self.sandbox.movements(kind=kind)[-1]["id"]

    def earn(self, seller, amount=25_000, **fields):
        splits = [{"seller": seller["id"], "amount": amount}]
        return self.paid_order("wave", amount, splits=splits, **fields)

    def payout_of(self, order):
        (payout,) = self.get("payouts", order=order["id"]).json()["results"]
        return payout
