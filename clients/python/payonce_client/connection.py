"""Python values into requests to one service, and its answers into objects."""

import json
import re
import uuid
from collections.abc import Callable, Iterator, Mapping
from datetime import date
from typing import Any, TypeVar
from urllib.parse import quote

import httpx

from payonce_client import retries
from payonce_client.reading import Json

T = TypeVar("T")
Fields = Mapping[str, Any]

_VISIBLE_ASCII = re.compile(r"[!-~]{1,255}")


class Connection:
    """In each call, `read` makes the object, and `ids` take the places of `{}` in the path."""

    def __init__(
        self,
        url: str,
        api_key: str,
        timeout_seconds: float,
        max_wait_seconds: float,
        transport: httpx.BaseTransport | None,
    ) -> None:
        if not re.match(r"https?://[^/]", url.strip(), re.IGNORECASE):
            raise ValueError("PayOnce's address must start with https:// or http://.")
        if not _VISIBLE_ASCII.fullmatch(api_key.strip()):
            raise ValueError("The API key is empty, or has characters that no key has.")
        if not (timeout_seconds > 0 and max_wait_seconds > 0):
            raise ValueError("timeout_seconds and max_wait_seconds must be above zero.")
        address = httpx.URL(url.strip())
        self._limits = timeout_seconds, max_wait_seconds
        self._http = httpx.Client(
            base_url=address.copy_with(
                path=address.path.rstrip("/").removesuffix("/api") + "/api/"
            ),
            headers={"Authorization": f"Bearer {api_key.strip()}", "User-Agent": "payonce-client"},
            transport=transport,
        )

    def close(self) -> None:
        self._http.close()

    def post(self, read: Callable[[Json], T], path: str, fields: Fields, *ids: str) -> T:
        body = _for_the_api(fields)
        key = body.pop("idempotency_key", None)
        if key is None:
            key = str(uuid.uuid4())
        elif not (isinstance(key, str) and _VISIBLE_ASCII.fullmatch(key)):
            raise ValueError("idempotency_key must be a str of 1 to 255 visible ASCII characters.")
        headers = {"Idempotency-Key": key, "Content-Type": "application/json"}
        content = json.dumps(body, allow_nan=False)
        return read(self._send("POST", _filled(path, ids), headers=headers, content=content))

    def get(self, read: Callable[[Json], T], path: str, query: Fields, *ids: str) -> T:
        return read(self._send("GET", _filled(path, ids), params=_for_the_api(query)))

    def pages(self, read: Callable[[Json], T], path: str, query: Fields, *ids: str) -> Iterator[T]:
        for page in self.raw_pages(path, query, *ids):
            yield from map(read, page["results"])

    def raw_pages(self, path: str, query: Fields, *ids: str) -> Iterator[Json]:
        while True:
            page = self.get(dict, path, query, *ids)
            yield page
            if not page["next"]:
                return
            # Only its query. `next` names the service's public host, which need not be the one
            # that was trusted with the API key.
            query = httpx.URL(page["next"]).params

    def _send(self, method: str, path: str, **parts: Any) -> Json:
        request = self._http.build_request(method, path, **parts)
        return retries.send(self._http, request, *self._limits)


def _for_the_api(fields: Fields) -> Json:
    return {name.removesuffix("_"): _plain(value) for name, value in fields.items()}


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {name: _plain(inner) for name, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value.isoformat() if isinstance(value, date) else value


def _filled(path: str, ids: tuple[str, ...]) -> str:
    # Dots too: an id of ".." must not lead to another call.
    return path.format(*(quote(each, safe="").replace(".", "%2E") for each in ids))
