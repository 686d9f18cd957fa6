from dataclasses import replace

from payments.providers import requests
from payments.providers.adapter import Adapter, refusal
from payments.providers.destinations import Field, Text, clean_code
from payments.providers.documents import minor_units, read_each
from payments.providers.facts import LinkFact, Notification, PaymentFact, PayoutFact, RefundFact
from payments.providers.interface import LATE_PAYMENT, Limits, Rules, Unavailable, Variables
from payments.providers.methods import Method
from payments.providers.outcomes import Accepted
from payments.providers.paging import LOOK_UP, WHOLE_LIST, cursor_pages
from payments.providers.signatures import read_event, require_match, sign

FRANCS = {"XOF": Limits(100, 1_000_000)}
PURSE = Field(
    "purse",
    Text("Purse code", "Code de la bourse"),
    Text("As printed on the purse.", "Tel qu’il figure sur la bourse."),
)


class Till(Adapter):
    variables = Variables(default_api_url="https://api.tiny.invalid")
    rules = Rules(title="Till", payments=FRANCS, methods=(Method("card", FRANCS),))

    @property
    def live(self):
        return self.account.secret_key.startswith("live_")

    def _send(self, request, deadline):
        match request:
            case requests.StartPayment():
                return self._make("links", link, request, deadline, back=request.return_url)
            case requests.SendRefund():
                return self._make("refunds", refund, request, deadline, link=request.payment_id)
        return self._unsupported(request)

    def _make(self, path, read, request, deadline, **fields):
        fields |= {"ref": request.key, "amount": request.amount, "currency": request.currency}
        reply = self._post(f"/{path}", fields, deadline)
        if reply.ok:
            return Accepted(read(reply.document))
        return refusal(reply, reply.document.label("code"), reply.document.prose("message"))

    def _find(self, path, read, patience=LOOK_UP, **query):
        def page(after):
            reply = self._get(f"/{path}", {**query, "after": after})
            if not reply.ok:
                raise Unavailable(f"{self.rules.title} answered HTTP {reply.status}")
            found = reply.document
            return found.rows("rows"), found.flag("more"), found.label("next")

        return read_each(cursor_pages(page, patience), read)

    def _list(self, path, read, start):
        return self._find(path, read, WHOLE_LIST, since=int(start.timestamp()))

    def read_link(self, marker, link_id):
        query = {"id": link_id} if link_id else {"ref": marker}
        return next(self._find("links", link, **query), None)

    def read_payment(self, payment_id, alias=""):
        return next(self._find("links", payment, id=payment_id), None)

    def read_refund(self, refund_id, currency=""):
        return next(self._find("refunds", refund, id=refund_id), None)

    def read_refunds(self, payment_id, alias):
        return list(self._find("refunds", refund, link=payment_id))

    def list_payments(self, start, end, link_age=LATE_PAYMENT):
        return self._list("links", payment, start - link_age)

    def list_refunds(self, start, end):
        return self._list("refunds", refund, start)

    def read_webhook(self, body, headers):
        expected = [sign(secret, body) for secret in self._webhook_secrets]
        require_match([headers.get("Tiny-Signature", "")], expected)
        event = read_event(body)
        paid = event.label("id")
        return Notification(
            event_id=paid,
            event_type="paid",
            subject="payment" if paid else "none",
            announced="succeeded" if paid else "",
            marker=event.marker("ref"),
            link_id=paid,
            payment_id=paid,
        )

    def check_credentials(self):
        self.read_payment("none")


class Tiny(Till):
    rules = replace(
        Till.rules,
        title="Tiny",
        payouts=FRANCS,
        destination=(PURSE,),
        example_destinations={"": {"purse": "P0000"}},
    )
    no_funds_words = "^empty"

    def _clean(self, typed):
        return {"purse": clean_code(typed, "purse")}

    def _send(self, request, deadline):
        if isinstance(request, requests.SendPayout):
            return self._make("payouts", payout, request, deadline, **request.destination)
        return super()._send(request, deadline)

    def read_payouts(self, marker, payout_id="", payment_ids=()):
        query = {"id": payout_id} if payout_id else {"ref": marker}
        return list(self._find("payouts", payout, **query))

    def list_payouts(self, start, end):
        return self._list("payouts", payout, start)


def _common(row):
    names = {"id": row.required("id"), "marker": row.marker("ref")}
    return names | {"currency": row.currency(), "occurred_at": row.time("at")}


def _amount(row):
    return minor_units(row.number("amount"), row.currency())


def _transfer(row):
    word = row.required("status")
    status = {"succeeded": word, "failed": word, "reversed": "failed"}.get(word, "pending")
    code = word if status == "failed" else ""
    return _common(row) | {"status": status, "amount": _amount(row), "failure_code": code}


def payment(row):
    if row.required("status") != "paid":
        return None
    return PaymentFact(
        **_common(row), status="succeeded", asked=_amount(row), received=_amount(row)
    )


def link(row):
    paid = payment(row)
    return LinkFact(
        id=row.required("id"),
        marker=row.marker("ref"),
        status={"open": "open", "paid": "closed"}.get(row.required("status"), "processing"),
        url=row.url("url"),
        payments=(paid,) if paid else (),
    )


def refund(row):
    return RefundFact(**_transfer(row), payment_id=row.required("link"))


def payout(row):
    return PayoutFact(**_transfer(row), destination={"purse": row.required("purse")})
