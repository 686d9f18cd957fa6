"""The service's API, behind a balancer that does not know which web server is alive."""

import itertools
from collections.abc import Iterator, Sequence

import httpx

from sandbox.drill.clock import Clock
from sandbox.drill.history import Answer, Request, Row, Story
from sandbox.drill.script import LEASE_SECONDS

PAGE_SIZE = 500


class Unexpected(Exception):
    """The service said something that its contract does not allow here."""


class Api:
    def __init__(self, urls: Sequence[str], api_key: str, clock: Clock) -> None:
        self.urls = urls
        self._clock = clock
        self._turns = itertools.count()
        self._http = httpx.Client(
            headers={"Authorization": f"Bearer {api_key}"},
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=0),
            trust_env=False,
        )

    def close(self) -> None:
        self._http.close()

    def send(self, story: Story, request: Request, tried: int = 0, url: str = "") -> Answer | None:
        """One try, which goes into the history. None unless the answer is final."""
        line = f"POST {request.path} key {request.key}"
        try:
            answer = self._exchange("POST", request.path, tried, url, request)
        except httpx.TransportError as error:
            story.note(f"{line}: no answer ({type(error).__name__})")
            return None
        story.note(f"{line}: {answer}")
        if answer.status >= 500 and answer.status != 503:
            story.complaints.append(("unexpected_answer", f"{line} was answered {answer}."))
        if not answer.is_final:
            return None
        request.answers.append(answer)
        return answer

    def insist(self, story: Story, request: Request, url: str = "") -> Answer:
        """Retry under the same key until the answer is final."""
        tries = self._clock.tries(f"an answer to POST {request.path}")
        return next(answer for tried in tries if (answer := self.send(story, request, tried, url)))

    def get(self, path: str) -> Row:
        for tried in self._clock.tries(f"an answer to GET {path}"):
            try:
                answer = self._exchange("GET", path, tried)
            except httpx.TransportError:
                continue
            if answer.status != 503:
                break
        if not answer.ok:
            raise Unexpected(f"GET {path} was answered {answer}.")
        return answer.data

    def everything(self, kind: str) -> Iterator[Row]:
        path: str | None = f"{kind}?limit={PAGE_SIZE}"
        while path:
            page = self.get(path)
            yield from page["results"]
            path = page["next"] and page["next"].partition("/api/")[2]

    def _exchange(
        self, method: str, path: str, tried: int, url: str = "", request: Request | None = None
    ) -> Answer:
        url = url or self.urls[next(self._turns) % len(self.urls)]
        response = self._http.request(
            method,
            f"{url}/api/{path}",
            json=request.body if request else None,
            headers={"Idempotency-Key": request.key} if request else None,
            # At first shorter than a freeze, so that a retry overtakes the frozen request.
            timeout=LEASE_SECONDS * min(tried + 1, 5),
        )
        wait = response.headers.get("Retry-After")
        replayed = response.headers.get("Idempotent-Replayed") == "true"
        return Answer(response.status_code, response.content, replayed, wait and float(wait))
