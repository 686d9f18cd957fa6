"""Who asked for a transfer, so that they cannot also approve it."""

from payments.models import Approval, Payout, Refund, Transfer
from payments.reasons import REPLACED
from payments.services.base.staff import staff_named


def note_requester(transfer: Refund | Payout, source: str) -> None:
    """Whoever merely brought the news that led to an automatic transfer did not ask for it."""
    is_a_retry = transfer.retry_of is not None and transfer.retry_of.failure_code not in REPLACED
    if transfer.origin == Transfer.Origin.AUTOMATIC and not is_a_retry:
        return
    note_requester_of(transfer.id, source)


def note_requester_of(transfer_id: str, source: str) -> None:
    """The transfer need not exist yet."""
    if staff_id := staff_named(source):
        Approval.objects.get_or_create(transfer_id=transfer_id, defaults={"asked_by_id": staff_id})


def requester_of(transfer: Refund | Payout) -> int | None:
    """The last member of staff who asked for it, or for a try before it."""
    ids = [transfer.id, *(earlier.id for earlier in transfer.earlier_tries())]
    asked = dict(Approval.objects.filter(transfer_id__in=ids).values_list("pk", "asked_by"))
    return next(filter(None, map(asked.get, ids)), None)
