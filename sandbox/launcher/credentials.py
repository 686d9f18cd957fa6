"""A stack's made-up secrets, which are kept in its folder, and the refusal of live keys."""

import json
import re
import secrets
from collections.abc import Mapping
from pathlib import Path

from sandbox.launcher.errors import LaunchError

FAKE_PROVIDER_PATHS = {
    "STRIPE_API_URL": "/stripe",
    "PAYSTACK_API_URL": "/paystack",
    "FLUTTERWAVE_API_URL": "/flutterwave/v3",
    "WAVE_API_URL": "/wave",
}
SHAPES = {
    "SECRET_KEY": "{}{}",
    "PAYONCE_METRICS_TOKEN": "{}",
    "STRIPE_SECRET_KEY": "sk_test_{}",
    "STRIPE_WEBHOOK_SECRET": "whsec_{}",
    "PAYSTACK_SECRET_KEY": "sk_test_{}",
    "FLUTTERWAVE_SECRET_KEY": "FLWSECK_TEST-{}-X",
    "FLUTTERWAVE_WEBHOOK_SECRET": "{}",
    "WAVE_API_KEY": "wave_sn_test_{}",
    "WAVE_WEBHOOK_SECRET": "wave_sn_WHS_{}",
    "admin_password": "{:.20}",
}
LIVE_KEYS = {
    "STRIPE_SECRET_KEY": "_live_",
    "PAYSTACK_SECRET_KEY": "_live_",
    "FLUTTERWAVE_SECRET_KEY": r"FLW(SEC|PUB)K-",
    "WAVE_API_KEY": "_prod_",
}


def load_credentials(path: Path) -> dict[str, str]:
    """Those of the last start, and new ones where there were none."""
    fresh = {
        name: shape.format(secrets.token_hex(16), secrets.token_hex(16))
        for name, shape in SHAPES.items()
    }
    try:
        saved: dict[str, str] = json.loads(path.read_text())
    except FileNotFoundError:
        return fresh
    except ValueError:
        raise LaunchError(f"{path} is damaged. Delete it to get new credentials.") from None
    return fresh | saved


def refuse_live_keys(environment: Mapping[str, str]) -> None:
    for name, pattern in LIVE_KEYS.items():
        if re.search(pattern, environment.get(name, "")):
            raise LaunchError(
                f"{name} is a live key, and the sandbox never runs with one. "
                "Use a test key, or remove it from the environment and from .env."
            )
