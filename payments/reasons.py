"""Why PayOnce itself fails or holds a refund or a payout. The values are stored, and in the API."""

from enum import StrEnum


class Failure(StrEnum):
    """The `failure_code` of a transfer that no provider refused."""

    NEVER_HAPPENED = "never_happened"
    WITHDRAWN = "withdrawn"
    MERGED = "merged"
    PAID_MEANWHILE = "paid_meanwhile"
    POSSIBLE_DUPLICATE = "possible_duplicate"
    EXCEEDS_REFUNDABLE = "amount_exceeds_refundable"
    KEY_SPENT = "reference_already_used"
    KEPT_PAYMENT_NOT_INTACT = "kept_payment_not_intact"
    SUPERSEDED = "superseded"
    LOST_IN_RESTORE = "lost_in_restore"
    DESTINATION_NOT_APPROVED = "destination_not_approved"


# Failures on a person's word, of a transfer that the provider had never shown.
NEVER_SHOWN = (Failure.NEVER_HAPPENED, Failure.WITHDRAWN)
# Another transfer took over the debt, so these leave nothing to retry.
REPLACED = (Failure.MERGED, Failure.PAID_MEANWHILE, Failure.SUPERSEDED)
# Another refund may be the same money, so only a new request can say that it is still owed.
IN_DOUBT = (Failure.POSSIBLE_DUPLICATE, Failure.LOST_IN_RESTORE)


class WaitingFor(StrEnum):
    PAUSE = "pause"
    RECOVERY = "recovery"
    BALANCE = "balance"
    NEW_DESTINATION = "new_destination"
    APPROVAL = "approval"
    FUNDS = "funds"
