"""The installation's switches, and the rule that test and live money never share a database."""

from datetime import datetime

from django.db import connection

from payments.models import Installation
from payments.providers.interface import Provider, Unavailable
from payments.providers.registry import enabled_providers, get_provider
from payments.sentences import Said, Sentence, account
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
    """The adapter to call, and the time. The first call ever made fixes the database's mode."""
    provider = get_provider(name)
    with connection.cursor() as cursor:
        cursor.execute("SELECT (SELECT live FROM payments_installation), statement_timestamp()")
        live, now = cursor.fetchone()
    if live is None:
        installation()
        Installation.objects.filter(live=None).update(live=provider.live)
        live = installation().live
    if conflict := mode_conflict(provider, live):
        raise Unavailable(conflict)
    return provider, now


def require_enabled(name: str) -> Provider:
    provider = enabled_providers().get(name)
    if provider is None:
        raise not_supported(_NOT_SET_UP(provider=account(name)))
    return provider


def not_supported(detail: Said) -> Refusal:
    return Refusal("not_supported_by_provider", detail)
