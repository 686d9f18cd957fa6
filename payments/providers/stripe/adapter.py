"""The calls that we make to Stripe."""

import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from functools import partial
from typing import TYPE_CHECKING, Any

from payments.money import DIGITS
from payments.phones import without_separators
from payments.providers import requests
from payments.providers.adapter import Adapter, looking_after_sending, looking_before_sending
from payments.providers.destinations import BadDestination, Field, Text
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
    RefundFact,
)
from payments.providers.http import NoVerdict, Reply
from payments.providers.interface import LATE_PAYMENT, Limits, Resend, Rules, Unavailable, Variables
from payments.providers.methods import Method
from payments.providers.outcomes import Accepted, NotSent, Outcome, Refused, Unknown
from payments.providers.paging import LOOK_UP, WHOLE_LIST, Patience, cursor_pages
from payments.providers.signatures import read_event, verify_timestamped
from payments.providers.stripe import calls, events, movements, objects, transfers
from payments.providers.stripe.sdk import Call, call_stripe

if TYPE_CHECKING:
    from stripe import V1Services

_MAXIMUM = 99_999_999
_MINIMUMS = {"USD": 50, "EUR": 50, "GBP": 30, "JPY": 50}
# Stripe's documentation gives UGX both none and two decimals: a hundredfold error either way.
_CURRENCIES = sorted(DIGITS.keys() - {"UGX"})
# Stripe may forget a key after 24 hours, and would then run the request anew.
_WHILE_KEY_LIVES = Resend(window=timedelta(hours=23))
_KEY_HOLDS_ANOTHER = "HTTP 400: Stripe has seen this idempotency key with other parameters"
_ACCOUNT = Field(
    "account",
    Text("Connected account", "Compte connecté"),
    Text("Its id, which starts with acct_.", "Son identifiant, qui commence par acct_."),
)


class Stripe(Adapter):
    variables = Variables(default_api_url="https://api.stripe.com")
    rules = Rules(
        title="Stripe",
        payments={code: Limits(_MINIMUMS.get(code, 1), _MAXIMUM) for code in _CURRENCIES},
        payouts=dict.fromkeys(_CURRENCIES, Limits(1, _MAXIMUM)),
        # Never preselected: Checkout opens on cards, beside what the dashboard has turned on.
        methods=(Method("card", _CURRENCIES),),
        destination=(_ACCOUNT,),
        flows=frozenset({"hosted", "embedded"}),
        manual_capture=True,
        pays_out_of_payments=True,
        closes_links=True,
        reports_disputes=True,
        marks_refunds=True,
        marks_disputes=True,
        resend_start=_WHILE_KEY_LIVES,
        resend_refund=_WHILE_KEY_LIVES,
        resend_payout=_WHILE_KEY_LIVES,
        resend_after_no_funds=frozenset(),  # the refusal is stored under the key, and replayed
        example_destinations={"": {"account": "acct_example"}},
    )
    no_funds_words = r"^(balance_insufficient|insufficient_funds)\b"

    @property
    def live(self) -> bool:
        return "_live_" in self.account.secret_key

    def _clean(self, typed: Mapping[str, str]) -> dict[str, str]:
        account = without_separators(typed["account"])
        if not re.fullmatch(r"acct_[A-Za-z0-9_]{1,100}", account):
            raise BadDestination(
                "account",
                Text(
                    "Give the connected account's id, which starts with acct_.",
                    "Indiquez l’identifiant du compte connecté, qui commence par acct_.",
                ),
            )
        return {"account": account}

    def _send(self, request: requests.Request, deadline: float) -> Outcome:
        match request:
            case requests.StartPayment(flow="embedded"):
                return self._change(calls.create_intent(request), _new_intent, deadline)
            case requests.StartPayment():
                return self._change(calls.create_session(request), _new_session, deadline)
            case requests.SendRefund():
                return self._change(calls.create_refund(request), objects.refund, deadline)
            case requests.SendPayout(payment_id=""):
                return self._change(transfers.create(request), objects.payout, deadline)
            case requests.SendPayout():
                return self._pay_out_of_payment(request, deadline)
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
        if reply.status == 400 and error.label("type") == "idempotency_error":
            return Unknown(_KEY_HOLDS_ANOTHER)
        if (
            reply.status in (400, 402, 404)
            and error.label("type") in ("invalid_request_error", "card_error")
            and "idempotency" not in code
            and reply.headers.get("Stripe-Should-Retry") != "true"
        ):
            return Refused(code or error.label("type"), message, replayed)
        return Unknown(f"HTTP {reply.status}: {message or 'no reason given'}")

    def _pay_out_of_payment(self, request: requests.SendPayout, deadline: float) -> Outcome:
        """From the payment's charge if that covers it, and otherwise from the available balance."""
        with looking_before_sending():
            charge, group = self._charge_and_transfers(request.payment_id)
            if made := _marked(request.key, group):
                return Accepted(made[0], replayed=True)
            forms = [transfers.create(request, charge.required("id")), transfers.create(request)]
            first, other = forms if transfers.can_draw_on(charge, request, group) else forms[::-1]
        outcome = self._change(first, objects.payout, deadline)
        if outcome != Unknown(_KEY_HOLDS_ANOTHER):
            return outcome
        # The charge has changed since an earlier send. Stripe holds the key, so the other form
        # cannot pay again: it only fetches the answer that is stored.
        with looking_after_sending():
            answer = self._change(other, objects.payout, deadline)
        return answer if isinstance(answer, Accepted | Unknown) or _is_stored(answer) else outcome

    def _charge_and_transfers(self, payment_id: str) -> tuple[Document, list[Document]]:
        intent = self._read(calls.retrieve_intent(payment_id))
        return intent.child("latest_charge"), self._transfers_in(transfers.group_of(intent))

    def _transfers_in(self, group: str) -> list[Document]:
        query = {"transfer_group": group}
        return list(self._list(lambda v1, page: v1.transfers.list(page | query)))

    def _close(self, request: requests.CloseLink, deadline: float) -> Outcome:
        link_id, options = request.link_id, calls.single_use_key(request.key)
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
        intent_id, options = request.payment_id, calls.single_use_key(request.key)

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
            return objects.intent_link(self._read(calls.retrieve_intent(link_id)))
        session = self._read(lambda v1: v1.checkout.sessions.retrieve(link_id))
        intent_id = session.id_of("payment_intent")
        intent = self._read(calls.retrieve_intent(intent_id)) if intent_id else None
        return objects.session_link(session, intent)

    def read_payment(self, payment_id: str, alias: str = "") -> PaymentFact | None:
        intent = self._find(calls.retrieve_intent(payment_id))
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

    def read_payouts(
        self, marker: str, payout_id: str = "", payment_ids: Sequence[str] = ()
    ) -> list[PayoutFact]:
        if payout_id:
            transfer = self._find(lambda v1: v1.transfers.retrieve(payout_id))
            return [objects.payout(transfer)] if transfer else []
        rows = self._transfers_in(marker)
        for payment_id in payment_ids:
            rows += self._charge_and_transfers(payment_id)[1]
        return _marked(marker, rows)

    def read_balances(self) -> dict[str, BalanceFact]:
        read = partial(call_stripe, self._http, self.account, lambda v1: v1.balance.retrieve())
        return objects.balances(_document(self._if_allowed("balance", read)), self.rules.payouts)

    def list_payments(
        self, start: datetime, end: datetime, link_age: timedelta = LATE_PAYMENT
    ) -> Iterator[PaymentFact]:
        query = _created(start - link_age, end) | {"expand": [f"data.{calls.WITH_FEE}"]}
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

    def list_movements(self, start: datetime, end: datetime) -> Iterator[MovementFact]:
        made = _created(start - movements.MAY_FAIL_FOR, end)
        made["expand"] = ["data.failure_balance_transaction"]
        payouts = self._list(lambda v1, page: v1.payouts.list(page | made), WHOLE_LIST)
        yield from read_each(payouts, movements.settlement)
        query = _created(start, end) | {"type": "adjustment"}
        rows = self._list(lambda v1, page: v1.balance_transactions.list(page | query), WHOLE_LIST)
        yield from read_each(rows, movements.dispute_fee)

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


def _is_replay(headers: Mapping[str, str]) -> bool:
    return headers.get("Idempotent-Replayed") == "true"


def _is_stored(outcome: Outcome) -> bool:
    return isinstance(outcome, Refused) and outcome.replayed


def _marked(marker: str, rows: list[Document]) -> list[PayoutFact]:
    payouts = {payout.id: payout for payout in map(objects.payout, rows)}
    return [payout for payout in payouts.values() if payout.marker == marker]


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
