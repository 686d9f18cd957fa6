"""A stack's made-up secrets, which are kept in its folder, and the refusal of live keys."""

import json
import re
import secrets
from collections.abc import Mapping
from itertools import product
from pathlib import Path

from sandbox.launcher.errors import LaunchError
from sandbox.providers.catalogue import FAKES, fake_of


def load_credentials(path: Path, accounts: list[str]) -> dict[str, str]:
    """Those of the last start, and new ones where there were none."""
    fresh = {
        "SECRET_KEY": secrets.token_hex(32),
        "PAYONCE_METRICS_TOKEN": secrets.token_hex(16),
        "admin_password": secrets.token_hex(10),
    }
    for name in accounts:
        fresh |= fake_of(name).keys.made_up(name, lambda: secrets.token_hex(16))
    try:
        saved: dict[str, str] = json.loads(path.read_text())
    except FileNotFoundError:
        return fresh
    except ValueError:
        raise LaunchError(f"{path} is damaged. Delete it to get new credentials.") from None
    return fresh | saved


def refuse_live_keys(environment: Mapping[str, str]) -> None:
    """Of any account, even one that PAYONCE_ACCOUNTS leaves out: the folder would hold it."""
    for (provider, fake), (name, value) in product(FAKES.items(), environment.items()):
        is_a_key = re.fullmatch(rf"{provider.upper()}(_\w+)?_{fake.keys.secret_key}", name)
        if is_a_key and re.search(fake.keys.live_pattern, value):
            raise LaunchError(
                f"{name} is a live key, and the sandbox never runs with one. "
                "Use a test key, or remove it from the environment and from .env."
            )
