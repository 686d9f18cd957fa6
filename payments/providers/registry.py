"""The providers that exist, and this installation's accounts at them."""

import re
import threading
from importlib.metadata import entry_points

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

from payments.countries import codes_in
from payments.providers.flutterwave.adapter import Flutterwave
from payments.providers.interface import Account, Provider, Rules, Unavailable
from payments.providers.paystack.adapter import Paystack
from payments.providers.stripe.adapter import Stripe
from payments.providers.wave.adapter import Wave

# A name is one word in lower case, because an account's name adds a suffix to it.
ADAPTERS: dict[str, type[Provider]] = {
    "stripe": Stripe,
    "paystack": Paystack,
    "flutterwave": Flutterwave,
    "wave": Wave,
}
for point in entry_points(group="payonce.providers"):
    if point.name in ADAPTERS or not re.fullmatch("[a-z][a-z0-9]*", point.name):
        raise ImproperlyConfigured(
            f"The provider {point.name!r} of {point.value} needs a name of its own, "
            "in lower-case letters and digits."
        )
    ADAPTERS[point.name] = point.load()

# A call ends well inside its lease, which leaves time to record the outcome. By default that is
# 36 s, past the 28 s after which Flutterwave gives up by itself.
SHARE_OF_LEASE = 0.6
# A process's threads are shared out, so that accounts that hang leave the others their part.
_THREADS, _FEWEST_CALLS, _MOST_CALLS = 16, 2, 4

_providers: dict[Account, Provider] = {}
# Two instances for one account would each have a bulkhead, and double its limit.
_building = threading.Lock()


def adapter_of(account: str) -> type[Provider]:
    """It is known from the name alone, so the rows of an account that was removed still read."""
    return ADAPTERS[account.partition("_")[0]]


def rules_of(account: str) -> Rules:
    return adapter_of(account).rules


def title_of(account: str) -> str:
    """As staff read it: "Wave", or "Wave (wave_ci)" for an added account."""
    provider, _, suffix = account.partition("_")
    if provider not in ADAPTERS:
        return account
    title = rules_of(account).title
    return f"{title} ({account})" if suffix else title


def variable_of(account: str, purpose: str) -> str:
    """The variable that holds an account's `secret_key`, `webhook_secret` or `signing_secret`."""
    return f"{account.upper()}_{getattr(adapter_of(account).variables, purpose)}"


def account_names() -> list[str]:
    """Every account, with a key or without."""
    return list(dict.fromkeys([*ADAPTERS, *settings.PAYONCE_PROVIDERS]))


def enabled_providers() -> dict[str, Provider]:
    return {name: provider for name in account_names() if (provider := _configured(name))}


def get_provider(name: str) -> Provider:
    if provider := _configured(name):
        return provider
    raise Unavailable(f"The provider {name} is off: its key is not set")


def _configured(name: str) -> Provider | None:
    values = {key: text.strip() for key, text in settings.PAYONCE_PROVIDERS.get(name, {}).items()}
    if not values.get("secret_key"):
        return None
    accounts = sum(bool(each.get("secret_key")) for each in settings.PAYONCE_PROVIDERS.values())
    account = Account(
        name=name,
        countries=codes_in(values.get("countries", "")),
        api_url=values["api_url"].rstrip("/"),
        secret_key=values["secret_key"],
        webhook_secret=values.get("webhook_secret", ""),
        signing_secret=values.get("signing_secret", ""),
        timeout_seconds=SHARE_OF_LEASE * settings.PAYONCE_LEASE_SECONDS,
        calls_in_flight=max(_FEWEST_CALLS, min(_THREADS // accounts, _MOST_CALLS)),
    )
    with _building:
        if account not in _providers:
            _providers[account] = adapter_of(name)(account)
        return _providers[account]
