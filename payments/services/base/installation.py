"""The installation's switches, and the rule that test and live money never share a database."""

from datetime import datetime

from django.db import connection

from payments.models import Installation
from payments.providers.interface import Provider, Unavailable
from payments.providers.registry import enabled_providers, get_provider
from payments.sentences import Said, Sentence, account
from payments.services.base.account_keys import confirm_key
from payments.services.base.errors import Refusal
from payments.services.base.signs import create_installation, is_recovering

_LIVE_KEY = Sentence(
    "provider.live_key",
    "The %(provider)s key is a live key, and this database holds test payments.",
)
_TEST_KEY = Sentence(
    "provider.test_key",
    "The %(provider)s key is a test key, and this database holds live payments.",
)
_NOT_SET_UP = Sentence(
    "provider.not_set_up", "The provider %(provider)s is not set up on this service."
)

_MODE_KEY_AND_TIME = """
    SELECT (SELECT live FROM payments_installation),
        (SELECT fingerprint FROM payments_accountkey WHERE account = %s), statement_timestamp()
"""


def installation() -> Installation:
    if row := Installation.objects.first():
        return row
    create_installation()
    return Installation.objects.get()


def is_paused() -> bool:
    return Installation.objects.filter(paused_at__isnull=False).exists()


def holds_expiry() -> bool:
    """During a recovery, an order that looks open may have been paid in time."""
    return is_paused() or is_recovering()


def mode_conflict(provider: Provider, live: bool | None) -> str:
    """Why this provider's key must not be used on a database in this mode, or ""."""
    if live in (None, provider.live):
        return ""
    return (_LIVE_KEY if provider.live else _TEST_KEY)(provider=account(provider.name))


def connect(name: str) -> Provider:
    return connect_at(name)[0]


def connect_at(name: str) -> tuple[Provider, datetime]:
    """The adapter to call, once its key is known to fit this database, and the time."""
    provider = get_provider(name)
    with connection.cursor() as cursor:
        cursor.execute(_MODE_KEY_AND_TIME, [name])
        live, fingerprint, now = cursor.fetchone()
    if live != provider.live:
        claim_mode(provider)
    if fingerprint != provider.account.fingerprint:
        confirm_key(provider)
    return provider, now


def claim_mode(provider: Provider) -> None:
    """The first key ever used fixes the database's mode. Another mode's is `Unavailable`."""
    installation()
    Installation.objects.filter(live=None).update(live=provider.live)
    if conflict := mode_conflict(provider, installation().live):
        raise Unavailable(conflict)


def require_enabled(name: str) -> Provider:
    provider = enabled_providers().get(name)
    if provider is None:
        raise not_supported(_NOT_SET_UP(provider=account(name)))
    return provider


def not_supported(detail: Said) -> Refusal:
    return Refusal("not_supported_by_provider", detail)
