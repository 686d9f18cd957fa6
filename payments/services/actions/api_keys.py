"""API keys. Only a key's hash is stored, so it can be shown just once."""

import hashlib
import secrets
from collections.abc import Iterable

from django.db import transaction
from django.db.models.functions import Now

from payments.models import SCOPES, ApiKey, Merchant
from payments.sentences import Sentence
from payments.services.base.errors import Invalid
from payments.services.base.history import note

DEFAULT_SCOPES = ("payments", "refunds")
COMMAND_LINE = "command line"

_SCOPES = Sentence("api_key.scopes", "Choose one or more of %(scopes)s.")


def key_digest(secret: str) -> str:
    # The key is 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode()).hexdigest()


def history_subject(row: Merchant | ApiKey) -> str:
    return f"{'api_key' if isinstance(row, ApiKey) else 'merchant'}:{row.pk}"


@transaction.atomic
def create_api_key(
    merchant: Merchant,
    scopes: Iterable[str] = DEFAULT_SCOPES,
    *,
    by: str = COMMAND_LINE,
    reason: str = "",
) -> tuple[ApiKey, str]:
    wanted = set(scopes)
    if not wanted or wanted - set(SCOPES):
        raise Invalid("scopes", _SCOPES(scopes=", ".join(SCOPES)))
    secret = f"po_{secrets.token_hex(32)}"
    key = merchant.api_keys.create(
        digest=key_digest(secret),
        last_four=secret[-4:],
        scopes=[scope for scope in SCOPES if scope in wanted],
    )
    _note("staff.create_api_key", merchant, by, reason)
    return key, secret


@transaction.atomic
def revoke_api_key(key: ApiKey, *, by: str = COMMAND_LINE, reason: str = "") -> None:
    """Revoking twice changes nothing."""
    if ApiKey.objects.filter(pk=key.pk, revoked_at=None).update(revoked_at=Now()):
        _note("staff.revoke_api_key", key, by, reason)


def _note(what: str, row: Merchant | ApiKey, by: str, reason: str) -> None:
    note(what, subject_id=history_subject(row), order_id=None, source=by, detail=reason)
