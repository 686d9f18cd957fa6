"""The calls that we make to Paystack."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta

from payments.money import MAX_AMOUNT
from payments.providers import requests
from payments.providers.adapter import Adapter, refusal
from payments.providers.documents import Document, Unreadable, read_each
from payments.providers.facts import (
    BalanceFact,
    DisputeFact,
    Fact,
    LinkFact,
    MovementFact,
    Notification,
    PaymentFact,
    PayoutFact,
    RecipientFact,
    RefundFact,
)
from payments.providers.http import Reply, segment
from payments.providers.interface import LATE_PAYMENT, Limits, Resend, Rules, Unavailable, Variables
from payments.providers.outcomes import Accepted, Outcome
from payments.providers.owners import payout_text
from payments.providers.paging import LOOK_UP, WHOLE_LIST, Patience, numbered_pages
from payments.providers.paystack import destinations, events, movements, objects
from payments.providers.paystack.methods import METHODS
from payments.providers.paystack.objects import from_hundredths, hundredths
from payments.providers.signatures import read_event, require_match, sign

_MINIMUMS = {"NGN": 5000, "USD": 200, "GHS": 10, "ZAR": 100, "KES": 300, "XOF": 1}
_PAYOUT_MINIMUMS = {"NGN": 10_000}
_LONGEST_REASON = 100


class Paystack(Adapter):
    variables = Variables(default_api_url="https://api.paystack.co", webhook_secret="SECRET_KEY")
    rules = Rules(
        title="Paystack",
        payments={code: Limits(minimum, MAX_AMOUNT) for code, minimum in _MINIMUMS.items()},
        payouts={code: Limits(_PAYOUT_MINIMUMS.get(code, 1), MAX_AMOUNT) for code in _MINIMUMS},
        methods=METHODS,
        destination=destinations.FIELDS,
        minimum_refunds={"GHS": 100},
        needs_email=True,
        closes_links=False,
        needs_recipient=True,
        reports_disputes=True,
        disputes_may_show_as_refunds=True,
        balance_caveat=movements.CAVEAT,
        resend_start=None,  # a repeat is told "duplicate", and never gets the link
        resend_refund=None,  # a repeat refunds again
        resend_payout=Resend(),
        # It makes no transfer, so the reference stays free. Refunds have no key to spend.
        resend_after_no_funds=frozenset({"refund", "payout"}),
        example_destinations=destinations.EXAMPLES,
    )
    no_funds_words = r"insufficient.(balance|funds)|balance is not enough"
    rate_limit_header = "x-ratelimit-reset"

    @property
    def live(self) -> bool:
        return "_live_" in self.account.secret_key

    def _clean(self, typed: Mapping[str, str]) -> dict[str, str]:
        return destinations.clean(typed, self.reach)

    def former_spellings(self, destination: Mapping[str, str]) -> list[dict[str, str]]:
        return destinations.former_spellings(destination, self.clean_destination(destination))

    def check_payable(self, destination: Mapping[str, str], currency: str = "") -> None:
        destinations.check_payable(destination, currency, self.reach)

    def _send(self, request: requests.Request, deadline: float) -> Outcome:
        fields: dict[str, object]
        match request:
            case requests.StartPayment():
                fields = {
                    "reference": request.key,
                    "amount": hundredths(request.amount, request.currency),
                    "currency": request.currency,
                    "email": request.email,
                    "callback_url": request.return_url,
                    "metadata": {"cancel_action": request.return_url},
                }
                if request.preselect:
                    fields["channels"] = request.preselect.split(",")
                return _outcome(self._post("/transaction/initialize", fields, deadline), _new_link)
            case requests.SendRefund():
                fields = {
                    "transaction": request.payment_id,
                    "amount": hundredths(request.amount, request.currency),
                    "currency": request.currency,
                    "merchant_note": request.key,
                }
                return _outcome(self._post("/refund", fields, deadline), objects.refund)
            case requests.CreateRecipient():
                fields = {**request.destination, "name": request.name, "currency": request.currency}
                fields.pop("account_reference", None)  # it goes with each transfer
                return _outcome(self._post("/transferrecipient", fields, deadline), _new_recipient)
            case requests.SendPayout():
                fields = {
                    "source": "balance",
                    "reference": request.key,
                    "amount": hundredths(request.amount, request.currency),
                    "currency": request.currency,
                    "recipient": request.recipient,
                }
                if text := payout_text(request, _LONGEST_REASON):
                    fields["reason"] = text
                if account := destinations.account_reference(request.destination, request.key):
                    fields["account_reference"] = account
                return _outcome(self._post("/transfer", fields, deadline), objects.payout)
        return self._unsupported(request)

    def read_link(self, marker: str, link_id: str) -> LinkFact | None:
        if transaction := self._find(f"/transaction/verify/{segment(marker or link_id)}"):
            return objects.link(transaction)
        # Somebody holds this link and it cannot be closed, whatever a lagging look-up says.
        return LinkFact(marker=marker, status="open", id=link_id) if link_id else None

    def read_payment(self, payment_id: str, alias: str = "") -> PaymentFact | None:
        transaction = self._transaction(alias or payment_id)
        return objects.payment(transaction) if transaction else None

    def _transaction(self, name: str) -> Document | None:
        by_id = self._find(f"/transaction/{name}") if _is_id(name) else None
        return by_id or self._find(f"/transaction/verify/{segment(name)}")

    def read_refund(self, refund_id: str, currency: str = "") -> RefundFact | None:
        # Paystack answers 401 to a malformed id, which would pass for a bad key.
        refund = self._find(f"/refund/{refund_id}") if _is_id(refund_id) else None
        return objects.refund(refund) if refund else None

    def read_refunds(self, payment_id: str, alias: str) -> list[RefundFact]:
        payment_id = self._numeric_id(payment_id, alias)
        refunds = map(objects.refund, self._list("/refund", {"transaction": payment_id}))
        return [refund for refund in refunds if refund.payment_id in (payment_id, alias)]

    def read_disputes(self, payment_id: str, alias: str = "") -> list[DisputeFact]:
        # Not /dispute/transaction/ID, which gives one dispute where a payment may have several.
        numeric_id = self._numeric_id(payment_id, alias)
        rows = self._list("/dispute", {"transaction": numeric_id})
        names = (numeric_id, payment_id, alias)
        return [objects.dispute(row) for row in rows if objects.disputed_payment(row) in names]

    def _numeric_id(self, payment_id: str, alias: str) -> str:
        """Filtered by a reference, a list is empty and gives no error."""
        if _is_id(payment_id):
            return payment_id
        transaction = self._transaction(payment_id or alias)
        if transaction is None:
            raise Unavailable("Paystack does not know this payment")
        return transaction.required("id")

    def read_payouts(
        self, marker: str, payout_id: str = "", payment_ids: Sequence[str] = ()
    ) -> list[PayoutFact]:
        transfer = self._find(f"/transfer/verify/{segment(marker)}") if marker else None
        if payout_id and (transfer is None or transfer.label("transfer_code") != payout_id):
            transfer = self._find(f"/transfer/{segment(payout_id)}")
        return [objects.payout(transfer)] if transfer else []

    def read_balances(self) -> dict[str, BalanceFact]:
        rows = _envelope(self._if_allowed("balance", lambda: self._get("/balance"))).rows("data")
        return {
            code: BalanceFact(
                currency=code, available=from_hundredths(row.signed_number("balance"), code)
            )
            for row in rows
            if (code := row.currency()) in self.rules.payments
        }

    def list_payments(
        self, start: datetime, end: datetime, link_age: timedelta = LATE_PAYMENT
    ) -> Iterator[PaymentFact]:
        rows = self._list("/transaction", _period(start - link_age, end), WHOLE_LIST)
        since = start.replace(microsecond=0)
        return (p for p in read_each(rows, objects.payment) if (p.occurred_at or since) >= since)

    def list_refunds(self, start: datetime, end: datetime) -> Iterator[RefundFact]:
        return read_each(self._list("/refund", _period(start, end), WHOLE_LIST), objects.refund)

    def list_payouts(self, start: datetime, end: datetime) -> Iterator[PayoutFact]:
        return read_each(self._list("/transfer", _period(start, end), WHOLE_LIST), objects.payout)

    def list_disputes(self, start: datetime, end: datetime) -> Iterator[DisputeFact]:
        return read_each(self._list("/dispute", _period(start, end), WHOLE_LIST), objects.dispute)

    def list_movements(self, start: datetime, end: datetime) -> Iterator[MovementFact]:
        period = _period(start - movements.MAY_CHANGE_FOR, end)
        return read_each(self._list("/settlement", period, WHOLE_LIST), movements.settlement)

    def read_webhook(self, body: bytes, headers: Mapping[str, str]) -> Notification:
        expected = [sign(secret, body, "sha512") for secret in self._webhook_secrets]
        require_match([headers.get("x-paystack-signature", "")], expected)
        return events.notification(read_event(body))

    def check_credentials(self) -> None:
        _envelope(self._get("/transaction", {"perPage": 1})).rows("data")

    def _find(self, path: str) -> Document | None:
        reply = self._get(path)
        error = reply.document
        if reply.status in (400, 404) and (
            error.label("code") == "transaction_not_found"
            or re.match(r"(Transaction|Transfer|Refund)\b.* not found", error.prose("message"))
        ):
            return None
        return Document(_envelope(reply).get("data"))

    def _list(
        self, path: str, query: Mapping[str, str], patience: Patience = LOOK_UP
    ) -> Iterator[Document]:
        get = self._get_if_allowed if path in ("/dispute", "/settlement") else self._get

        def fetch(page: int) -> tuple[list[Document], int]:
            envelope = _envelope(get(path, {**query, "perPage": 100, "page": page}))
            return envelope.rows("data"), int(envelope.child("meta").number("pageCount"))

        return numbered_pages(fetch, patience)


def _is_id(name: str) -> bool:
    return bool(re.fullmatch("[1-9][0-9]{0,18}", name))


def _envelope(reply: Reply) -> Document:
    if reply.ok and reply.document.get("status") is True:
        return reply.document
    raise Unreadable(f"Paystack answered HTTP {reply.status}: {reply.document.prose('message')}")


def _outcome(reply: Reply, read: Callable[[Document], Fact | RecipientFact]) -> Outcome:
    error = reply.document
    if error.get("status") is False:
        code = error.label("code")
        return refusal(
            reply, "refused" if code in ("", "unknown") else code, error.prose("message")
        )
    return Accepted(read(_envelope(reply).child("data")))


def _new_link(data: Document) -> LinkFact:
    return LinkFact(
        id=data.required("reference"),
        marker=data.marker("reference"),
        status="open",
        url=data.url("authorization_url"),
    )


def _new_recipient(data: Document) -> RecipientFact:
    return RecipientFact(id=data.required("recipient_code"))


def _period(start: datetime, end: datetime) -> dict[str, str]:
    bounds = {"from": start, "to": end + timedelta(seconds=1)}
    return {name: f"{at.astimezone(UTC):%Y-%m-%dT%H:%M:%S}.000Z" for name, at in bounds.items()}
