"""How a framework's view calls back for its key, once its own checks have passed."""

from collections.abc import Callable
from typing import Any

from django.http import HttpRequest

# Takes the site's user, and whomever the framework found from the request's credentials, or None.
# Returns whether the key's transaction is the only one open.
Admit = Callable[[Any, Any], bool]

ATTRIBUTE = "_idempotency_admission"


def defer(request: HttpRequest, step: Callable[..., Any]) -> None:
    setattr(request, ATTRIBUTE, [step])


def take(request: HttpRequest) -> Callable[..., Any] | None:
    """Given once, since a view may call another. DRF's request passes the look-up on."""
    waiting: list[Callable[..., Any]] = getattr(request, ATTRIBUTE, [])
    return waiting.pop() if waiting else None
