"""The clients were told one thing: a key has one answer, and a reference names one object."""

from collections.abc import Iterator

from sandbox.drill.checks.rules import Violation
from sandbox.drill.evidence import Evidence, group
from sandbox.drill.history import Answer, Request, Story


def check(evidence: Evidence) -> Iterator[Violation]:
    for story in evidence.stories:
        for rule, detail in story.complaints:
            yield Violation(rule, detail, story)
        for request in story.requests:
            yield from _check_replays(story, request)
        yield from _check_references(story)


def _check_replays(story: Story, request: Request) -> Iterator[Violation]:
    answers = request.answers
    name = f"POST {request.path} under key {request.key}"
    # A refusal is never invalidated.
    if all(answer.ok for answer in answers):
        answers = [answer for answer in answers if not _may_be_invalidated(story, request, answer)]
    if len({(answer.status, answer.body) for answer in answers}) > 1:
        told = ", ".join(map(str, answers))
        yield Violation("replay_differs", f"{name} got answers that differ: {told}.", story)
    elif sum(not answer.replayed for answer in answers) > 1:
        yield Violation("replay_differs", f"{name} was answered afresh more than once.", story)


def _may_be_invalidated(story: Story, request: Request, answer: Answer) -> bool:
    """After a refund or a cancellation, a create or a checkout shows the order as it is now."""
    if request.path not in ("orders", "checkout") or not answer.replayed or answer.status != 200:
        return False
    causes = (*story.sent("refunds"), *story.sent("/cancel"))
    shown = answer.data.get("order", answer.data)
    return shown["id"] == story.order_id and any(
        cause.sent_at < answer.at and not cause.refused for cause in causes
    )


def _check_references(story: Story) -> Iterator[Violation]:
    making = (r for r in story.requests if "reference" in r.body or r.path.endswith("/retry"))
    for name, requests in group(making, lambda r: r.body.get("reference", r.path)).items():
        ids = {answer.data["id"] for r in requests for answer in r.answers if answer.ok}
        if len(ids) > 1:
            yield Violation("made_twice", f"{name} is both {' and '.join(sorted(ids))}.", story)
