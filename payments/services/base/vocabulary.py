"""The words for our stored codes, which `label(family, code)` finds.

A new code's sentence can be declared in any module of the services, beside the rule that gives it.
"""

from payments.sentences import Sentence

# "kind": a row.
Sentence("kind.payment", "payment")
Sentence("kind.refund", "refund")
Sentence("kind.payout", "payout")
Sentence("kind.dispute", "dispute")

# "list": one of a provider's lists.
Sentence("list.payments", "payments")
Sentence("list.refunds", "refunds")
Sentence("list.payouts", "payouts")
Sentence("list.disputes", "disputes")

# "call": an operation's kind.
Sentence("call.start", "the creation of the link")
Sentence("call.close", "the closing of the link")
Sentence("call.capture", "the capture")
Sentence("call.cancel", "the cancellation")
Sentence("call.refund", "the refund")
Sentence("call.recipient", "the registration of the recipient")
Sentence("call.payout", "the payout")

# "status": of an order, a payment, a transfer, a dispute or an operation.
Sentence("status.open", "open")
Sentence("status.authorized", "authorised")
Sentence("status.paid", "paid")
Sentence("status.partially_refunded", "partly refunded")
Sentence("status.refunded", "refunded")
Sentence("status.canceled", "cancelled")
Sentence("status.pending", "pending")
Sentence("status.succeeded", "succeeded")
Sentence("status.failed", "failed")
Sentence("status.won", "won")
Sentence("status.lost", "lost")
Sentence("status.queued", "queued")
Sentence("status.sending", "being sent")
Sentence("status.unknown", "unknown")
Sentence("status.accepted", "accepted")
Sentence("status.refused", "refused")
Sentence("status.dropped", "dropped")

# "waiting": why a refund or a payout is held. Each follows "because".
Sentence("waiting.pause", "outgoing money is paused")
Sentence("waiting.seller_pause", "the seller's payouts are paused")
Sentence("waiting.recovery", "a recovery is under way")
Sentence("waiting.balance", "the amount may be more than is still owed")
Sentence("waiting.new_destination", "its destination is new")
Sentence("waiting.approval", "it needs approval by a second person")
Sentence("waiting.funds", "the provider's balance cannot cover it")

# "failure": a `failure_code`. Ours come first, then those that providers commonly give.
Sentence("failure.never_happened", "staff declared that it never happened")
Sentence("failure.withdrawn", "staff withdrew it before it was sent")
Sentence("failure.merged", "it is the same money as another refund or payout")
Sentence("failure.paid_meanwhile", "another try of it went through")
Sentence("failure.possible_duplicate", "another refund or payout may be the same money")
Sentence("failure.amount_exceeds_refundable", "a dispute or another refund took the money first")
Sentence("failure.reference_already_used", "the provider holds its reference on other terms")
Sentence(
    "failure.kept_payment_not_intact",
    "the customer may already have been repaid from the payment that the order keeps",
)
Sentence("failure.superseded", "the amount owed, or the destination, changed before it was sent")
Sentence("failure.lost_in_restore", "it was waiting in a backup, and may have been replaced since")
Sentence(
    "failure.destination_not_approved",
    "its new destination was refused, or replaced, during the wait",
)
Sentence("failure.link_lost", "the provider never gave us the link")
Sentence("failure.not_closed", "the link could not be closed")
Sentence("failure.not_open", "the link is paid, or is being paid")
Sentence("failure.not_supported", "the provider has no such operation")
Sentence("failure.partial_refund", "the provider refunds only a whole payment")
Sentence("failure.invalid_email_address", "the provider refused the customer's email address")
Sentence("failure.failed", "the provider gave no cause")
Sentence("failure.reversed", "the provider reversed it")
Sentence("failure.disbursement_failed", "the provider could not deliver the money")
Sentence("failure.declined", "it was declined")
Sentence("failure.card_declined", "the card was declined")
Sentence("failure.insufficient_funds", "insufficient funds")
Sentence("failure.insufficient-funds", "insufficient funds")
Sentence("failure.balance_insufficient", "insufficient funds")
