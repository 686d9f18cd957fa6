"""Why a shop did not take an event.

The sentence is stored in English, because the API gives it as `last_error`. `translated` reads its
values back, and writes it in the language of the page.
"""

import re

from django.utils.translation import gettext
from django.utils.translation import gettext_noop as _

NOT_SENT = _("Nothing was sent to this URL. %(cause)s")
NOT_RESOLVED = _("Its host's name could not be resolved.")
NOT_PUBLIC = _("Its host's name resolves to no public address.")
TOO_SLOW = _("The endpoint did not answer in time.")
BAD_CERTIFICATE = _("The endpoint's certificate was refused: %(cause)s")
UNREACHABLE = _("The endpoint could not be reached, or hung up (%(cause)s).")
REDIRECTED = _("The endpoint answered HTTP %(status)s, and redirects are not followed.")
REFUSED = _("The endpoint answered HTTP %(status)s.")

# The first that fits is taken, and a redirect would fit `REFUSED` too.
_SENTENCES = (
    *(NOT_SENT, NOT_RESOLVED, NOT_PUBLIC, TOO_SLOW),
    *(BAD_CERTIFICATE, UNREACHABLE, REDIRECTED, REFUSED),
)


def translated(stored: str) -> str:
    for sentence in _SENTENCES:
        pattern = re.sub(r"%\\\((\w+)\\\)s", r"(?P<\1>.+)", re.escape(sentence))
        if match := re.fullmatch(pattern, stored):
            values = {name: translated(value) for name, value in match.groupdict().items()}
            return gettext(sentence) % values
    return stored
