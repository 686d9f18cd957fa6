"""Each kind of stored value, without a customer's details. Ids, codes and amounts are not read."""

import json
import re
from dataclasses import dataclass
from typing import Any

from django.conf import settings

from backoffice.erasure.spellings import Details, words_of
from payments.models.erasure import ERASABLE_PARAMETERS, ERASED
from payments.sentences import Said, from_json

# The fields of the API's objects and errors that hold what somebody wrote.
_FREE_TEXT = {"description", "return_url", "url", "reason", "detail", "cause"}
# The members of a stored sentence that are ours.
_CODES = {"sentence", "account", "currency", "time", "by"}
_HOLDS_A_NAME = re.compile(r"name|nom", re.IGNORECASE)


@dataclass(frozen=True)
class Cleaner:
    details: Details
    # The row is of the customer's own order, so whatever it holds as the customer is theirs.
    is_own: bool

    def contact(self, value: str) -> str:
        return "" if self.is_own or self.details.erase(value) == ERASED else value

    def text(self, value: str) -> str:
        if isinstance(value, Said):
            return from_json(self._sentence(value.parts))
        return self.details.erase(value)

    def destination(self, value: dict[str, str] | None) -> dict[str, str] | None:
        """Of a refund that was sent as a payout."""
        return value and {k: ERASED if self.is_own else self.text(v) for k, v in value.items()}

    def anything(self, value: Any, name: str = "") -> Any:
        """JSON whose shape is the shop's or a provider's."""
        match value:
            case dict():
                return {self.text(key): self.anything(each, key) for key, each in value.items()}
            case list():
                return [self.anything(each, name) for each in value]
            case str() if _HOLDS_A_NAME.search(name) and self._is_part_of_name(value):
                return ERASED
            case str():
                return self.text(value)
            case int() if self.text(str(value)) == ERASED:
                return ERASED
        return value

    def shown(self, value: Any, name: str = "") -> Any:
        """An object as the API shows it, in an event or a stored answer."""
        match value:
            case dict() if name == "metadata":
                return self.anything(value)
            case dict() if name == "customer":
                return {key: self.contact(each) for key, each in value.items()}
            case dict():
                members = {key: self.shown(each, key) for key, each in value.items()}
                if value.get("destination") and str(value.get("id")).startswith("ref_"):
                    members["destination"] = self.destination(value["destination"])
                return members
            case list():
                return [self.shown(each) for each in value]
            case str() if name in _FREE_TEXT:
                return self.text(value)
        return value

    def answer(self, body: bytes | None) -> bytes | None:
        try:
            before = json.loads(body or b"")
        except ValueError:
            return body
        after = self.shown(before)
        if after == before:
            return body
        return json.dumps(after, separators=(",", ":"), ensure_ascii=False).encode()

    def parameters(self, values: dict[str, Any]) -> dict[str, Any]:
        def cleaned(name: str, value: Any) -> Any:
            if name == "destination":
                return self.destination(value)
            is_theirs = name in ("email", "phone", "name") and self.is_own
            if is_theirs and value not in ("", settings.PAYONCE_FALLBACK_EMAIL):
                return ERASED
            return self.text(value)

        return values | {n: cleaned(n, values[n]) for n in ERASABLE_PARAMETERS if n in values}

    def _sentence(self, value: Any) -> Any:
        match value:
            case dict():
                return {k: v if k in _CODES else self._sentence(v) for k, v in value.items()}
            case list():
                return [self._sentence(each) for each in value]
        return self.details.erase(value) if isinstance(value, str) else value

    def _is_part_of_name(self, value: str) -> bool:
        """As under `first_name`. In other text, a first name alone may be anybody's."""
        words = set(words_of(value))
        return bool(words) and words <= self.details.name_parts()
