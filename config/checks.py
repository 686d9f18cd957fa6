"""Settings that are not safe in production. Every command refuses to run with them."""

import re
from typing import Any

from django.conf import settings
from django.core.checks import CheckMessage, Error, Tags, register

from payments.providers.registry import enabled_providers, title_of, variable_of

PLACEHOLDER = re.compile(r"insecure|change.?(me|this)|replace.?me", re.IGNORECASE)


@register(Tags.security)
def check_debug(**_: Any) -> list[CheckMessage]:
    if settings.PAYONCE_SANDBOX or not settings.DEBUG:
        return []
    return [
        Error(
            "DEBUG is on, so error pages would show secrets and customers' data to anyone.",
            hint="Remove DEBUG from the environment and from .env.",
            id="payonce.E001",
        )
    ]


@register(Tags.security)
def check_secret_key(**_: Any) -> list[CheckMessage]:
    key = settings.SECRET_KEY
    strong = len(key) >= 32 and len(set(key)) >= 8 and not PLACEHOLDER.search(key)
    if settings.PAYONCE_SANDBOX or strong:
        return []
    return [
        Error(
            "SECRET_KEY is weak: it must be at least 32 random characters.",
            hint="Make one with `openssl rand -hex 32`.",
            id="payonce.E002",
        )
    ]


@register(Tags.security)
def check_webhook_secrets(**_: Any) -> list[CheckMessage]:
    return [
        Error(
            f"{title_of(name)} has a key but no webhook secret, so no webhook can be verified.",
            hint=f"Set {variable_of(name, 'webhook_secret')}, or remove the key to turn it off.",
            id="payonce.E003",
        )
        for name, account in settings.PAYONCE_PROVIDERS.items()
        if account["secret_key"] and not account["webhook_secret"].strip(", ")
    ]


@register(Tags.security)
def check_sandbox_has_no_live_key(**_: Any) -> list[CheckMessage]:
    if not settings.PAYONCE_SANDBOX:
        return []
    return [
        Error(
            f"{title_of(name)} has a live key, but PAYONCE_SANDBOX turns safeguards off.",
            hint="Remove PAYONCE_SANDBOX: only `payonce up` should set it.",
            id="payonce.E004",
        )
        for name, provider in enabled_providers().items()
        if provider.live
    ]
