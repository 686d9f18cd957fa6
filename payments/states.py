"""Every status, and the one table of changes that are legal."""

from django.db.models import TextChoices
from django.utils.translation import gettext_lazy as _


class OrderStatus(TextChoices):
    OPEN = "open", _("Open")
    AUTHORIZED = "authorized", _("Authorised")
    PAID = "paid", _("Paid")
    PARTIALLY_REFUNDED = "partially_refunded", _("Partly refunded")
    REFUNDED = "refunded", _("Refunded")
    CANCELED = "canceled", _("Cancelled")


class AttemptStatus(TextChoices):
    STARTING = "starting", _("Starting")
    OPEN = "open", _("Open")
    PROCESSING = "processing", _("In progress")
    SUCCEEDED = "succeeded", _("Succeeded")
    CLOSED = "closed", _("Closed")


class PaymentStatus(TextChoices):
    AUTHORIZED = "authorized", _("Authorised")
    SUCCEEDED = "succeeded", _("Succeeded")
    CANCELED = "canceled", _("Cancelled")


class TransferStatus(TextChoices):
    """Of a refund or a payout."""

    PENDING = "pending", _("Pending")
    SUCCEEDED = "succeeded", _("Succeeded")
    FAILED = "failed", _("Failed")


class DisputeStatus(TextChoices):
    OPEN = "open", _("Open")
    WON = "won", _("Won")
    LOST = "lost", _("Lost")


class OperationStatus(TextChoices):
    QUEUED = "queued", _("Queued")
    SENDING = "sending", _("Sending")
    UNKNOWN = "unknown", _("Unknown")
    ACCEPTED = "accepted", _("Accepted")
    REFUSED = "refused", _("Refused")
    DROPPED = "dropped", _("Dropped")


PAID = (OrderStatus.PAID, OrderStatus.PARTIALLY_REFUNDED, OrderStatus.REFUNDED)
LIVE = (AttemptStatus.STARTING, AttemptStatus.OPEN, AttemptStatus.PROCESSING)
UNRESOLVED = (OperationStatus.QUEUED, OperationStatus.SENDING, OperationStatus.UNKNOWN)
UNCLAIMED = (OperationStatus.QUEUED, OperationStatus.UNKNOWN)

# Real reversals are legal: a refund fails days after it succeeded, a payout comes back, and one
# that was given up for lost turns up after all.
_TRANSFER = {
    "pending": {"succeeded", "failed"},
    "succeeded": {"failed"},
    "failed": {"pending", "succeeded"},
}

TRANSITIONS: dict[str, dict[str, set[str]]] = {
    "order": {
        "open": {"authorized", "paid", "canceled"},
        # Back to open only when someone else captured an amount that we never asked for.
        "authorized": {"paid", "canceled", "open"},
        "paid": {"partially_refunded", "refunded"},
        "partially_refunded": {"paid", "refunded"},
        "refunded": {"paid", "partially_refunded"},
    },
    "attempt": {
        "starting": {"open", "processing", "succeeded", "closed"},
        "open": {"processing", "succeeded", "closed"},
        "processing": {"open", "succeeded", "closed"},
        # Some links cannot be closed at the provider, so one that we left can still be paid, and a
        # checkout can reopen it.
        "closed": {"succeeded", "open", "processing"},
    },
    "payment": {"authorized": {"succeeded", "canceled"}},
    "refund": _TRANSFER,
    "payout": _TRANSFER,
    "movement": _TRANSFER | {"unconfirmed": {"pending", "succeeded", "failed"}},
    "dispute": {"open": {"won", "lost"}, "lost": {"open", "won"}, "won": {"open", "lost"}},
}
