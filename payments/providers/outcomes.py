"""How one send ended. Whether that ends the operation is the sender's decision."""

from dataclasses import dataclass

from payments.providers.facts import Fact, RecipientFact

# The code of a start that any provider refused because of the customer's email address.
EMAIL_REFUSED = "invalid_email_address"
# The code of a refund or a payout that any provider refused because our account lacks the funds.
NO_FUNDS = "account_lacks_funds"


@dataclass(frozen=True)
class Accepted:
    """The provider's object. A replayed reply may be stale, so it only says where to look."""

    fact: Fact | RecipientFact | None  # None: it was done, and a look-up gives the result
    replayed: bool = False


@dataclass(frozen=True)
class Refused:
    """A definite no to this send. "Duplicate" and "key mismatch" are never refusals."""

    code: str
    message: str
    replayed: bool = False  # the answer stored under our key, so it covers earlier sends too
    provider_code: str = ""  # where `code` is `NO_FUNDS`, the one that it stands for

    @property
    def failure_code(self) -> str:
        """What the shop is shown, which the manual says is the provider's own."""
        return self.provider_code or self.code


@dataclass(frozen=True)
class NotSent:
    """No connection was made, or the provider turned this send away unprocessed."""

    reason: str
    retry_after_seconds: float = 0


@dataclass(frozen=True)
class Unknown:
    """Anything else: the provider may have acted."""

    reason: str
    replayed: bool = False  # a failure stored under our key: a resend would only get it again


Outcome = Accepted | Refused | NotSent | Unknown
