"""What each line of a statement says, in words for the seller."""

from payments.models import StatementLine
from payments.sentences import Sentence, in_words, label
from payments.services.base.references import RESERVED_PREFIX

OPENING_PREFIX = f"{RESERVED_PREFIX}opening:"

# By a line's kind and cause or, where its cause has no words of its own, by its kind.
_WORDS = {
    sentence.code.removeprefix("statement."): sentence
    for sentence in (
        Sentence("statement.sale", "Sale"),
        Sentence("statement.release", "Held share released"),
        Sentence("statement.refund", "Refund to the customer"),
        Sentence("statement.refund.revised", "The seller's part of a refund was recalculated"),
        Sentence("statement.refund_returned", "A refund was not made, so the share came back"),
        Sentence("statement.refund_returned.merged", "A refund that was counted twice came back"),
        Sentence(
            "statement.refund_returned.revised", "The seller's part of a refund was recalculated"
        ),
        Sentence("statement.dispute", "The customer disputed the payment"),
        Sentence("statement.dispute.revised", "The seller's part of a dispute was recalculated"),
        Sentence("statement.dispute_returned", "A dispute no longer holds the share"),
        Sentence("statement.dispute_returned.won", "The dispute was won, so the share came back"),
        Sentence("statement.dispute_returned.refunded", "The dispute counts as a refund instead"),
        Sentence(
            "statement.dispute_returned.revised", "The seller's part of a dispute was recalculated"
        ),
        Sentence("statement.cash_collected", "The seller collected the customer's payment"),
        Sentence("statement.cash_repaid", "The seller repaid the customer"),
        Sentence("statement.adjustment", "Adjustment"),
        Sentence("statement.found_payment", "Payment received for the seller, outside any order"),
        Sentence(
            "statement.found_payment.reduced",
            "A payment outside any order was refunded, disputed or not this seller's",
        ),
        Sentence("statement.payout", "Payout"),
        Sentence("statement.payout.automatic", "Automatic payout"),
        Sentence("statement.payout.external", "Payout made by hand"),
        Sentence("statement.payout.found", "Payout found in the provider's records"),
        Sentence("statement.payout.revived", "A payout that had failed was sent after all"),
        Sentence("statement.payout_returned", "A payout came back to the balance: %(cause)s"),
        Sentence("statement.payout_returned.moved", "A payout turned out not to be this seller's"),
    )
}
_BROUGHT_FORWARD = Sentence("statement.brought_forward", "Balance brought forward")
_NOTED = Sentence("statement.noted", "%(what)s: %(note)s")
_HELD = Sentence("statement.held", "%(what)s (held share)")


def describe_line(line: StatementLine) -> str:
    """In the active language."""
    if line.reference.startswith(OPENING_PREFIX):
        return in_words(_BROUGHT_FORWARD())
    sentence = _WORDS.get(f"{line.kind}.{line.cause}") or _WORDS[line.kind]
    said = sentence(cause=label("failure", line.cause))
    if line.note:
        said = _NOTED(what=said, note=line.note)
    return in_words(_HELD(what=said) if line.held and not line.amount else said)


def reference_on(line: StatementLine) -> str:
    """The merchant's own. Those that we make mean nothing to a seller."""
    return "" if line.reference.startswith(RESERVED_PREFIX) else line.reference
