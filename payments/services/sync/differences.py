"""Where a provider's object and our row disagree, and the one case that says so."""

from typing import NamedTuple

from payments.models import Case, Dispute, Payment, Payout, Refund, Transfer
from payments.money import format_amount
from payments.providers.facts import DisputeFact, PaymentFact, PayoutFact, RefundFact
from payments.sentences import Said, Sentence, account, label, money
from payments.services.base.cases import close_cases, open_case
from payments.services.base.history import order_id_of

Row = Payment | Refund | Payout | Dispute
Fact = PaymentFact | RefundFact | PayoutFact | DisputeFact

_DIFFERS = Sentence(
    "difference.found",
    "We have %(kind)s %(id)s as %(amount)s, %(status)s, but %(provider)s %(theirs)s.",
)
_UNLISTED = Sentence("difference.unlisted", "does not list it")
_UNKNOWN = Sentence("difference.unknown", "does not know it")
_SHOWS = Sentence("difference.shows", "shows %(amount)s, %(status)s")
_OTHER_FEE = Sentence("difference.fee", "shows a fee of %(theirs)s, not %(ours)s")
_AGREES = Sentence("difference.gone", "The provider now agrees.")


class Disagreement(NamedTuple):
    # Stored in the case's `occasion`. If it were reworded, every closed case would open again.
    matter: str
    words: Said


UNLISTED = Disagreement("does not list it", _UNLISTED())
UNKNOWN = Disagreement("does not know it", _UNKNOWN())


def disagreement(row: Row, fact: Fact) -> Disagreement | None:
    """What the provider says that our row does not."""
    if isinstance(fact, PaymentFact):
        amount = fact.received if fact.status == "succeeded" else row.amount
    else:
        amount = fact.amount
    if (row.status, row.amount, row.currency) == (fact.status, amount, fact.currency):
        return other_fee(row, fact)
    return Disagreement(
        f"shows {format_amount(amount, fact.currency, 'en')}, {fact.status}",
        _SHOWS(amount=money(amount, fact.currency), status=label("status", fact.status)),
    )


def other_fee(row: Row, fact: Fact | None) -> Disagreement | None:
    if not (
        isinstance(row, Payment | Refund | Payout) and isinstance(fact, PaymentFact | PayoutFact)
    ):
        return None
    fee = fact.fee if row.fee and row.status == "succeeded" else None
    if fee is None:
        return None
    theirs, ours = (fee.amount, fee.currency), (row.fee, row.fee_currency)
    if theirs == ours:
        return None
    return Disagreement(
        f"shows a fee of {format_amount(*theirs, 'en')}, not {format_amount(*ours, 'en')}",
        _OTHER_FEE(theirs=money(*theirs), ours=money(*ours)),
    )


def judge(row: Row, found: Disagreement | None) -> None:
    if found is None:
        close_cases(row.id, Case.Kind.DIFFERENCE, resolution=_AGREES())
        return
    # Applying opens its own case for a refund or a payout that is reported on other terms.
    told = Case.objects.filter(subject_id=row.id, kind=Case.Kind.WRONG_AMOUNT, closed_at=None)
    if not (isinstance(row, Transfer) and told.exists()):
        detail = _DIFFERS(
            kind=label("kind", str(row._meta.model_name)),
            id=row.provider_id or row.id,
            amount=money(row.amount, row.currency),
            status=label("status", row.status),
            provider=account(row.provider),
            theirs=found.words,
        )
        open_difference(row.id, detail, order_id_of(row), found.matter)


def open_difference(subject_id: str, detail: Said, order_id: str | None, occasion: object) -> None:
    # A difference that went away and has come back is a new matter. One that a person has
    # looked into and closed is not.
    cases = Case.objects.filter(subject_id=subject_id, kind=Case.Kind.DIFFERENCE)
    went_away = cases.filter(closed_by="PayOnce").count()
    occasion = f"{went_away}:{occasion}"
    open_case(Case.Kind.DIFFERENCE, subject_id, detail, order_id=order_id, occasion=occasion)
