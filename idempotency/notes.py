"""What is stored with a key beside its answer. A view adds to it."""

from dataclasses import dataclass, field
from uuid import UUID

from django.http import HttpRequest

ATTRIBUTE = "_idempotency_notes"


@dataclass
class Notes:
    key_id: UUID
    subject: str = ""
    presenter: str = ""
    finisher: str = ""
    queue: str = ""
    # Both are JSON text.
    presenter_argument: str | None = None
    finisher_argument: str | None = None
    inputs: dict[str, str] = field(default_factory=dict)
    gave_cookie: bool = False


def notes_of(request: HttpRequest) -> Notes | None:
    """None unless the request runs under a key. DRF's request passes the look-up on."""
    return getattr(request, ATTRIBUTE, None)
