"""The services' sentences, as a page shows them."""

from datetime import datetime

from backoffice.base.secrecy import safe_text
from payments.sentences import in_words, joined, label


def words(text: str) -> str:
    """A sentence in the reader's language, or stored text as it is. Neither shows a secret."""
    return safe_text(in_words(text))


def name_of_code(family: str, code: str) -> str:
    return words(label(family, code)) if code else ""


def time_in_words(time: datetime) -> str:
    return in_words(joined([time]))
