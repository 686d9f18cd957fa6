"""The calls that we make to Wave."""

import re
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import partial
from itertools import islice

from payments.money import MAX_AMOUNT, major_units
from payments.phones import country_of
from payments.providers import requests
from payments.providers.adapter import (
    Adapter,
    looking_after_sending,
    looking_before_sending,
)
from payments.providers.destinations import Field, Reach, Text, clean_mobile
from payments.providers.documents import Document, Unreadable, fee_of, minor_units, read_each
from payments.providers.facts import (
    BalanceFact,
    LinkFact,
    MovementFact,
    Notification,
    PaymentFact,
    PayoutFact,
    RefundFact,
)
from payments.providers.http import segment
from payments.providers.interface import (
    LATE_PAYMENT,
    Account,
    Limits,
    LookUpNotAllowed,
    Resend,
    Rules,
    Variables,
)
from payments.providers.methods import WAVE, Method
from payments.providers.outcomes import Accepted, NotSent, Outcome, Refused
from payments.providers.owners import payout_text
from payments.providers.paging import SEARCH, WHOLE_LIST, Patience, retried
from payments.providers.signatures import read_event, require_match, sign, verify_timestamped
from payments.providers.wave import movements, objects, replies
from payments.providers.wave.statement import REFUND, SESSION, Page, PageRefused, Statement, kind
from payments.scratch import Scratch

_SESSIONS = "/v1/checkout/sessions"
_XOF = {"XOF": Limits(1, MAX_AMOUNT)}
_APP = Method("wave", _XOF, dict.fromkeys(["SN", "CI", "ML", "BF"], (WAVE,)))
_MOBILE = Field(
    "mobile",
    Text("Wave number", "Numéro Wave"),
    Text(
        "With its country code, as in +221 77 000 00 00.",
        "Avec l’indicatif du pays, par exemple +221 77 000 00 00.",
    ),
)
_LONGEST_REASON = 40


class Wave(Adapter):
    variables = Variables(
        default_api_url="https://api.wave.com",
        secret_key="API_KEY",
        signing_secret="SIGNING_SECRET",
    )
    rules = Rules(
        title="Wave",
        payments=_XOF,
        payouts=_XOF,
        methods=(_APP,),
        destination=(_MOBILE,),
        alias_on_receipt=True,
        closes_links=True,
        shows_payments_in_progress=False,
        partial_refunds=False,
        balance_caveat=movements.CAVEAT,
        resend_start=None,  # a repeat makes a second payable session
        resend_refund=Resend(),
        resend_payout=Resend(),
        resend_after_no_funds=frozenset(),  # Wave may replay the refusal under its key
        example_destinations={
            "SN": {"mobile": "+221770000000"},
            "CI": {"mobile": "+2250700000000"},
            "ML": {"mobile": "+22370000000"},
            "BF": {"mobile": "+22670000000"},
        },
    )
    no_funds_words = f"^{objects.NO_FUNDS_CODE}"

    def __init__(self, account: Account) -> None:
        super().__init__(account)
        self._statement = Statement(self._statement_page)

    @property
    def live(self) -> bool:
        return "_prod_" in self.account.secret_key

    @property
    def methods(self) -> tuple[Method, ...]:
        countries = self.reach.countries
        if countries is None:
            return (_APP,)
        wallets = dict.fromkeys(sorted(countries), (WAVE,))
        return (replace(_APP, countries=wallets),) if wallets else ()

    @property
    def reach(self) -> Reach:
        """A wallet moves no money across a border, and a live key names its wallet's country."""
        reach = super().reach
        if named := re.match("wave_([a-z]{2})_prod_", self.account.secret_key):
            home = frozenset({named[1].upper()})
            return replace(reach, countries=home & (reach.countries or home))
        return reach

    def _clean(self, typed: Mapping[str, str]) -> dict[str, str]:
        return {"mobile": clean_mobile("mobile", typed["mobile"])}

    def check_payable(self, destination: Mapping[str, str], currency: str = "") -> None:
        self.reach.require("mobile", {country_of(destination["mobile"]): _XOF}, currency)

    def _headers(self, body: bytes) -> dict[str, str]:
        headers = super()._headers(body)
        if secret := self.account.signing_secret:
            now = str(int(time.time()))
            headers["Wave-Signature"] = f"t={now},v1={sign(secret, now.encode() + body)}"
        return headers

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
        fields = {
            "client_reference": request.key,
            "amount": str(major_units(request.amount, request.currency)),
            "currency": request.currency,
            "success_url": request.return_url,
            "error_url": request.return_url,
        }
        reply = self._post(_SESSIONS, fields, deadline, {"Idempotency-Key": request.key})
        if not reply.ok:
            return replies.failure(reply)
        url = reply.document.url("wave_launch_url")
        return Accepted(replace(objects.link(reply.document), url=url))

    def _close(self, request: requests.CloseLink, deadline: float) -> Outcome:
        reply = self._post(f"{_SESSIONS}/{segment(request.link_id)}/expire", None, deadline)
        if replies.is_done(reply):
            return Accepted(LinkFact(id=request.link_id, marker="", status="closed"))
        if reply.status != 409:
            return replies.failure(reply)
        # Wave says the same of a session that has expired and of one that was paid.
        with looking_after_sending():
            link = self._link(request.link_id)
        if link.status == "closed" and not link.payments:
            return Accepted(link)
        return Refused("not_open", "The session is paid, or is being paid.")

    def _refund(self, request: requests.SendRefund, deadline: float) -> Outcome:
        # The call takes no amount: asked for a part, Wave would give back everything.
        with looking_before_sending():
            paid = self.read_payment(request.payment_id)
        if paid is None:
            return NotSent("Wave does not show the payment that is to be refunded")
        if (paid.received, paid.currency) != (request.amount, request.currency):
            return Refused("partial_refund", "Wave refunds a payment only in full.")
        path = f"{_SESSIONS}/{segment(paid.id)}/refund"
        reply = self._post(path, None, deadline, {"Idempotency-Key": request.key})
        if replies.is_done(reply):
            return Accepted(objects.refund(paid, request.key))
        return replies.failure(reply)

    def _pay_out(self, request: requests.SendPayout, deadline: float) -> Outcome:
        fields = {
            "client_reference": request.key,
            "receive_amount": str(major_units(request.amount, request.currency)),
            "currency": request.currency,
            "mobile": request.destination["mobile"],
            "name": request.name[:255],
        }
        if text := payout_text(request, _LONGEST_REASON):
            fields["payment_reason"] = text
        headers = {"Idempotency-Key": request.idempotency_key}
        reply = self._post("/v1/payout", fields, deadline, headers)
        return Accepted(objects.payout(reply.document)) if reply.ok else replies.failure(reply)

    def read_link(self, marker: str, link_id: str) -> LinkFact | None:
        if link_id:
            return self._link(link_id)
        links = [objects.link(row) for row in self._search(f"{_SESSIONS}/search", marker)]
        if not links:
            return None
        # Should a reference have several sessions, it is closed only when they all are.
        link = min(links, key=lambda link: (link.status == "closed", not link.payments))
        return replace(link, payments=tuple(paid for each in links for paid in each.payments))

    def _link(self, session_id: str) -> LinkFact:
        return objects.link(replies.document(self._get(f"{_SESSIONS}/{segment(session_id)}")))

    def read_payment(self, payment_id: str, alias: str = "") -> PaymentFact | None:
        session = self._find(f"{_SESSIONS}/{segment(payment_id)}", "checkout-session-not-found")
        return objects.payment(session) if session else None

    def read_refund(self, refund_id: str, currency: str = "") -> RefundFact | None:
        raise LookUpNotAllowed("Wave shows refunds only in its daily statement")

    def read_refunds(self, payment_id: str, alias: str) -> list[RefundFact]:
        raise LookUpNotAllowed("Wave shows refunds only in its daily statement")

    def search_refunds(
        self,
        payment_id: str,
        alias: str,
        start: datetime,
        end: datetime,
        most_rows: int | None = None,
    ) -> list[RefundFact]:
        def read(row: Document) -> RefundFact | None:
            # Trouble with another session must not fail the search. A row that names none may.
            if row.label(SESSION) not in ("", payment_id):
                return None
            return self._listed_refund(row, SEARCH)

        # A bounded search has somebody waiting for it, so it does not queue behind a long one.
        with self._statement.turn() if most_rows is None else nullcontext():
            rows = self._statement.search(payment_id, start, end, most_rows)
            return list(islice(read_each(rows, read), 1))

    def read_payouts(
        self, marker: str, payout_id: str = "", payment_ids: Sequence[str] = ()
    ) -> list[PayoutFact]:
        if not payout_id:
            return [objects.payout(row) for row in self._search("/v1/payouts/search", marker)]
        payout = self._find(f"/v1/payout/{segment(payout_id)}", "not-found")
        return [objects.payout(payout)] if payout else []

    def read_balances(self) -> dict[str, BalanceFact]:
        wallet = replies.document(self._if_allowed("balance", lambda: self._get("/v1/balance")))
        code = wallet.currency()
        available = minor_units(wallet.signed_number("amount"), code)
        return {code: BalanceFact(currency=code, available=available)} if code in _XOF else {}

    # The statement only says where to look: its amounts are signed, and net of fees.

    def list_payments(
        self, start: datetime, end: datetime, link_age: timedelta = LATE_PAYMENT
    ) -> Iterator[PaymentFact]:
        def read(row: Document) -> PaymentFact | None:
            if kind(row) != "api_checkout":
                return None
            paid = self._listed_payment(row, WHOLE_LIST)
            return replace(paid, fee=fee_of(_unsigned(row, "fee"), paid.currency))

        return read_each(self._rows_since(start, end), read)

    def list_refunds(self, start: datetime, end: datetime) -> Iterator[RefundFact]:
        read = partial(self._listed_refund, patience=WHOLE_LIST)
        return read_each(self._rows_since(start, end), read)

    def list_payouts(self, start: datetime, end: datetime) -> Iterator[PayoutFact]:
        seen = Scratch()

        def read(row: Document) -> list[PayoutFact] | None:
            if kind(row) not in ("api_payout", "api_payout_reversal"):
                return None
            reference = row.label("client_reference")
            payout_id = "" if reference else row.label("transaction_id")
            payouts = retried(partial(self.read_payouts, reference, payout_id), WHOLE_LIST)
            if not payouts:
                raise Unreadable("Wave's statement has a payout that its look-up lacks")
            return payouts

        for payouts in read_each(self._rows_since(start, end), read):
            yield from (payout for payout in payouts if payout.id not in seen)
            for payout in payouts:
                seen.add(payout.id)

    def list_movements(self, start: datetime, end: datetime) -> Iterator[MovementFact]:
        payment_of = partial(self._listed_payment, patience=WHOLE_LIST)
        read = partial(movements.movement, payment_of=payment_of)
        return read_each(self._rows_since(start, end), read)

    def _listed_refund(self, row: Document, patience: Patience) -> RefundFact | None:
        if kind(row) != REFUND:
            return None
        refund = objects.refund(self._listed_payment(row, patience), at=row.time("timestamp"))
        return replace(refund, alias=row.label("transaction_id"))

    def _listed_payment(self, row: Document, patience: Patience) -> PaymentFact:
        session_id = row.required(SESSION)
        if paid := retried(partial(self.read_payment, session_id), patience):
            return paid
        raise Unreadable("Wave's statement has a payment that its session lacks")

    def _rows_since(self, start: datetime, end: datetime) -> Iterator[Document]:
        """Each row costs a look-up, and a day's statement begins at midnight."""
        since = start.replace(microsecond=0)
        rows = self._statement.rows(start, end, WHOLE_LIST)
        return (row for row in rows if (row.time("timestamp") or since) >= since)

    def _statement_page(self, day: date, after: str) -> Page:
        query = {"date": day.isoformat(), **({"after": after} if after else {})}
        reply = self._get("/v1/transactions", query)
        if not reply.ok:
            raise PageRefused(replies.complaint(reply))
        paging = reply.document.child("page_info")
        cursor = str(paging.get("end_cursor") or "")
        return reply.document.rows("items"), paging.flag("has_next_page"), cursor

    def read_webhook(self, body: bytes, headers: Mapping[str, str]) -> Notification:
        secrets = self._webhook_secrets
        if header := headers.get("Wave-Signature"):
            verify_timestamped(body, header, secrets, separator=b"", now=time.time())
        else:
            require_match([headers.get("Authorization", "")], [f"Bearer {s}" for s in secrets])
        return objects.notification(read_event(body))

    def check_credentials(self) -> None:
        self._search(f"{_SESSIONS}/search", "payonce-credentials-check")

    def _find(self, path: str, not_found: str) -> Document | None:
        reply = self._get(path)
        is_missing = not reply.ok and replies.code_and_message(reply)[0] == not_found
        return None if is_missing else replies.document(reply)

    def _search(self, path: str, reference: str) -> list[Document]:
        rows = replies.document(self._get(path, {"client_reference": reference})).rows("result")
        return [row for row in rows if row.required("client_reference") == reference]


def _unsigned(row: Document, name: str) -> Decimal | None:
    return Document({name: row.label(name).removeprefix("-")}).optional_number(name)
