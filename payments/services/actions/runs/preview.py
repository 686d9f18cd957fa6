"""What a run would do now. Nothing is written, and no transaction may be open."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import islice

from payments.models import Merchant
from payments.services.actions.runs.plan import Planned, plan_run
from payments.services.actions.runs.progress import Tally
from payments.services.dispatch import Funding, funding_of


@dataclass(frozen=True)
class Preview:
    paid: Tally
    left_out: dict[str, Tally]  # by reason, with their available balances
    accounts: list[Funding]


def preview_run(merchant: Merchant, currency: str, minimum: int) -> Preview:
    paid = Tally()
    left_out: dict[str, Tally] = defaultdict(Tally)
    accounts: dict[str, Funding] = {}
    for each in plan_run(merchant, currency, minimum):
        if each.amount:
            paid.add(each.amount)
            if (name := each.seller.provider) not in accounts:
                accounts[name] = funding_of(name, currency)
            accounts[name].plan(each.amount)
        else:
            left_out[each.reason].add(each.available)
    needs = [accounts[name] for name in sorted(accounts)]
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
