"""The services' sentences, as a page shows them."""

from django.utils.translation import gettext

from backoffice.base.secrecy import safe_text
from payments.sentences import in_words, label
from payments.services.actions.api_keys import COMMAND_LINE

# How the history names an API key, before its last four characters.
_API_KEY = "api key "


def words(text: str) -> str:
    """A sentence in the reader's language, or stored text as it is. Neither shows a secret."""
    return safe_text(in_words(text))


def name_of_code(family: str, code: str) -> str:
    return words(label(family, code)) if code else ""


def actor_name(source: str) -> str:
    """Who did something by hand: a member of staff, an API key or a command."""
    if source.startswith(_API_KEY):
        return f"{gettext('API key')} {source.removeprefix(_API_KEY)}"
    return gettext("command line") if source == COMMAND_LINE else safe_text(source)
