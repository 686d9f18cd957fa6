"""The accounts at providers, read from the variables that each adapter declares."""

import os
import re

from django.core.exceptions import ImproperlyConfigured

from payments.countries import COUNTRIES, codes_in
from payments.providers.registry import ADAPTERS, adapter_of


def read_accounts() -> dict[str, dict[str, str]]:
    """Each provider's own account, and those that PAYONCE_ACCOUNTS adds."""
    added = os.environ.get("PAYONCE_ACCOUNTS", "").lower().replace(",", " ").split()
    if not all(re.fullmatch(f"({'|'.join(ADAPTERS)})(_[a-z0-9]+)*", name) for name in added):
        raise ImproperlyConfigured(
            "PAYONCE_ACCOUNTS must be names like wave_ci,paystack_gh: a provider "
            f"({', '.join(ADAPTERS)}), an underscore, then letters or digits."
        )
    accounts = {name: _read_account(name) for name in [*ADAPTERS, *added]}
    for name, account in accounts.items():
        if not codes_in(account["countries"]) <= set(COUNTRIES):
            raise ImproperlyConfigured(
                f"{name.upper()}_COUNTRIES must be two-letter country codes, like CI,BF."
            )
    return accounts


def _read_account(name: str) -> dict[str, str]:
    variables = adapter_of(name).variables

    def read(ending: str) -> str:
        return os.environ.get(f"{name.upper()}_{ending}", "")

    return {
        "api_url": read("API_URL") or variables.default_api_url,
        "secret_key": read(variables.secret_key),
        "webhook_secret": read(variables.webhook_secret),
        "signing_secret": read(variables.signing_secret),
        "countries": read("COUNTRIES"),
    }
