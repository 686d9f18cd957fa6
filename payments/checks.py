"""Test and live money never mix: not between providers, and not in one database."""

from typing import Any

from django.core.checks import CheckMessage, Error, Tags, register
from django.db import connection

from payments.models import Installation
from payments.providers.registry import enabled_providers
from payments.services.accounts import mode_conflict


@register()
def keys_share_one_mode(**kwargs: Any) -> list[CheckMessage]:
    providers = enabled_providers().values()
    live = [provider.name for provider in providers if provider.live]
    test = [provider.name for provider in providers if not provider.live]
    if not (live and test):
        return []
    message = f"Live keys ({', '.join(live)}) are mixed with test keys ({', '.join(test)})."
    return [Error(message, hint="Run test mode as a separate installation.", id="payments.E001")]


@register(Tags.database)
def keys_match_the_database(**kwargs: Any) -> list[CheckMessage]:
    if (
        not kwargs.get("databases")
        or Installation._meta.db_table not in connection.introspection.table_names()
    ):
        return []
    live = Installation.objects.values_list("live", flat=True).first()
    hint = "Go live on a new, empty database, and keep this one for its own mode."
    return [
        Error(conflict, hint=hint, id="payments.E002")
        for provider in enabled_providers().values()
        if (conflict := mode_conflict(provider, live))
    ]
