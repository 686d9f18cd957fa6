"""The calls that we make to Stripe."""

import re
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any

from stripe import RequestOptions

from payments.money import DIGITS
from payments.phones import without_separators
from payments.providers import requests
from payments.providers.adapter import Adapter, looking_after_sending, looking_before_sending
from payments.providers.destinations import require_fields
from payments.providers.documents import Document, Unreadable, read_each
from payments.providers.facts import (
    DisputeFact,
    Fact,
    LinkFact,
    Notification,
    PaymentFact,
    PayoutFact,
    RefundFact,
)
from payments.providers.http import NoVerdict, Reply
from payments.providers.interface import LATE_PAYMENT, Limits, Resend, Rules, Unavailable, Variables
from payments.providers.methods import Method
from payments.providers.outcomes import Accepted, NotSent, Outcome, Refused, Unknown
from payments.providers.owners import ORDER_FIELD
from payments.providers.paging import LOOK_UP, WHOLE_LIST, Patience, cursor_pages
from payments.providers.signatures import read_event, verify_timestamped
from payments.providers.stripe import events, objects
from payments.providers.stripe.objects import MARKER
from payments.providers.stripe.sdk import Call, call_stripe

if TYPE_CHECKING:
    from stripe import V1Services
    from stripe.params import PaymentIntentCreateParams, TransferCreateParams
    from stripe.params.checkout import SessionCreateParams

_MAXIMUM = 99_999_999
_MINIMUMS = {"USD": 50, "EUR": 50, "GBP": 30, "JPY": 50}
# Stripe's documentation gives UGX both none and two decimals: a hundredfold error either way.
_CURRENCIES = sorted(DIGITS.keys() - {"UGX"})
# Stripe may forget a key after 24 hours, and would then run the request anew.
_WHILE_KEY_LIVES = Resend(window=timedelta(hours=23))
_WITH_FEE = "latest_charge.balance_transaction"


class Stripe(Adapter):
    variables = Variables(default_api_url="https://api.stripe.com")
    rules = Rules(
        title="Stripe",
        payments={code: Limits(_MINIMUMS.get(code, 1), _MAXIMUM) for code in _CURRENCIES},
        payouts=dict.fromkeys(_CURRENCIES, Limits(1, _MAXIMUM)),
        # Never preselected: Checkout opens on cards, beside what the dashboard has turned on.
        methods=(Method("card", _CURRENCIES),),
        flows=frozenset({"hosted", "embedded"}),
        manual_capture=True,
        closes_links=True,
        reports_disputes=True,
        marks_refunds=True,
        marks_disputes=True,
        resend_start=_WHILE_KEY_LIVES,
        resend_refund=_WHILE_KEY_LIVES,
        resend_payout=_WHILE_KEY_LIVES,
    )

    @property
    def live(self) -> bool:
        return "_live_" in self.account.secret_key

    def clean_destination(self, destination: Mapping[str, str]) -> dict[str, str]:
        require_fields(destination, "account")
        account = without_separators(destination["account"])
        if not re.fullmatch(r"acct_[A-Za-z0-9_]{1,100}", account):
            raise ValueError("account: Give the connected account's id, which starts with acct_.")
        return {"account": account}

    def _send(self, request: requests.Request, deadline: float) -> Outcome:
        match request:
            case requests.StartPayment(flow="embedded"):
                return self._change(_create_intent(request), _new_intent, deadline)
            case requests.StartPayment():
                return self._change(_create_session(request), _new_session, deadline)
            case requests.SendRefund():
                return self._change(_create_refund(request), objects.refund, deadline)
            case requests.SendPayout():
                return self._change(_create_transfer(request), objects.payout, deadline)
            case requests.CloseLink():
                return self._close(request, deadline)
            case requests.Capture() | requests.CancelAuthorization():
                return self._end_authorization(request, deadline)
        return self._unsupported(request)

    def _change(
        self, call: Call, read: Callable[[Document], Fact | None], deadline: float
    ) -> Outcome:
        try:
            reply = call_stripe(self._http, self.account, call, deadline)
        except NoVerdict as failure:
            return Unknown(str(failure), _is_replay(failure.headers))
        replayed = _is_replay(reply.headers)
        if reply.ok:
            return Accepted(read(reply.document), replayed)
        error = reply.document.child("error")
        code, message = error.label("code"), error.prose("message")
        if code == "rate_limit":
            return NotSent("Stripe is limiting our rate", 1)
        if (
            reply.status in (400, 402, 404)
            and error.label("type") in ("invalid_request_error", "card_error")
            and "idempotency" not in code
            and reply.headers.get("Stripe-Should-Retry") != "true"
        ):
            return Refused(code or error.label("type"), message, replayed)
        return Unknown(f"HTTP {reply.status}: {message or 'no reason given'}")

    def _close(self, request: requests.CloseLink, deadline: float) -> Outcome:
        link_id, options = request.link_id, _single_use_key(request.key)
        if link_id.startswith("pi_"):
            # Cancelling would also release an authorisation that the customer has just given.
            with looking_before_sending():
                link = self._link(link_id)
            if link.status == "closed":
                return _closed_unpaid(link) or Refused("already_paid", "The customer has paid.")
            outcome = self._change(
                lambda v1: v1.payment_intents.cancel(link_id, {}, options),
                objects.intent_link,
                deadline,
            )
        else:
            outcome = self._change(
                lambda v1: v1.checkout.sessions.expire(link_id, {}, options),
                objects.session_link,
                deadline,
            )
        if not isinstance(outcome, Refused) or outcome.code == "resource_missing":
            return outcome
        with looking_after_sending():
            return _closed_unpaid(self._link(link_id)) or outcome

    def _end_authorization(
        self, request: requests.Capture | requests.CancelAuthorization, deadline: float
    ) -> Outcome:
        intent_id, options = request.payment_id, _single_use_key(request.key)

        def call(v1: "V1Services") -> object:
            if isinstance(request, requests.Capture):
                return v1.payment_intents.capture(
                    intent_id, {"amount_to_capture": request.amount}, options
                )
            return v1.payment_intents.cancel(intent_id, {}, options)

        outcome = self._change(call, objects.payment, deadline)
        if not isinstance(outcome, Refused):
            return outcome
        # Stripe also says no when an earlier send of ours has done the job.
        with looking_after_sending():
            payment = self.read_payment(intent_id)
        wanted = "succeeded" if isinstance(request, requests.Capture) else "canceled"
        return Accepted(payment) if payment and payment.status == wanted else outcome

    def read_link(self, marker: str, link_id: str) -> LinkFact | None:
        return self._link(link_id) if link_id else None

    def _link(self, link_id: str) -> LinkFact:
        if link_id.startswith("pi_"):
            return objects.intent_link(self._read(_retrieve_intent(link_id)))
        session = self._read(lambda v1: v1.checkout.sessions.retrieve(link_id))
        intent_id = session.id_of("payment_intent")
        intent = self._read(_retrieve_intent(intent_id)) if intent_id else None
        return objects.session_link(session, intent)

    def read_payment(self, payment_id: str, alias: str = "") -> PaymentFact | None:
        intent = self._find(_retrieve_intent(payment_id))
        return objects.payment(intent) if intent else None

    def read_refund(self, refund_id: str, currency: str = "") -> RefundFact | None:
        refund = self._find(lambda v1: v1.refunds.retrieve(refund_id))
        return objects.refund(refund) if refund else None

    def read_refunds(self, payment_id: str, alias: str) -> list[RefundFact]:
        rows = self._list(lambda v1, page: v1.refunds.list(page | _of_payment(payment_id)))
        return [objects.refund(row) for row in rows]

    def read_disputes(self, payment_id: str, alias: str = "") -> list[DisputeFact]:
        rows = self._list(lambda v1, page: v1.disputes.list(page | _of_payment(payment_id)))
        return [objects.dispute(row) for row in rows]

    def read_payouts(self, marker: str, payout_id: str = "") -> list[PayoutFact]:
        if payout_id:
            transfer = self._find(lambda v1: v1.transfers.retrieve(payout_id))
            return [objects.payout(transfer)] if transfer else []
        rows = self._list(lambda v1, page: v1.transfers.list(page | {"transfer_group": marker}))
        return [payout for payout in map(objects.payout, rows) if payout.marker == marker]

    def list_payments(
        self, start: datetime, end: datetime, link_age: timedelta = LATE_PAYMENT
    ) -> Iterator[PaymentFact]:
        query = _created(start - link_age, end) | {"expand": [f"data.{_WITH_FEE}"]}
        rows = self._list(lambda v1, page: v1.payment_intents.list(page | query), WHOLE_LIST)
        since = start.replace(microsecond=0)
        return (p for p in read_each(rows, objects.payment) if (p.occurred_at or since) >= since)

    def list_refunds(self, start: datetime, end: datetime) -> Iterator[RefundFact]:
        rows = self._list(lambda v1, page: v1.refunds.list(page | _created(start, end)), WHOLE_LIST)
        return read_each(rows, objects.refund)

    def list_payouts(self, start: datetime, end: datetime) -> Iterator[PayoutFact]:
        rows = self._list(
            lambda v1, page: v1.transfers.list(page | _created(start, end)), WHOLE_LIST
        )
        return read_each(rows, objects.payout)

    def list_disputes(self, start: datetime, end: datetime) -> Iterator[DisputeFact]:
        rows = self._list(
            lambda v1, page: v1.disputes.list(page | _created(start, end)), WHOLE_LIST
        )
        return read_each(rows, objects.dispute)

    def read_webhook(self, body: bytes, headers: Mapping[str, str]) -> Notification:
        header = headers.get("Stripe-Signature", "")
        # Not the SDK's check, which accepts any future time and raises on bytes that are not text.
        verify_timestamped(body, header, self._webhook_secrets, separator=b".", now=time.time())
        return events.notification(read_event(body))

    def check_credentials(self) -> None:
        self._read(lambda v1: v1.payment_intents.list({"limit": 1})).rows("data")

    def _read(self, call: Call) -> Document:
        return _document(call_stripe(self._http, self.account, call))

    def _find(self, call: Call) -> Document | None:
        reply = call_stripe(self._http, self.account, call)
        missing = reply.document.child("error").label("code") == "resource_missing"
        return None if reply.status == 404 and missing else _document(reply)

    def _list(
        self, call: Callable[["V1Services", Any], object], patience: Patience = LOOK_UP
    ) -> Iterator[Document]:
        def fetch(after: str) -> tuple[list[Document], bool | None, str]:
            params = {"limit": 100, **({"starting_after": after} if after else {})}
            page = self._read(lambda v1: call(v1, params))
            rows = page.rows("data")
            return rows, page.flag("has_more"), rows[-1].label("id") if rows else ""

        return cursor_pages(fetch, patience)


def _intent_metadata(request: requests.StartPayment) -> dict[str, str]:
    return {MARKER: request.key} | ({ORDER_FIELD: request.order} if request.order else {})


def _create_intent(request: requests.StartPayment) -> Call:
    params: PaymentIntentCreateParams = {
        "amount": request.amount,
        "currency": request.currency.lower(),
        "metadata": _intent_metadata(request),
    }
    if request.manual_capture:
        params["capture_method"] = "manual"
    return lambda v1: v1.payment_intents.create(params, {"idempotency_key": request.key})


def _create_session(request: requests.StartPayment) -> Call:
    # No expires_at: it would differ on a resend, or be too near by then. We expire links ourselves.
    params: SessionCreateParams = {
        "mode": "payment",
        "line_items": [
            {
                "quantity": 1,
                "price_data": {
                    "currency": request.currency.lower(),
                    "unit_amount": request.amount,
                    "product_data": {"name": request.description[:250]},
                },
            }
        ],
        "success_url": request.return_url,
        "cancel_url": request.return_url,
        "client_reference_id": request.key,
        "metadata": {MARKER: request.key},
        "payment_intent_data": {"metadata": _intent_metadata(request)},
    }
    if request.manual_capture:
        params["payment_intent_data"]["capture_method"] = "manual"
    if request.email:
        params["customer_email"] = request.email
    return lambda v1: v1.checkout.sessions.create(params, {"idempotency_key": request.key})


def _create_refund(request: requests.SendRefund) -> Call:
    return lambda v1: v1.refunds.create(
        {
            "payment_intent": request.payment_id,
            "amount": request.amount,
            "metadata": {MARKER: request.key},
        },
        {"idempotency_key": request.key},
    )


def _create_transfer(request: requests.SendPayout) -> Call:
    params: TransferCreateParams = {
        "amount": request.amount,
        "currency": request.currency.lower(),
        "destination": request.destination["account"],
        "transfer_group": request.key,  # the only field of ours that a list can filter on
        "metadata": {MARKER: request.key},
    }
    if request.seller_tag:
        params["description"] = request.seller_tag
    return lambda v1: v1.transfers.create(params, {"idempotency_key": request.key})


def _retrieve_intent(intent_id: str) -> Call:
    return lambda v1: v1.payment_intents.retrieve(intent_id, {"expand": [_WITH_FEE]})


def _single_use_key(key: str) -> RequestOptions:
    """For calls that the object's state guards. A stable key would replay a 500 for a day."""
    return {"idempotency_key": f"{key}:{uuid.uuid4().hex}"}


def _is_replay(headers: Mapping[str, str]) -> bool:
    return headers.get("Idempotent-Replayed") == "true"


def _new_session(session: Document) -> LinkFact:
    session.url("url")
    return objects.session_link(session)


def _new_intent(intent: Document) -> LinkFact:
    intent.required("client_secret")
    return objects.intent_link(intent)


def _closed_unpaid(link: LinkFact) -> Accepted | None:
    unpaid = all(payment.status == "canceled" for payment in link.payments)
    return Accepted(link) if link.status == "closed" and unpaid else None


def _document(reply: Reply) -> Document:
    if not reply.ok:
        message = reply.document.child("error").prose("message")
        raise Unavailable(f"Stripe answered HTTP {reply.status}: {message}")
    return reply.document


def _of_payment(payment_id: str) -> dict[str, str]:
    if not payment_id:
        raise Unreadable("The payment's id is missing")
    return {"charge" if payment_id.startswith(("ch_", "py_")) else "payment_intent": payment_id}


def _created(start: datetime, end: datetime) -> dict[str, object]:
    return {"created": {"gte": int(start.timestamp()), "lte": int(end.timestamp())}}
