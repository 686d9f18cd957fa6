"""The checker. It is pure: evidence goes in, and violations come out."""

from sandbox.drill.checks import answers, money, settlement
from sandbox.drill.checks.rules import Violation
from sandbox.drill.evidence import Evidence


def check(evidence: Evidence) -> list[Violation]:
    """Everything that needs no command's output. `cases` and `ledger` check the rest."""
    return [*money.check(evidence), *answers.check(evidence), *settlement.check(evidence)]
