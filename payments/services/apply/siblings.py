"""Money that one account shows, and that was moved under another account's name."""

from payments.models import Case, Operation
from payments.providers.facts import Fact
from payments.providers.registry import account_names, adapter_of
from payments.sentences import Sentence, account
from payments.services.apply.observation import Observation
from payments.services.base.cases import open_case

_SAME_ACCOUNT = Sentence(
    "account.same_twice",
    "%(provider)s shows money that was moved through %(other)s, so their keys open one account at "
    "the provider. It is booked only under %(other)s. Keep that name alone for this account.",
)


def belongs_to_a_sibling(fact: Fact, seen: Observation) -> bool:
    """Booked under both names, a payment would pass for a second, and be sent back."""
    name, marker = seen.provider.name, getattr(fact, "marker", "")
    siblings = [n for n in account_names() if n != name and adapter_of(n) is adapter_of(name)]
    if not (marker and siblings):
        return False
    other = Operation.objects.filter(id=marker, provider__in=siblings).first()
    if other:
        detail = _SAME_ACCOUNT(provider=account(name), other=account(other.provider))
        open_case(Case.Kind.ATTENTION, f"{name}:as:{other.provider}", detail, order_id=None)
    return other is not None
