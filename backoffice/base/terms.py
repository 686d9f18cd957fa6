"""What was typed into the search box, in each of the forms that an index can look up."""

import re
import unicodedata
from contextlib import suppress
from functools import cached_property
from uuid import UUID

from django.db.models import Q
from phonenumbers import COUNTRY_CODE_TO_REGION_CODE

from backoffice.base.secrecy import safe_text
from payments.phones import clean_phone, without_separators

_LONGEST = 2000


class Terms:
    def __init__(self, typed: str) -> None:
        self.typed = typed[:_LONGEST].replace("\0", "").strip()
        visible = "".join(c for c in self.typed if unicodedata.category(c) not in ("Cf", "Cc"))
        self.text = visible.strip().strip("\"'“”‘’«»<>").strip() or self.typed
        self.safe_text = safe_text(self.typed)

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
    def at_provider(self) -> Q:
        # The second half is the partial index's own condition.
        return Q(provider_id__in=self.spellings) & ~Q(provider_id="")
