"""One HTTP exchange with a provider, and what its failure proves."""

import re
import time
import weakref
from collections.abc import Mapping
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from functools import cached_property
from urllib.parse import quote

import httpx

from payments.providers.bulkhead import Bulkhead, BulkheadFull
from payments.providers.documents import Document, Unreadable
from payments.providers.interface import Account, Unavailable
from payments.providers.metrics import CALL_SECONDS, CALLS
from payments.providers.recording import Exchange, tell_listeners
from payments.providers.transport import CallTimes, Transport

# One absurd Retry-After must not switch a provider off for days.
MAX_RETRY_AFTER_SECONDS = 900

_RESULTS = {401: "unauthorized", 403: "unauthorized", 429: "rate_limited"}


class Unprocessed(Unavailable):
    """This request never left, or was turned away at the door. Earlier ones may have run."""


class Unauthorized(Unprocessed):
    """HTTP 401 or 403: the key is wrong, or lacks the right to this request."""


class NoVerdict(Unavailable):
    """A status that says nothing of what was done, such as a 500 or a redirect."""

    def __init__(self, status: int, headers: httpx.Headers, retry_after_seconds: float) -> None:
        super().__init__(f"The provider answered HTTP {status}", retry_after_seconds)
        self.headers = headers


@dataclass(frozen=True)
class Reply:
    status: int
    headers: httpx.Headers
    body: bytes

    @property
    def ok(self) -> bool:
        return self.status in (200, 201)

    @cached_property
    def document(self) -> Document:
        try:
            return Document.parse(self.body)
        except Unreadable:
            raise Unreadable(f"HTTP {self.status} with an unreadable body") from None


def segment(name: str) -> str:
    """An id as one step of a path. Ids come from webhooks and operators too."""
    if not name.strip("."):
        raise Unprocessed("The provider's id is missing")
    return quote(name, safe="")


class Http:
    """A provider's connections. Every failure is an `Unavailable` that holds no secret."""

    def __init__(self, provider: str, account: Account, reset_header: str = "") -> None:
        self._reset_header = reset_header
        self._provider = provider
        self._account = account
        self._bulkhead = Bulkhead(account.calls_in_flight, provider=provider.partition("_")[0])
        self._reads = Transport(keep_alive=True)
        # By method, so that throttled polling does not stop customers from paying.
        self._quiet_until: dict[str, float] = {}
        weakref.finalize(self, self._reads.close)

    def exchange(
        self,
        method: str,
        url: str,
        headers: Mapping[str, str],
        body: bytes = b"",
        deadline: float = float("inf"),
    ) -> Reply:
        """Raises `Unprocessed` if the provider cannot have acted, else `Unavailable`."""
        quiet_seconds = self._quiet_until.get(method, 0) - time.monotonic()
        if quiet_seconds > 0:
            self._count("shed")
            raise Unprocessed("The provider asked us to wait", quiet_seconds)
        times = CallTimes(deadline, self._account.timeout_seconds, is_a_send=method != "GET")
        # On a kept connection that the provider has just closed, a send would end as unknown.
        # Even a pool that keeps none can hand one thread's to another, so it is not shared.
        transport = Transport(keep_alive=False) if times.is_a_send else self._reads
        try:
            request = httpx.Request(
                method, url, headers={"User-Agent": "PayOnce", **headers}, content=body
            )
            with self._bulkhead, CALL_SECONDS.timing(self._provider):
                response = transport.perform(request, times)
        except BulkheadFull:
            self._count("shed")
            raise Unprocessed("The provider is slow, and earlier calls still wait", 1) from None
        except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError) as error:
            # The error's name alone: its text can quote the Authorization header.
            cause = type(error).__name__
            if times.bytes_left:
                self._count("lost")
                tell_listeners(Exchange(method, url, headers, body))
                raise Unavailable(f"No whole reply came from the provider ({cause})") from None
            self._count("not_sent")
            if time.monotonic() >= deadline:
                raise Unprocessed("The deadline passed before the request left") from None
            raise Unprocessed(f"The provider could not be reached ({cause})") from None
        reply = (response.status_code, response.headers, response.content)
        tell_listeners(Exchange(method, url, headers, body, *reply))
        return self._admit(method, response)

    def _admit(self, method: str, response: httpx.Response) -> Reply:
        status = response.status_code
        self._count(_RESULTS.get(status) or {2: "ok", 4: "rejected"}.get(status // 100, "error"))
        wait_seconds = _retry_after_seconds(response.headers.get("Retry-After", ""))
        if status == 429:
            # Only here: a provider may send its own header with every reply.
            wait_seconds = wait_seconds or _reset_seconds(response.headers.get(self._reset_header))
            self._quiet_until[method] = time.monotonic() + wait_seconds
            raise Unprocessed("The provider is limiting our rate (HTTP 429)", wait_seconds or 1)
        if status in (401, 403):
            raise Unauthorized(
                f"The provider refused our credentials (HTTP {status}): "
                "check the key, its permissions and the allowed addresses"
            )
        if status // 100 not in (2, 4) or status == 408:
            raise NoVerdict(status, response.headers, wait_seconds)
        body = response.content
        if status >= 400:
            # A refusal's words are stored and shown, and some quote the request.
            body = body.replace(self._account.secret_key.encode(), b"[key]")
        return Reply(status, response.headers, body)

    def _count(self, result: str) -> None:
        CALLS.add(self._provider, result)


def _reset_seconds(header: str | None) -> float:
    """Such a header holds either the seconds that are left, or the Unix time when they end."""
    if not header or not re.fullmatch(r"[0-9]{1,10}(\.[0-9]+)?", header):
        return 0
    seconds = float(header)
    return _bounded(seconds - time.time() if seconds > 10**9 else seconds)


def _retry_after_seconds(header: str) -> float:
    try:
        seconds = float(header)
    except ValueError:
        try:
            seconds = parsedate_to_datetime(header).timestamp() - time.time()
        except (ValueError, OverflowError):
            return 0
    return _bounded(seconds)


def _bounded(seconds: float) -> float:
    return min(seconds, MAX_RETRY_AFTER_SECONDS) if seconds > 0 else 0
