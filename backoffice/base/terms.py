"""What was typed into the search box, in each of the forms that an index can look up."""

import re
import unicodedata
from contextlib import suppress
from functools import cached_property
from uuid import UUID

from django.db.models import Q
from django.db.models.functions import Lower
from django.db.models.lookups import Exact
from phonenumbers import COUNTRY_CODE_TO_REGION_CODE

from backoffice.base.secrecy import safe_text
from payments.models.searching import fold
from payments.phones import clean_phone, without_separators

_LONGEST = 2000
# No reference and name are longer together.
_LONGEST_TEXT = 500
_QUOTES = "\"'“”‘’«»<>"


class Terms:
    def __init__(self, typed: str) -> None:
        self.typed = typed[:_LONGEST].replace("\0", "").strip()
        self.text = _visible(self.typed).strip().strip(_QUOTES).strip() or self.typed
        self.safe_text = safe_text(self.typed)

    @property
    def for_address(self) -> str:
        """The search as a link repeats it. A pasted token gives way to the id that it holds."""
        is_secret = self.safe_text != self.typed
        return " ".join(self.ids) if is_secret and self.ids else self.safe_text

    @cached_property
    def words(self) -> list[str]:
        """What a row's folded text must contain. Each is long enough for the index."""
        if len(self.typed) > _LONGEST_TEXT:
            return []
        typed = (_visible(word).strip(_QUOTES) for word in re.split(r"[\s,]+", self.typed))
        folded = {word.strip() for word in fold([word.removeprefix("#") for word in typed])}
        # The spaces make a short one a whole word, such as the surname Ba.
        return sorted(word if len(word) >= 3 else f" {word} " for word in folded if word)

    @property
    def whole_words(self) -> str:
        """The words that are too short to be found within another, for the page to say so."""
        short = (word.strip() for word in self.words if word.startswith(" "))
        return "" if self.phones else ", ".join(short)

    @cached_property
    def spellings(self) -> list[str]:
        """An index finds only the exact text, so the likely ones are all tried."""
        bare = unicodedata.normalize("NFC", self.text).removeprefix("#").strip()
        unescaped = re.sub(r'\\(["\\])', r"\1", self.typed[1:-1]) if self.typed[:1] == '"' else ""
        likely = {self.typed, self.text, unescaped, bare, bare.upper(), bare.lower(), bare.title()}
        return sorted(likely - {""})

    @cached_property
    def ids(self) -> list[str]:
        """Our ids, even within a pasted address or token."""
        return re.findall(r"[a-z]{2,3}_[0-9a-f]{32}", self.text.lower())

    @cached_property
    def uuids(self) -> list[UUID]:
        with suppress(ValueError):
            return [UUID(self.text)]
        return []

    @cached_property
    def email(self) -> str:
        return self.text.lower().removeprefix("mailto:") if "@" in self.text else ""

    @cached_property
    def phones(self) -> list[str]:
        with suppress(ValueError):
            return [clean_phone(self.text.removeprefix("tel:"))]
        digits = without_separators(self.text)
        if not re.fullmatch("[0-9]{6,15}", digits):
            return []
        # Customers give their number without its country, and some with a 0 that E.164 drops.
        national = {digits, digits.removeprefix("0")}
        return [f"+{code}{n}" for code in ("", *COUNTRY_CODE_TO_REGION_CODE) for n in national]

    @property
    def by_name(self) -> Q:
        return Q(id__in=self.ids) | Q(reference__in=self.spellings)

    @property
    def by_contact(self) -> Q:
        """The orders with this email or phone."""
        found = Q(pk__in=[])
        # The second half of each is its partial index's own condition.
        if self.email:
            found |= Q(Exact(Lower("customer_email"), self.email)) & ~Q(customer_email="")
        if self.phones:
            found |= Q(customer_phone__in=[*self.phones, self.text]) & ~Q(customer_phone="")
        return found

    @property
    def at_provider(self) -> Q:
        # The second half is the partial index's own condition.
        return Q(provider_id__in=self.spellings) & ~Q(provider_id="")


def _visible(text: str) -> str:
    return "".join(c for c in text if unicodedata.category(c) not in ("Cf", "Cc"))
