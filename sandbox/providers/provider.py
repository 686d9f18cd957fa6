"""What each fake must supply to speak its provider's protocol."""

import hashlib
import json
import math
import re
import time
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import ClassVar, Literal
from urllib.parse import parse_qsl, urlencode, urlsplit

from .bank import Bank
from .keys import Keys, variable
from .outbox import Outbox, Policy
from .store import Record, Store
from .wire import Call, ErrorReply, Json, Operation, Reply, json_object

Handler = Callable[..., Json | Reply]
# "METHOD /path/*", where each * is passed to the handler.
Routes = list[tuple[str, Operation, Handler]]
Trouble = Literal["rate_limit", "error", "unavailable", "conflict", "no_route"]


class Provider(Bank):
    """One account at a provider. The launcher and the contract suite read what it declares."""

    title: ClassVar[str]
    keys: ClassVar[Keys]
    # An account's API is at /NAME + `api_path`, and `routes` are below that + `routes_path`.
    api_path: ClassVar[str] = ""
    routes_path: ClassVar[str] = ""
    # By currency: a sum in ISO minor units, and the value that must stand for it in a request's
    # `amount_fields`. The contract suite does most of its work in the first currency.
    wire_amounts: ClassVar[Mapping[str, tuple[int, object]]]
    amount_fields: ClassVar[tuple[str, ...]] = ("amount",)
    # The fields of a reply that the fault `unknown_status` replaces.
    status_fields: ClassVar[tuple[str, ...]] = ("status",)
    # None: for ever.
    key_seconds: float | None = None
    # The statuses that its settlements can have. Where there is only one, it is a withdrawal.
    settlement_statuses: ClassVar[tuple[str, ...]] = ()
    settles_to_wallet = False
    has_disputes = False
    has_inquiries = False
    partial_refunds = True
    reverses_unpaid_links = False
    # Whether a key is refused to others while its first request runs.
    locks_keys = False

    def __init__(
        self, name: str, store: Store, outbox: Outbox, url: str, env: Mapping[str, str]
    ) -> None:
        super().__init__(name, store, url)
        self.outbox = outbox
        self.prefix = f"/{name}{self.api_path}{self.routes_path}"
        self._env = env
        self._routes = [
            (re.compile(pattern.replace("*", "([^/]+)")), operation, handler)
            for pattern, operation, handler in self.routes()
        ]
        outbox.register(name, self.webhook_policy())

    @staticmethod
    def destination(number: int) -> dict[str, str]:
        """Where a seller can be paid: another place for each number. Empty without payouts."""
        return {}

    @staticmethod
    @abstractmethod
    def sign(body: bytes, secrets: Sequence[str], now: int) -> dict[str, str]:
        """The headers that make a webhook authentic. There is at least one secret."""

    @abstractmethod
    def routes(self) -> Routes: ...

    @abstractmethod
    def trouble(self, kind: Trouble) -> Json:
        """The body of an error that is not about the request's content."""

    @abstractmethod
    def refusal(self, operation: Operation, code: str | None) -> ErrorReply:
        """A definite no that this provider could give to a well-formed request."""

    def authenticate(self, call: Call) -> None:
        if not self.has_key(call):
            raise ErrorReply(401, {"message": "The key is not this account's."})

    def webhook_policy(self) -> Policy:
        return Policy(self.signature)

    def signature(self, body: bytes) -> dict[str, str]:
        secrets = self.webhook_secrets
        return self.sign(body, secrets, int(time.time())) if secrets else {}

    def dashboard_link(self, amount: int, currency: str) -> Record:
        return self.new_link(None, amount, currency)

    def dashboard_payout(self, amount: int, currency: str) -> Record:
        return self.payout(None, amount, currency, self.destination(0))

    def dashboard_refund(self, charge: Record, amount: int) -> Record:
        return self.refund(None, charge, amount)

    def return_url(self, link: Record, charge: Record) -> str | None:
        url: str | None = link.data.get("return_url")
        return url

    def way_back(self, link: Record) -> str | None:
        """Where a customer goes who leaves the page without having paid."""
        url: str | None = link.data.get("error_url") or link.data.get("return_url")
        return url

    def parse(self, call: Call) -> None:
        call.query = dict(parse_qsl(call.raw_query))
        call.body = json_object(call.raw_body)

    def route(self, call: Call) -> tuple[Operation, Callable[[], Json | Reply]] | None:
        line = f"{call.method} {call.path.removeprefix(self.prefix)}"
        for pattern, operation, handler in self._routes:
            if match := pattern.fullmatch(line):
                return operation, lambda: handler(call, *match.groups())  # noqa: B023
        return None

    def setting(self, ending: str) -> str:
        """One of the account's variables, by the end of its name."""
        return self._env.get(variable(self.name, ending), "").strip()

    @property
    def countries(self) -> list[str]:
        """Empty for wherever the provider works."""
        return self.setting("COUNTRIES").upper().replace(",", " ").split()

    @property
    def webhook_secrets(self) -> list[str]:
        parts = self.setting(self.keys.webhook_secret).split(",")
        return [part.strip() for part in parts if part.strip()]

    def has_key(self, call: Call) -> bool:
        key = self.setting(self.keys.secret_key)
        return bool(key) and call.headers.get("authorization") == f"Bearer {key}"

    def emit(self, type: str, subject: Record, payload: Json) -> None:
        self.outbox.emit(self.name, type, subject.id, payload)

    # Repeats

    def honours_key(self, call: Call) -> bool:
        return False

    def key_mismatch(self, call: Call) -> Reply:
        raise NotImplementedError

    def is_repeat(self, call: Call, operation: Operation) -> bool:
        """Whether the provider has already given its answer to this request."""
        return self.recall(call) is not None

    def recall(self, call: Call) -> Reply | None:
        if not self.honours_key(call) or self.switches.ignores_keys:
            return None
        row = self.store.run(
            "SELECT * FROM keys WHERE provider = ? AND key = ?", self.name, call.key
        ).fetchone()
        if not row or (self.key_seconds and row["stored_at"] + self.key_seconds < self.store.now()):
            return None
        if row["fingerprint"] != _fingerprint(call):
            return self.key_mismatch(call)
        return Reply(row["status"], json.loads(row["body"]), self.replay_headers(row["status"]))

    def replay_headers(self, status: int) -> dict[str, str]:
        return {}

    def remember(self, call: Call, reply: Reply) -> None:
        if self.honours_key(call):
            self.store.run(
                "REPLACE INTO keys VALUES (?, ?, ?, ?, ?, ?)",
                *(self.name, call.key, _fingerprint(call)),
                *(reply.status, reply.content().decode(), self.store.now()),
            )

    def rate_limit_headers(self, seconds: float) -> dict[str, str]:
        return {"Retry-After": str(math.ceil(seconds))}

    def reworded(self, reply: Reply) -> Reply:
        """The last word on any reply of the API."""
        return reply

    def server_error(self, call: Call, status: int, *, first: bool) -> Reply:
        """A 5xx. `first` says that no earlier request has been answered under this key."""
        return Reply(status, self.trouble("error"))


def _fingerprint(call: Call) -> str:
    return hashlib.sha256(json.dumps([call.path, call.body], sort_keys=True).encode()).hexdigest()


def with_query(url: str | None, **fields: object) -> str | None:
    if not url:
        return None
    parts = urlsplit(url)
    return parts._replace(query="&".join(filter(None, [parts.query, urlencode(fields)]))).geturl()
