"""Money that one account shows, and that was moved under another account's name."""

from payments.models import Case, Operation
from payments.providers.facts import Fact, PaymentFact, PayoutFact, RefundFact
from payments.providers.registry import account_names, adapter_of
from payments.sentences import Sentence, account
from payments.services.apply.observation import Observation, find_payment
from payments.services.base.cases import open_case

_SAME_ACCOUNT = Sentence(
    "account.same_twice",
    "%(provider)s shows money that was moved through %(other)s, so their keys open one account at "
    "the provider. It is booked only under %(other)s. Keep that name alone for this account.",
)


def siblings_call(marker: str, name: str) -> Operation | None:
    """The call with this marker, if it is at another account of the same provider."""
    siblings = [n for n in account_names() if n != name and adapter_of(n) is adapter_of(name)]
    if not (marker and siblings):
        return None
    return Operation.objects.filter(id=marker, provider__in=siblings).first()


def belongs_to_a_sibling(fact: Fact, seen: Observation) -> bool:
    """Booked under both names, a payment would pass for a second, and be sent back."""
    name = seen.provider.name
    call = siblings_call(getattr(fact, "marker", ""), name)
    if call is None or not _may_have_made(call, fact, seen):
        return False
    detail = _SAME_ACCOUNT(provider=account(name), other=account(call.provider))
    open_case(Case.Kind.ATTENTION, f"{name}:as:{call.provider}", detail, order_id=None)
    return True


def _may_have_made(call: Operation, fact: Fact, seen: Observation) -> bool:
    """The marker is no proof: after a restore, the same request can go to the other account."""
    if isinstance(fact, PaymentFact):
        return fact.id not in seen.own_payments and not find_payment(seen.provider.name, fact.id)
    transfer = call.refund or call.payout
    if transfer is None or not isinstance(fact, RefundFact | PayoutFact):
        return False
    if fact.id in (transfer.provider_id, *call.unfunded_tries):
        return True
    return not transfer.provider_id and call.unanswered > 0
