"""An account's secrets: the variables that hold them, and what they look like."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Keys:
    test_shape: str  # a test key, with {} for its random part
    live_pattern: str  # a regular expression that is found in every live key, and in no test key
    webhook_shape: str = "{}"
    # The ends of the variables' names. Each begins with the account's name, in upper case.
    secret_key: str = "SECRET_KEY"
    webhook_secret: str = "WEBHOOK_SECRET"
    signing_secret: str = ""  # for a provider to which an account may also sign its requests

    def made_up(self, account: str, random_part: Callable[[], str]) -> dict[str, str]:
        """The variables of a test account. Where one holds both secrets, it is shaped as a key."""
        shapes = {self.webhook_secret: self.webhook_shape, self.secret_key: self.test_shape}
        return {
            variable(account, ending): shape.format(random_part())
            for ending, shape in shapes.items()
        }


def variable(account: str, ending: str) -> str:
    return f"{account.upper()}_{ending}"
