"""What PayOnce assumes of a provider, and the verdict on each assumption."""

from collections.abc import Callable
from enum import StrEnum
from typing import NamedTuple

from payments.providers.interface import Rules


class Assumption(StrEnum):
    KEY = "The key is accepted"
    BALANCE = "The balance can be read"
    LINK = "A link can be made for a small amount"
    REPEAT_LINK = "A repeated request for a link makes no second link"
    PAYMENT_UNIT = "A payment is in the unit that PayOnce sends"
    PAYMENT = "A paid link reads as paid, for its amount"
    WEBHOOK = "The payment's webhook arrives and is understood"
    PAYMENT_LIST = "The list of payments shows a new payment"
    BALANCE_UNIT = "The balance is in the unit that PayOnce reads"
    CLOSE = "A closed link takes no money"
    REPEAT_CLOSE = "A repeated closing leaves the link closed"
    PAYOUT = "A small payout is accepted"
    PAYOUT_MARKER = "A payout is found by its reference"
    PAYOUT_LIST = "The list of payouts shows a new payout"
    PAYOUT_UNIT = "A payout is in the unit that PayOnce sends"
    REPEAT_RECIPIENT = "A repeated recipient is the same recipient"
    REPEAT_PAYOUT = "A repeated payout reference pays once"
    REFUND = "A small refund is accepted"
    REFUND_MARKER = "A refund is found without its id"
    REFUND_LIST = "The list of refunds shows a new refund"
    REFUND_UNIT = "A refund is in the unit that PayOnce sends"
    REFUND_MARK = "A refunded payment says so itself"
    REPEAT_REFUND = "A repeated refund repays once"
    DISPUTE_LIST = "The list of disputes can be read"
    DISPUTE_UNIT = "A dispute is in the unit that PayOnce reads"
    REPEAT_CAPTURE = "A repeated capture or cancellation acts once"
    KEY_LIFE = "A reference is remembered for as long as PayOnce resends it"
    OVERLAP = "A resend that overlaps the first send acts once"
    NO_FUNDS = "A refusal for lack of funds leaves the reference free"


class Verdict(StrEnum):
    HOLDS = "holds"
    FALSE = "false"
    NOT_TESTABLE = "not testable"


class Finding(NamedTuple):
    verdict: Verdict
    evidence: str


def holds(evidence: str) -> Finding:
    return Finding(Verdict.HOLDS, evidence)


def false(evidence: str) -> Finding:
    return Finding(Verdict.FALSE, evidence)


def not_testable(evidence: str) -> Finding:
    return Finding(Verdict.NOT_TESTABLE, evidence)


def _assumed_of(rules: Rules) -> list[Assumption]:
    resends = any((rules.resend_start, rules.resend_refund, rules.resend_payout))
    only_if = {
        Assumption.REPEAT_CLOSE: rules.closes_links,
        Assumption.REPEAT_RECIPIENT: rules.needs_recipient,
        Assumption.REFUND_MARK: rules.marks_refunds,
        Assumption.DISPUTE_LIST: rules.reports_disputes,
        Assumption.DISPUTE_UNIT: rules.reports_disputes,
        Assumption.REPEAT_CAPTURE: rules.manual_capture,
        Assumption.KEY_LIFE: resends,
        Assumption.OVERLAP: resends,
        Assumption.NO_FUNDS: bool(rules.resend_after_no_funds),
    }
    return [each for each in Assumption if only_if.get(each, True)]


_BEYOND_THE_CHECK = {
    Assumption.DISPUTE_UNIT: "only a customer's bank can open one",
    Assumption.REPEAT_CAPTURE: "the check makes no authorisation",
    Assumption.KEY_LIFE: "the check repeats within minutes, and a resend may come hours later",
    Assumption.OVERLAP: "nothing outside the provider can make two sends overlap inside it",
    Assumption.NO_FUNDS: "the check would have to ask for more than the account holds",
}


class Report:
    """One line for each assumption, said as soon as it is known."""

    def __init__(self, rules: Rules, say: Callable[[str], None]) -> None:
        self.findings: dict[Assumption, Finding] = {}
        self._assumed = _assumed_of(rules)
        self._say = say

    def add(self, assumption: Assumption, finding: Finding) -> None:
        """A second look at the same assumption is news only if it refutes it."""
        is_news = assumption not in self.findings or finding.verdict == Verdict.FALSE
        if is_news and assumption in self._assumed:
            self.findings[assumption] = finding
            evidence = " ".join(finding.evidence.split()).rstrip(".")
            self._say(f"{finding.verdict:<13} {assumption}: {evidence}.")

    def skip(self, assumptions: tuple[Assumption, ...], cause: str) -> None:
        for assumption in assumptions:
            self.add(assumption, not_testable(cause))

    def finish(self) -> None:
        for assumption in self._assumed:
            cause = _BEYOND_THE_CHECK.get(assumption, "the check stopped before it")
            self.add(assumption, not_testable(cause))

    def those(self, verdict: Verdict) -> list[Assumption]:
        return [each for each, finding in self.findings.items() if finding.verdict == verdict]
