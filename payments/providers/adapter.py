"""What the adapters share: their connections, and how a failed call becomes an outcome."""

import json
import logging
import re
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import ClassVar
from urllib.parse import urlencode

from payments.providers.destinations import BadDestination, Text, require_fields
from payments.providers.http import Http, Reply, Unauthorized, Unprocessed
from payments.providers.interface import Account, LookUpNotAllowed, Provider, Unavailable
from payments.providers.outcomes import EMAIL_REFUSED, NO_FUNDS, NotSent, Outcome, Refused, Unknown
from payments.providers.requests import Request, SendPayout, SendRefund, StartPayment
from payments.providers.signatures import split_secrets

logger = logging.getLogger(__name__)

_BAD_EMAIL = re.compile(r"valid[^.]*e-?mail|e-?mail[^.]*(valid|required)", re.IGNORECASE)
# Words that tell of an earlier send, or of trouble whose end the provider does not know itself.
_NO_VERDICT = re.compile(
    r"duplicate|already exist|unique reference|idempotency.mismatch"
    r"|error occurr?ed|timed? ?out|went wrong",
    re.IGNORECASE,
)


class Adapter(Provider):
    # A pattern for the code or the words with which the provider says that we lack the funds.
    no_funds_words: ClassVar[str] = ""
    # The header, if any, that says when a rate limit ends where `Retry-After` does not.
    rate_limit_header: ClassVar[str] = ""

    def __init__(self, account: Account) -> None:
        super().__init__(account)
        self._http = Http(self.name, account, self.rate_limit_header)
        self._webhook_secrets = split_secrets(account.webhook_secret)

    def clean_destination(self, destination: Mapping[str, str]) -> dict[str, str]:
        if not self.rules.payouts:
            raise BadDestination(
                "provider",
                Text(
                    f"{self.rules.title} pays no sellers. Choose another.",
                    f"{self.rules.title} ne paie aucun vendeur. Choisissez-en un autre.",
                ),
            )
        require_fields(destination, self.rules.destination)
        return self._clean({name: text for name, text in destination.items() if text.strip()})

    def _clean(self, typed: Mapping[str, str]) -> dict[str, str]:
        """`typed` has every required field of the rules, no other than theirs, and no blank."""
        return {name: text.strip() for name, text in typed.items()}

    def send(self, request: Request, deadline: float) -> Outcome:
        try:
            outcome = self._send(request, deadline)
            return self._naming_a_lack_of_funds(request, _naming_a_bad_email(request, outcome))
        except Unprocessed as error:
            return NotSent(str(error), error.retry_after_seconds)
        except Unavailable as error:
            return Unknown(str(error))
        except Exception as error:
            # Our own fault may have come after the provider acted.
            logger.exception("The %s adapter failed on a %s", self.name, request.kind)
            return Unknown(f"The adapter failed ({type(error).__name__})")

    @abstractmethod
    def _send(self, request: Request, deadline: float) -> Outcome:
        """Make one call that changes something. `Unavailable` means an unknown outcome."""

    def _naming_a_lack_of_funds(self, request: Request, outcome: Outcome) -> Outcome:
        if isinstance(outcome, Refused) and isinstance(request, SendRefund | SendPayout):
            words = self.no_funds_words
            if words and re.search(words, f"{outcome.code}. {outcome.message}", re.IGNORECASE):
                return replace(outcome, code=NO_FUNDS, provider_code=outcome.code)
        return outcome

    def _unsupported(self, request: Request) -> Refused:
        return Refused("not_supported", f"{self.rules.title} has no {request.kind} operation.")

    def _headers(self, body: bytes) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.account.secret_key}", "Accept": "application/json"}

    def _get(self, path: str, query: Mapping[str, str | int] | None = None) -> Reply:
        url = self.account.api_url + path + (f"?{urlencode(query)}" if query else "")
        return self._http.exchange("GET", url, self._headers(b""))

    def _get_if_allowed(self, path: str, query: Mapping[str, str | int]) -> Reply:
        return self._if_allowed(f"{path.strip('/')} list", lambda: self._get(path, query))

    def _if_allowed(self, thing: str, read: Callable[[], Reply]) -> Reply:
        """For what an account may lack the route or the right to read."""
        denied = LookUpNotAllowed(f"{self.rules.title} does not let this account read its {thing}")
        try:
            reply = read()
        except Unauthorized:
            # A wrong key is mended soon, and must not pass for a look-up that will never work.
            self.check_credentials()
            raise denied from None
        if reply.status in (404, 405):
            raise denied
        return reply

    def _post(
        self,
        path: str,
        fields: Mapping[str, object] | None,
        deadline: float,
        headers: Mapping[str, str] | None = None,
    ) -> Reply:
        # Sorted: a stored request comes back in another order, and a resend must be the same bytes.
        body = json.dumps(fields, sort_keys=True).encode() if fields else b""
        headers = {**self._headers(body), **(headers or {})}
        if body:
            headers["Content-Type"] = "application/json"
        return self._http.exchange("POST", self.account.api_url + path, headers, body, deadline)


def _naming_a_bad_email(request: Request, outcome: Outcome) -> Outcome:
    """Not every provider has a code for it, so their words are read too."""
    if isinstance(outcome, Refused) and isinstance(request, StartPayment) and request.email:
        is_about_it = _BAD_EMAIL.search(f"{outcome.code}. {outcome.message}")
        return replace(outcome, code=EMAIL_REFUSED) if is_about_it else outcome
    return outcome


def refusal(reply: Reply, code: str, message: str) -> Refused | Unknown:
    """A provider's own error as an outcome: a refusal only if it is a plain no."""
    if reply.status in (400, 404, 422) and message and not _NO_VERDICT.search(f"{code} {message}"):
        return Refused(code, message)
    return Unknown(f"HTTP {reply.status}: {message or 'no reason given'}")


@contextmanager
def looking_before_sending() -> Iterator[None]:
    """If a look-up ahead of a send fails, nothing was sent."""
    try:
        yield
    except Unavailable as error:
        raise Unprocessed(str(error), error.retry_after_seconds) from None


@contextmanager
def looking_after_sending() -> Iterator[None]:
    """If a look-up after a send is turned away, the send has still left."""
    try:
        yield
    except Unprocessed as error:
        raise Unavailable(str(error)) from None
