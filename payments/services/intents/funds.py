"""The payout calls that draw on an account's balance, and those that wait for it.

A call counts by its kind, so a refund that is sent as a payout is one of them.
"""

from datetime import datetime

from django.db.models import BigIntegerField, Exists, F, OuterRef, Q, QuerySet, TextField, Value
from django.db.models.fields.json import KT
from django.db.models.functions import Cast, Coalesce, Concat, Now

from payments.models import Case, Funds, Operation
from payments.providers.registry import rules_of
from payments.providers.requests import CreateRecipient, SendPayout
from payments.reasons import WaitingFor
from payments.sentences import Sentence
from payments.services.base import clock
from payments.services.base.cases import close_cases
from payments.states import OperationStatus

AMOUNT = Cast(KT("parameters__amount"), BigIntegerField())
_CURRENCY = Cast(KT("parameters__currency"), TextField())
_WAITS = Q(status=OperationStatus.QUEUED, unfunded_since__isnull=False)
_OVERTAKEN = (Case.Kind.UNKNOWN_OUTCOME, Case.Kind.ATTENTION)

_NOW_WAITS = Sentence("funds.it_waits", "It failed for lack of funds, and now waits for a top-up.")


def funds_of(provider: str, currency: str) -> Funds:
    return Funds.objects.get_or_create(provider=provider, currency=currency)[0]


def draws_on_balance(operation: Operation) -> bool:
    """One that names its payment may be paid out of that, until the provider has refused to."""
    if operation.kind != SendPayout.kind:
        return False
    has_a_source = operation.parameters.get("payment_id") and not operation.key_number
    return not (has_a_source and rules_of(operation.provider).pays_out_of_payments)


def drawing_on(funds: Funds, calls: QuerySet[Operation]) -> QuerySet[Operation]:
    """Those of these calls that are in its currency and need its balance."""
    calls = calls.filter(provider=funds.provider, parameters__currency=funds.currency)
    if not rules_of(funds.provider).pays_out_of_payments:
        return calls
    source = Coalesce(KT("parameters__payment_id"), Value(""), output_field=TextField())
    return calls.alias(source=source).filter(Q(source="") | Q(key_number__gt=0))


def sent_since(funds: Funds, moment: datetime) -> QuerySet[Operation]:
    """Those that have taken money since then, or may have."""
    took = (OperationStatus.SENDING, OperationStatus.UNKNOWN, OperationStatus.ACCEPTED)
    sent = Operation.objects.filter(kind=SendPayout.kind, last_sent_at__gte=moment)
    return drawing_on(funds, sent.filter(status__in=took))


def waiting_on(funds: Funds) -> QuerySet[Operation]:
    """Those that wait for a top-up, in their turn."""
    return drawing_on(funds, Operation.objects.filter(_WAITS)).order_by("unfunded_since", "id")


def unsent_amounts(funds: Funds, *, held_too: bool) -> list[int]:
    """Of those that are still to draw on it. `held_too` adds those that wait for anything else."""
    unsent = Q(kind=CreateRecipient.kind) | Q(kind=SendPayout.kind, status=OperationStatus.QUEUED)
    calls = drawing_on(funds, Operation.objects.filter(unsent, due_at__isnull=False))
    if not held_too:
        calls = calls.filter(waiting_for__in=("", WaitingFor.FUNDS))
    return list(calls.values_list(Coalesce("payout__amount", "refund__amount"), flat=True))


def total_cost(funds: Funds, calls: QuerySet[Operation]) -> int:
    return sum(map(funds.cost_of, calls.values_list(AMOUNT, flat=True)))


def due_funds() -> QuerySet[Funds]:
    """Those that a payout waits for, or whose shortage is still to be ended."""
    waiting = Operation.objects.alias(currency=_CURRENCY).filter(
        _WAITS, provider=OuterRef("provider"), currency=OuterRef("currency")
    )
    unfinished = Q(short_since__isnull=False) | Q(refused_at__isnull=False)
    return Funds.objects.filter(unfinished | Exists(waiting), due_at__lte=Now())


def wait_for_top_up(operation: Operation, key_number: int) -> None:
    """Make a locked payout call unsent again, to go under this key once there are funds.

    The provider has said that it lacks them, and that answers for every send so far.
    """
    now, request = clock.now(), operation.parameters
    operation.status, operation.due_at = OperationStatus.QUEUED, now + clock.back_off(0)
    operation.key_number = key_number
    operation.unanswered, operation.first_sent_at, operation.last_error = 0, None, ""
    operation.waiting_for, operation.failing_since = WaitingFor.FUNDS, None
    operation.unfunded_since = operation.unfunded_since or now
    operation.save()
    close_cases(operation.subject_id, *_OVERTAKEN, resolution=_NOW_WAITS())
    _allow_new_cases(operation)
    Funds.objects.filter(id=funds_of(operation.provider, request["currency"]).id).update(
        refused_at=now,
        refused_amount=request["amount"],
        refusals=F("refusals") + 1,
        next_read_at=now,
        due_at=now,
    )


def _allow_new_cases(operation: Operation) -> None:
    """Its next send may go unanswered too, and a matter that has had a case gets no second one."""
    closed = Case.objects.filter(
        subject_id=operation.subject_id, kind__in=_OVERTAKEN, occasion__startswith=str(operation.id)
    )
    closed.update(occasion=Concat(Value("overtaken:"), "id", output_field=TextField()))
