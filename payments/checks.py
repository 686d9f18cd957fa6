"""Keys that must not be used together, or with this database."""

import logging
from itertools import combinations
from typing import Any

from django.core.checks import CheckMessage, Error, Tags, register
from django.core.management.base import SystemCheckError
from django.db import DatabaseError, connection

from payments.models import Installation
from payments.providers.interface import Unavailable
from payments.providers.registry import enabled_providers
from payments.services.base.installation import claim_mode, mode_conflict

logger = logging.getLogger(__name__)

OWN_DATABASE = "Go live on a new, empty database, and keep this one for its own mode."


@register()
def keys_share_one_mode(**kwargs: Any) -> list[CheckMessage]:
    providers = enabled_providers().values()
    live = [provider.name for provider in providers if provider.live]
    test = [provider.name for provider in providers if not provider.live]
    if not (live and test):
        return []
    message = f"Live keys ({', '.join(live)}) are mixed with test keys ({', '.join(test)})."
    return [Error(message, hint="Run test mode as a separate installation.", id="payments.E001")]


@register()
def accounts_have_their_own_keys(**kwargs: Any) -> list[CheckMessage]:
    """Under two names, each payment would be booked twice."""
    return [
        Error(
            f"The accounts {one.name} and {other.name} have the same key.",
            hint="Keep one name for each account at a provider.",
            id="payments.E003",
        )
        for one, other in combinations(enabled_providers().values(), 2)
        if type(one) is type(other) and one.account.secret_key == other.account.secret_key
    ]


@register(Tags.database)
def keys_match_the_database(**kwargs: Any) -> list[CheckMessage]:
    if (
        not kwargs.get("databases")
        or Installation._meta.db_table not in connection.introspection.table_names()
    ):
        return []
    live = Installation.objects.values_list("live", flat=True).first()
    return [
        Error(conflict, hint=OWN_DATABASE, id="payments.E002")
        for provider in enabled_providers().values()
        if (conflict := mode_conflict(provider, live))
    ]


def claim_database() -> None:
    """Before a process serves: fix a new database's mode, or refuse one of the other mode.

    A first provider call would fix it too late, when there may already be orders and sellers.
    """
    try:
        for provider in enabled_providers().values():
            claim_mode(provider)
    except Unavailable as conflict:
        raise SystemCheckError(f"(payments.E002) {conflict} {OWN_DATABASE}") from None
    except DatabaseError as error:
        # A restart during an outage must come up. Each provider call checks the mode again.
        logger.warning("Starting without having checked the database's mode: %s", error)
    finally:
        connection.close()
