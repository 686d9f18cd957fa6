"""A use-case's no, in the operator's words and language."""

from django.utils.translation import gettext_lazy as _

from backoffice.base.wording import words
from payments.providers.interface import LookUpNotAllowed, Unavailable
from payments.sentences import Said, quoted
from payments.services.base.errors import Invalid, Refusal, why_unavailable

DATABASE_BUSY = _("The database was busy. See how things stand, then try again.")
STALE_PAGE = _("Things have changed since this page was opened, so nothing was done.")
# A refusal that carries a sentence needs no entry here.
BY_CODE = {
    "stale_page": STALE_PAGE,
    "still_pending": _(
        "The request cannot be finished yet: its provider is not answering, or a payment is in "
        "progress. PayOnce keeps trying."
    ),
    "endpoint_disabled": _("This endpoint is disabled, so it receives nothing."),
}


def explain(error: Refusal | Invalid | Unavailable) -> str:
    if isinstance(error, Unavailable):
        is_lasting = isinstance(error, LookUpNotAllowed)
        advice = _("See its dashboard.") if is_lasting else _("Try again later.")
        return f"{words(why_unavailable(error))} {advice}"
    cause = error.detail if isinstance(error, Refusal) else error.cause
    if isinstance(cause, Said):
        return words(cause)
    if isinstance(error, Refusal) and error.code in BY_CODE:
        return str(BY_CODE[error.code])
    return _("This was not accepted: %(cause)s") % {"cause": words(quoted(cause))}
