"""A recovery in words, for the commands."""

from collections.abc import Iterable, Iterator

from payments.models import Payment, Payout, Recovery, Refund
from payments.money import format_amount
from payments.services.actions.recovery import forecast, found_money, unchecked


def describe_recovery(recovery: Recovery) -> Iterator[str]:
    since = f"{recovery.records_end_at:%Y-%m-%d %H:%M:%S} UTC"
    if recovery.is_restore:
        yield f"The database has been restored. What happened after {since} may be forgotten."
    else:
        yield f"{recovery.get_sign_display()}. The providers' lists are being read from {since}."
    for catch_up in unchecked(recovery):
        causes = "; ".join(f"{kind}: {cause}" for kind, cause in catch_up.causes.items())
        yield f"Not checked at {catch_up.provider}: {causes or 'its lists have not been read yet'}"
    found, held = found_money(recovery), forecast()
    yield from _section("Found, and matched", found.matched)
    yield from _section("Found, and waiting for the shop to repeat its request", found.to_repeat)
    yield from _section("To be sent when the recovery ends", held.sent)
    yield from _section(
        "To be replaced by what is owed, at the present destination", held.recalculated
    )
    yield from _section("Not to be sent, or waiting for something else", held.not_sent)


def _section(title: str, rows: Iterable[Payment | Refund | Payout]) -> Iterator[str]:
    lines = [
        f"  {row.id}  {format_amount(row.amount, row.currency, 'en')} at {row.provider}"
        for row in rows
    ]
    yield f"{title}: {len(lines)}"
    yield from lines
