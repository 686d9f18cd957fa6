"""The services' sentences, as a page shows them."""

from django.utils.translation import gettext, pgettext_lazy

from backoffice.base.secrecy import safe_text
from payments.sentences import in_words, label
from payments.services.actions.api_keys import COMMAND_LINE
from payments.services.base.references import RESERVED_PREFIX

# How the history names an API key, before its last four characters.
_API_KEY = "api key "
# By the word that follows the prefix in a reference of ours.
_MADE_BY_US = {
    "staff": pgettext_lazy("reference", "By staff"),
    "run": pgettext_lazy("reference", "In a run"),
    "retry": pgettext_lazy("reference", "Retry"),
    "surplus": pgettext_lazy("reference", "Return of a surplus"),
    "found": pgettext_lazy("reference", "Found at the provider"),
    **dict.fromkeys(["share", "after"], pgettext_lazy("reference", "Automatic")),
}


def words(text: str) -> str:
    """A sentence in the reader's language, or stored text as it is. Neither shows a secret."""
    return safe_text(in_words(text))


def name_of_code(family: str, code: str) -> str:
    return words(label(family, code)) if code else ""


def reference_in_words(reference: str) -> str:
    """The references that we make are for machines, so a page says where the row came from."""
    if not reference.startswith(RESERVED_PREFIX):
        return reference
    return str(_MADE_BY_US.get(reference.split(":")[1], reference))


def actor_name(source: str) -> str:
    """Who did something by hand: a member of staff, an API key or a command."""
    if source.startswith(_API_KEY):
        return f"{gettext('API key')} {source.removeprefix(_API_KEY)}"
    return gettext("command line") if source == COMMAND_LINE else safe_text(source)
