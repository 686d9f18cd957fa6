"""What a run would do now. Nothing is written, and no transaction may be open."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import islice

from django.db.models import Q, Sum
from django.db.models.functions import Coalesce

from payments.models import Merchant, Operation
from payments.providers.interface import Unavailable
from payments.sentences import Sentence
from payments.services.actions.runs.plan import Planned, plan_run
from payments.services.actions.runs.progress import Tally
from payments.services.base.errors import why_unavailable
from payments.services.base.installation import connect
from payments.services.intents import operations
from payments.states import OperationStatus

_NOT_SHOWN = Sentence("run.no_balance", "The provider shows no balance in %(currency)s.")


@dataclass(frozen=True)
class Need:
    """What a run asks of one account, beside what the account holds. Fees come on top."""

    provider: str
    count: int
    amount: int
    waiting: int  # in refunds and payouts that are already accepted, and not yet sent
    balance: int | None
    unread: str = ""  # why there is no balance

    @property
    def shortfall(self) -> int | None:
        return None if self.balance is None else max(self.amount + self.waiting - self.balance, 0)


@dataclass(frozen=True)
class Preview:
    paid: Tally
    left_out: dict[str, Tally]  # by reason, with their available balances
    accounts: list[Need]


def preview_run(merchant: Merchant, currency: str, minimum: int) -> Preview:
    paid = Tally()
    left_out: dict[str, Tally] = defaultdict(Tally)
    accounts: dict[str, Tally] = defaultdict(Tally)
    for each in plan_run(merchant, currency, minimum):
        if each.amount:
            paid.add(each.amount)
            accounts[each.seller.provider].add(each.amount)
        else:
            left_out[each.reason].add(each.available)
    needs = [_need(name, accounts[name], currency) for name in sorted(accounts)]
    return Preview(paid, dict(sorted(left_out.items())), needs)


def preview_page(
    merchant: Merchant,
    currency: str,
    minimum: int,
    *,
    limit: int,
    after: str = "",
    left_out: bool | None = None,
) -> tuple[list[Planned], str]:
    """Some of the sellers, and the reference that the next page follows, if there is one."""
    planned = plan_run(merchant, currency, minimum, after)
    found = list(islice((p for p in planned if left_out in (None, not p.amount)), limit + 1))
    return found[:limit], found[limit - 1].seller.reference if len(found) > limit else ""


def _need(account: str, asked: Tally, currency: str) -> Need:
    unsent = operations.outgoing(Operation.objects.all()).filter(
        Q(payout__currency=currency) | Q(refund__currency=currency),
        provider=account,
        status=OperationStatus.QUEUED,
    )
    waiting = unsent.aggregate(n=Sum(Coalesce("payout__amount", "refund__amount"), default=0))["n"]
    return Need(account, asked.count, asked.amount, waiting, *_balance(account, currency))


def _balance(account: str, currency: str) -> tuple[int | None, str]:
    try:
        balance = connect(account).read_balances().get(currency)
    except Unavailable as error:
        return None, why_unavailable(error)
    return (balance.available, "") if balance else (None, _NOT_SHOWN(currency=currency))
