"""The calls that we make to Flutterwave."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from functools import partial

from payments.money import MAX_AMOUNT
from payments.providers import requests
from payments.providers.adapter import Adapter
from payments.providers.documents import Document, Unreadable, read_each
from payments.providers.facts import (
    BalanceFact,
    DisputeFact,
    LinkFact,
    MovementFact,
    Notification,
    PaymentFact,
    PayoutFact,
    RefundFact,
)
from payments.providers.flutterwave import destinations, events, movements, objects, replies
from payments.providers.flutterwave.methods import CURRENCIES, METHODS
from payments.providers.flutterwave.objects import wire_amount
from payments.providers.http import segment
from payments.providers.interface import (
    LATE_PAYMENT,
    Limits,
    LookUpNotAllowed,
    Rules,
    Unavailable,
    Variables,
)
from payments.providers.outcomes import Accepted, Outcome, Unknown
from payments.providers.owners import ORDER_FIELD, clipped, payout_text
from payments.providers.paging import LOOK_UP, WHOLE_LIST, Patience, numbered_pages, retried
from payments.providers.signatures import read_event, require_match
from payments.scratch import Scratch

_LONGEST_TEXT = 100
# How far back the payment of a listed refund or chargeback is looked for, to learn its currency.
_REFUNDABLE_FOR = timedelta(days=400)


class Flutterwave(Adapter):
    variables = Variables(default_api_url="https://api.flutterwave.com/v3")
    rules = Rules(
        title="Flutterwave",
        payments=dict.fromkeys(CURRENCIES, Limits(1, MAX_AMOUNT)),
        payouts=dict.fromkeys(destinations.PAYOUT_CURRENCIES, Limits(1, MAX_AMOUNT)),
        methods=METHODS,
        destination=destinations.FIELDS,
        minimum_refunds={"NGN": 10_000, "KES": 1000},
        needs_email=True,
        closes_links=True,
        reports_disputes=True,
        balance_caveat=movements.CAVEAT,
        resend_start=None,  # a repeat makes a second payable link
        resend_refund=None,  # a repeat refunds again
        resend_payout=None,  # nothing official says that a repeated reference is refused
        finds_payouts_by_key=True,
        # A transfer that lacks the funds is made and fails. Refunds have no key to spend.
        resend_after_no_funds=frozenset({"refund"}),
        example_destinations=destinations.EXAMPLES,
    )
    no_funds_words = objects.NO_FUNDS_WORDS

    @property
    def live(self) -> bool:
        return self.account.secret_key.startswith("FLWSECK-")

    def _clean(self, typed: Mapping[str, str]) -> dict[str, str]:
        return destinations.clean(typed)

    def former_spellings(self, destination: Mapping[str, str]) -> list[dict[str, str]]:
        return destinations.former_spellings(destination, self.clean_destination(destination))

    def check_payable(self, destination: Mapping[str, str], currency: str = "") -> None:
        destinations.check_payable(destination, currency, self.reach)

    def _send(self, request: requests.Request, deadline: float) -> Outcome:
        match request:
            case requests.StartPayment():
                return self._start(request, deadline)
            case requests.CloseLink():
                return self._close(request, deadline)
            case requests.SendRefund():
                return self._refund(request, deadline)
            case requests.SendPayout():
                return self._pay_out(request, deadline)
        return self._unsupported(request)

    def _start(self, request: requests.StartPayment, deadline: float) -> Outcome:
        customer = {"email": request.email, "name": request.name, "phonenumber": request.phone}
        fields = {
            "tx_ref": request.key,
            "amount": wire_amount(request.amount, request.currency),
            "currency": request.currency,
            "redirect_url": request.return_url,
            "customer": {name: value for name, value in customer.items() if value},
        }
        if request.order:
            fields["meta"] = {ORDER_FIELD: request.order}
        if request.preselect:
            fields["payment_options"] = request.preselect.replace(",", ", ")
        reply = self._post("/payments", fields, deadline)
        if replies.is_error(reply):
            return replies.failure(reply)
        url = replies.envelope(reply).child("data").url("link")
        return Accepted(LinkFact(id=request.key, marker=request.key, status="open", url=url))

    def _close(self, request: requests.CloseLink, deadline: float) -> Outcome:
        reply = self._post("/payments/link/disable", {"link": request.url}, deadline)
        if replies.is_error(reply):
            if "currently inactive" not in replies.cause_of(reply):
                return replies.failure(reply)
        elif replies.envelope(reply).get("data") is not True:
            return Unknown("Flutterwave did not confirm that the link is disabled")
        return Accepted(LinkFact(id=request.link_id, marker="", status="closed"))

    def _refund(self, request: requests.SendRefund, deadline: float) -> Outcome:
        fields = {
            "amount": wire_amount(request.amount, request.currency),
            "comments": objects.refund_comment(request.key),
        }
        reply = self._post(f"/transactions/{segment(request.payment_id)}/refund", fields, deadline)
        if replies.is_error(reply):
            return replies.failure(reply)
        return Accepted(objects.refund(replies.envelope(reply).child("data"), request.currency))

    def _pay_out(self, request: requests.SendPayout, deadline: float) -> Outcome:
        fields = {
            "reference": request.idempotency_key,
            "amount": wire_amount(request.amount, request.currency),
            "currency": request.currency,
            "debit_currency": request.currency,  # never another balance, at an exchange rate
            "beneficiary_name": clipped(request.name, _LONGEST_TEXT),
            **destinations.on_wire(request.destination),
        }
        if text := payout_text(request, _LONGEST_TEXT):
            fields["narration"] = text
        reply = self._post("/transfers", fields, deadline)
        if not replies.is_error(reply):
            return Accepted(objects.payout(replies.envelope(reply).child("data")))
        # An error can carry the transfer that it made, whose status is then the answer.
        transfer = reply.document.child("data")
        if transfer.label("id"):
            return Accepted(objects.payout(transfer))
        return replies.failure(reply)

    def read_link(self, marker: str, link_id: str) -> LinkFact | None:
        """Never `closed`: nothing says whether a link is disabled, or closes once it is paid."""
        reference = marker or link_id
        tries = self._tries(reference)
        statuses = {row.required("status") for row in tries}
        payments = tuple(read_each(tries, objects.payment))
        return LinkFact(
            id=reference,
            marker=marker,
            status="processing" if statuses - {"successful", "failed"} else "open",
            decline_code="declined" if statuses == {"failed"} else "",
            payments=payments,
        )

    def _tries(self, reference: str) -> list[Document]:
        """Verifying gives one of a reference's transactions, and the list can lag or be empty."""
        verified = self._verify("/transactions/verify_by_reference", {"tx_ref": reference})
        if verified is None:
            return []
        if verified.required("tx_ref") != reference:
            raise Unreadable("Flutterwave answered about another reference")
        try:
            listed = list(self._list("/transactions", {"tx_ref": reference}))
        except Unavailable:
            if verified.label("status") != "successful":
                raise
            listed = []  # a payment in hand is not held up by the search for a second one
        others = [row for row in listed if row.required("id") != verified.required("id")]
        tries = [verified, *(row for row in others if row.required("tx_ref") == reference)]
        return sorted(tries, key=lambda row: row.label("created_at"))

    def read_payment(self, payment_id: str, alias: str = "") -> PaymentFact | None:
        if not _is_id(payment_id):
            raise LookUpNotAllowed("Flutterwave finds a payment only by its numeric id")
        transaction = self._verify(f"/transactions/{payment_id}/verify")
        return objects.payment(transaction) if transaction else None

    def read_refund(self, refund_id: str, currency: str = "") -> RefundFact | None:
        reply = self._get(f"/refunds/{segment(refund_id)}")
        if replies.is_missing(reply, "refund"):
            return None
        replies.require_access(reply, "refunds")
        # This one comes with or without the envelope.
        bare = reply.ok and "flw_ref" in reply.document.fields
        row = reply.document if bare else replies.envelope(reply).child("data")
        return objects.refund(row, currency)

    def read_refunds(self, payment_id: str, alias: str) -> list[RefundFact]:
        payment = self._known_payment(payment_id)
        # Either filter may be ignored or match nothing, so each row is checked by `flw_ref`.
        rows = {
            row.required("id"): row
            for query in ({"id": payment.id}, {"flw_ref": payment.alias})
            for row in self._list("/refunds", query)
            if row.required("flw_ref") == payment.alias
        }
        return [objects.refund(row, payment.currency) for row in rows.values()]

    def read_disputes(self, payment_id: str, alias: str = "") -> list[DisputeFact]:
        """Given the alias, a payment that has no chargeback costs one call."""
        payment = None if alias else self._known_payment(payment_id)
        alias = payment.alias if payment else alias
        listed = self._list("/chargebacks", {"flw_ref": alias})
        rows = [row for row in listed if row.required("flw_ref") == alias]
        if not rows:
            return []
        currency = (payment or self._known_payment(payment_id)).currency
        return [objects.dispute(row, currency) for row in rows]

    def _known_payment(self, payment_id: str) -> PaymentFact:
        payment = self.read_payment(payment_id)
        if payment is None:
            raise Unavailable("Flutterwave does not show this payment")
        return payment

    def read_payouts(
        self, marker: str, payout_id: str = "", payment_ids: Sequence[str] = ()
    ) -> list[PayoutFact]:
        if not payout_id:
            rows = self._list("/transfers", {"reference": marker})
            return [objects.payout(row) for row in rows if row.required("reference") == marker]
        reply = self._get(f"/transfers/{segment(payout_id)}")
        if replies.is_missing(reply, "transfer"):
            return []
        return [objects.payout(replies.envelope(reply).child("data"))]

    def read_balances(self) -> dict[str, BalanceFact]:
        reply = self._if_allowed("balances", lambda: self._get("/balances"))
        replies.require_access(reply, "balances")
        wallets = replies.envelope(reply).rows("data")
        ours = [row for row in wallets if row.label("currency") in CURRENCIES]
        return {row.currency(): objects.balance(row) for row in ours}

    def list_payments(
        self, start: datetime, end: datetime, link_age: timedelta = LATE_PAYMENT
    ) -> Iterator[PaymentFact]:
        return read_each(
            self._list("/transactions", _period(start, end), WHOLE_LIST), objects.payment
        )

    def list_refunds(self, start: datetime, end: datetime) -> Iterator[RefundFact]:
        """Each in the currency of its payment."""
        currency_of = self._currency_search(start, end)
        return read_each(
            self._list("/refunds", _period(start, end), WHOLE_LIST),
            lambda row: objects.refund(row, currency_of(row.required("flw_ref"))),
        )

    def list_disputes(self, start: datetime, end: datetime) -> Iterator[DisputeFact]:
        currency_of = self._currency_search(start, end)

        def read(row: Document) -> DisputeFact:
            alias, named = row.required("flw_ref"), row.label("transaction_id")
            # A disputed payment can be months down the list, so its id is tried first. That id
            # may be an internal one, as a refund's is.
            verify = partial(self._verify, f"/transactions/{named}/verify")
            transaction = retried(verify, WHOLE_LIST) if _is_id(named) else None
            if transaction and transaction.label("flw_ref") == alias:
                return objects.dispute(row, transaction.currency())
            return objects.dispute(row, currency_of(alias))

        return read_each(self._list("/chargebacks", _period(start, end), WHOLE_LIST), read)

    def _currency_search(self, start: datetime, end: datetime) -> Callable[[str], str]:
        """A function from a payment's `flw_ref` to its currency."""
        currencies = Scratch()
        # Read lazily and once, only as far back as the oldest payment that is asked for.
        transactions = self._list(
            "/transactions", _period(start - _REFUNDABLE_FOR, end), WHOLE_LIST
        )

        def currency_of(alias: str) -> str:
            while alias not in currencies:
                transaction = next(transactions, None)
                if transaction is None:
                    raise Unreadable(
                        "Flutterwave lists a refund or a chargeback but not its payment"
                    )
                currencies.add(transaction.label("flw_ref"), transaction.currency())
            return currencies[alias]

        return currency_of

    def list_payouts(self, start: datetime, end: datetime) -> Iterator[PayoutFact]:
        return read_each(self._list("/transfers", _period(start, end), WHOLE_LIST), objects.payout)

    def list_movements(self, start: datetime, end: datetime) -> Iterator[MovementFact]:
        period = _period(start - movements.MAY_CHANGE_FOR, end)
        return read_each(self._list("/settlements", period, WHOLE_LIST), movements.settlement)

    def read_webhook(self, body: bytes, headers: Mapping[str, str]) -> Notification:
        require_match([headers.get("verif-hash", "")], self._webhook_secrets)
        return events.notification(read_event(body))

    def check_credentials(self) -> None:
        self._verify("/transactions/verify_by_reference", {"tx_ref": "payonce-credentials-check"})

    def _verify(self, path: str, query: Mapping[str, str] | None = None) -> Document | None:
        reply = self._get(path, query)
        if replies.is_missing(reply, "transaction"):
            return None
        return Document(replies.envelope(reply).get("data"))

    def _list(
        self, path: str, query: Mapping[str, str], patience: Patience = LOOK_UP
    ) -> Iterator[Document]:
        get = self._get_if_allowed if path in ("/chargebacks", "/settlements") else self._get

        def fetch(page: int) -> tuple[list[Document], int]:
            reply = get(path, {**query, "page": page})
            if path in ("/refunds", "/chargebacks", "/settlements"):
                replies.require_access(reply, path.strip("/"))
            envelope = replies.envelope(reply)
            pages = envelope.child("meta").child("page_info").number("total_pages")
            return envelope.rows("data"), int(pages)

        return numbered_pages(fetch, patience)


def _is_id(name: str) -> bool:
    return bool(re.fullmatch("[1-9][0-9]{0,14}", name))


def _period(start: datetime, end: datetime) -> dict[str, str]:
    """A day wider at each end: the filter takes dates, in a time zone that is not documented."""
    day = timedelta(days=1)
    return {"from": f"{start - day:%Y-%m-%d}", "to": f"{end + day:%Y-%m-%d}"}
