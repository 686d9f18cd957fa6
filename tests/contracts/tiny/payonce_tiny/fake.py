from functools import partial

from sandbox.providers.keys import Keys
from sandbox.providers.money import from_major, to_major
from sandbox.providers.provider import Provider
from sandbox.providers.wire import ErrorReply, hmac_sha256, iso_time


class Till(Provider):
    title = "Till"
    keys = Keys(test_shape="test_{}", live_pattern="^live_")
    wire_amounts = {"XOF": (25_000, 25_000)}

    @staticmethod
    def sign(body, secrets, now):
        return {"Tiny-Signature": hmac_sha256(secrets[0], body)}

    def routes(self):
        return [
            ("POST /links", "start", self.create_link),
            ("POST /refunds", "refund", self.create_refund),
            ("GET /links", "list", partial(self.page, "link")),
            ("GET /refunds", "list", partial(self.page, "refund")),
        ]

    def trouble(self, kind):
        return {"code": kind, "message": "Try again later."}

    def refusal(self, operation, code):
        return ErrorReply(400, {"code": code or "refused", "message": f"No {operation} was made."})

    def announce(self, record, was):
        if (record.kind, record.status) == ("charge", "succeeded"):
            self.emit("paid", record, self.show(self.parent(record)))

    def create_link(self, call):
        data = {"return_url": call.body["back"]}
        return self.show(self.new_link(call, *money(call), **marked(call), data=data))

    def create_refund(self, call):
        charge = self.latest("charge", parent=call.body["link"], status="succeeded")
        amount, _ = money(call)
        if charge is None or self.exceeds_cap(charge, amount):
            raise self.refusal("refund", "too_much")
        return self.show(self.refund(call, charge, amount, **marked(call)))

    def page(self, kind, call):
        query, size = call.query, self.page_size(50)
        where = [("created > ?", float(query.get("after") or query.get("since") or 0))]
        equal = {"id": query.get("id"), "marker": query.get("ref"), "token": query.get("link")}
        records = self.listed(kind, where, order="created", limit=size + 1, **equal)
        shown = {"rows": [*map(self.show, records[:size])], "more": len(records) > size}
        return shown | {"next": repr(records[size - 1].created)} if shown["more"] else shown

    def show(self, record):
        sums = (record.kind == "link" and self.latest("charge", parent=record.id)) or record
        return {
            "id": record.id,
            "ref": record.marker,
            "status": record.status,
            "amount": str(to_major(sums.amount, sums.currency)),
            "currency": sums.currency,
            "at": iso_time(sums.created),
            "link": record.token,
            "url": self.page_url(record),
            **record.data.get("destination", {}),
        }


class Tiny(Till):
    title = "Tiny"

    @staticmethod
    def destination(number):
        return {"purse": f"P{number:04d}"}

    def routes(self):
        return [
            *super().routes(),
            ("POST /payouts", "payout", self.create_payout),
            ("GET /payouts", "list", partial(self.page, "payout")),
        ]

    def create_payout(self, call):
        if not self.can_afford(*money(call)):
            raise self.refusal("payout", "empty")
        destination = {"purse": call.body["purse"]}
        return self.show(self.payout(call, *money(call), destination, **marked(call)))


def money(call):
    return from_major(call.body["amount"], call.body["currency"]), call.body["currency"]


def marked(call):
    return {"marker": call.body["ref"]}
