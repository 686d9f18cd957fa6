"""What a view tells the middleware about its key."""

from dataclasses import dataclass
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


def notes_of(request: HttpRequest) -> Notes | None:
    """None unless the request runs under a key. DRF's request passes the look-up on."""
    return getattr(request, ATTRIBUTE, None)
