"""The fakes that exist, and the accounts that they are to play."""

import pkgutil
import re
from collections.abc import Mapping
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path

from .keys import variable
from .provider import Provider

# Each folder here is a provider's, and other packages bring theirs by an entry point.
FAKES: dict[str, type[Provider]] = {
    module.name: import_module(f"{__package__}.{module.name}").FAKE
    for module in pkgutil.iter_modules([str(Path(__file__).parent)])
    if module.ispkg
}
for point in entry_points(group="payonce.fakes"):
    if point.name in (*FAKES, "pay") or not re.fullmatch("[a-z][a-z0-9]*", point.name):
        raise ImportError(
            f"The fake {point.name!r} of {point.value} needs a name of its own, "
            "in lower-case letters and digits."
        )
    FAKES[point.name] = point.load()


class BadAccounts(Exception):
    """PAYONCE_ACCOUNTS names an account that no fake can play."""


def fake_of(account: str) -> type[Provider]:
    return FAKES[account.partition("_")[0]]


def accounts_in(environment: Mapping[str, str]) -> list[str]:
    """Each provider's own account, and those that PAYONCE_ACCOUNTS adds."""
    added = environment.get("PAYONCE_ACCOUNTS", "").lower().replace(",", " ").split()
    if not all(re.fullmatch(f"({'|'.join(FAKES)})(_[a-z0-9]+)*", name) for name in added):
        raise BadAccounts(
            "PAYONCE_ACCOUNTS must be names like wave_ci,paystack_gh: a provider that has a fake "
            f"({', '.join(FAKES)}), an underscore, then letters or digits."
        )
    return list(dict.fromkeys([*FAKES, *added]))


def api_url(fakes_url: str, account: str) -> str:
    return f"{fakes_url}/{account}{fake_of(account).api_path}"


def api_urls(fakes_url: str, accounts: list[str]) -> dict[str, str]:
    """The variables that send these accounts' calls to the fakes."""
    return {variable(name, "API_URL"): api_url(fakes_url, name) for name in accounts}
