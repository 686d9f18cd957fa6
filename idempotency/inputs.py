"""The headers and cookies that a view reads. Any of them may be what tells its callers apart."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any

from django.conf import settings
from django.http import HttpHeaders, HttpRequest, HttpResponseBase

COOKIE = "cookie "
HEADER_NAME = re.compile(r"[\w-]+")
# These say nothing of who calls, and may differ between two tries of one request.
ROUTINE = re.compile(
    r"HTTP_(ACCEPT.*|CONTENT_.*|SEC_.*|HOST|USER_AGENT|REFERER|ORIGIN|COOKIE|CONNECTION|DATE"
    r"|CACHE_CONTROL|PRAGMA|PRIORITY|VIA|BAGGAGE|CF_RAY|.*_IP|.*FORWARDED(_FOR|_HOST|_PORT|_PROTO)?"
    r"|.*(REQUEST_ID|CORRELATION|TRACE|RETRY|[CX]SRF|IDEMPOTENCY).*)"
)


class Inputs:
    """Notes each look-up in the request's `META`, `headers` and `COOKIES` from now on."""

    def __init__(self, request: HttpRequest) -> None:
        # As in META, or "cookie NAME".
        self.read: set[str] = set()
        self._request = request
        self._meta, self._cookies = request.META, request.COOKIES
        request.META = NotedDict.of(self._meta, self.read, "")
        request.COOKIES = NotedDict.of(self._cookies, self.read, COOKIE)
        request.headers = NotedHeaders(request, self.read)  # type: ignore[assignment]

    def start_again_from(self, names: Iterable[str]) -> None:
        self.read.clear()
        self.read.update(names)

    def digests(self, key: str, response: HttpResponseBase) -> dict[str, str]:
        """What the response depends on. The values are hashed, as they may be secrets."""
        names = set(self.read)
        if response.has_header("Vary"):
            names.update(map(_meta_name, HEADER_NAME.findall(response["Vary"])))
        return {name: self._digest(key, name) for name in names if self._matters(name)}

    def first_change(self, key: str, digests: Mapping[str, str]) -> str | None:
        """The name, as a client knows it, of an input that is not what it was."""
        for name, digest in digests.items():
            if digest != self._digest(key, name):
                header = name.removeprefix("HTTP_").replace("_", "-").title()
                return name if name.startswith(COOKIE) else f"header {header}"
        return None

    def finish(self) -> None:
        """Hand the view's additions back to the WSGI environment, which a server may log."""
        self._meta.update(self._request.META)

    def _matters(self, name: str) -> bool:
        if not name.startswith(COOKIE):
            return name.startswith("HTTP_") and not ROUTINE.fullmatch(name)
        cookie = name.removeprefix(COOKIE)
        djangos = (
            settings.CSRF_COOKIE_NAME,
            settings.LANGUAGE_COOKIE_NAME,
            settings.SESSION_COOKIE_NAME,
            "messages",
        )
        # A cookie that was missing may be one that the answer sets.
        return cookie in self._cookies and cookie not in djangos and cookie.isprintable()

    def _digest(self, key: str, name: str) -> str:
        values = self._cookies if name.startswith(COOKIE) else self._meta
        value = values.get(name.removeprefix(COOKIE), "")
        return hashlib.sha256(f"{key} {value}".encode(errors="backslashreplace")).hexdigest()[:32]


class NotedDict(dict[str, Any]):
    read: set[str]
    prefix: str

    @classmethod
    def of(cls, values: Mapping[str, Any], read: set[str], prefix: str) -> "NotedDict":
        noted = cls(values)
        noted.read, noted.prefix = read, prefix
        return noted

    def __getitem__(self, name: str) -> Any:
        self.read.add(f"{self.prefix}{name}")
        return dict.__getitem__(self, name)

    def get(self, name: str, default: Any = None) -> Any:
        self.read.add(f"{self.prefix}{name}")
        return dict.get(self, name, default)


class NotedHeaders(Mapping[str, str]):
    def __init__(self, request: HttpRequest, read: set[str]) -> None:
        self._meta, self._read = request.META, read
        self._made_before = vars(request).get("headers")

    @cached_property
    def _headers(self) -> Mapping[str, str]:
        """As Django does, from what `META` holds when they are first used."""
        return self._made_before or HttpHeaders(self._meta)

    def __getitem__(self, name: str) -> str:
        self._read.add(_meta_name(name))
        return self._headers[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._headers)

    def __len__(self) -> int:
        return len(self._headers)

    def __repr__(self) -> str:
        return repr(self._headers)

    def copy(self) -> "NotedHeaders":
        return self


def _meta_name(header: str) -> str:
    return f"HTTP_{header.upper().replace('-', '_')}"
