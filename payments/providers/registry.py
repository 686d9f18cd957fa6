"""The providers that exist, and those that this installation has keys for."""

import threading

from django.conf import settings

from payments.providers.flutterwave.adapter import Flutterwave
from payments.providers.interface import Account, Provider, Unavailable
from payments.providers.paystack.adapter import Paystack
from payments.providers.stripe.adapter import Stripe
from payments.providers.wave.adapter import Wave

ADAPTERS: dict[str, type[Provider]] = {
    "stripe": Stripe,
    "paystack": Paystack,
    "flutterwave": Flutterwave,
    "wave": Wave,
}

# A call ends well inside its lease, which leaves time to record the outcome. By default that is
# 36 s, past the 28 s after which Flutterwave gives up by itself.
SHARE_OF_LEASE = 0.6

_providers: dict[tuple[str, Account], Provider] = {}
# Two instances for one account would each have a bulkhead, and double its limit.
_building = threading.Lock()


def enabled_providers() -> dict[str, Provider]:
    return {name: provider for name in ADAPTERS if (provider := _configured(name))}


def get_provider(name: str) -> Provider:
    if name in ADAPTERS and (provider := _configured(name)):
        return provider
    raise Unavailable(f"The provider {name} is off: its key is not set")


def _configured(name: str) -> Provider | None:
    values = {key: text.strip() for key, text in settings.PAYONCE_PROVIDERS.get(name, {}).items()}
    if not values.get("secret_key"):
        return None
    account = Account(
        api_url=values["api_url"].rstrip("/"),
        secret_key=values["secret_key"],
        webhook_secret=values.get("webhook_secret", ""),
        signing_secret=values.get("signing_secret", ""),
        timeout_seconds=SHARE_OF_LEASE * settings.PAYONCE_LEASE_SECONDS,
    )
    with _building:
        if (name, account) not in _providers:
            _providers[name, account] = ADAPTERS[name](account)
        return _providers[name, account]
