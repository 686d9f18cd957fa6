"""What a view asks of request keys."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

View = TypeVar("View", bound=Callable[..., Any])

DEFAULT_RETENTION = timedelta(days=7)


@dataclass(frozen=True)
class Policy:
    """Set it as a view class's `idempotency` attribute, or decorate a view with it.

    Any policy opts the view in: a refusal or an error then undoes its writes.
    """

    required: bool = False
    retention: timedelta = DEFAULT_RETENTION
    exempt: bool = False

    def __post_init__(self) -> None:
        if self.required and self.exempt:
            raise ValueError("A view cannot both require a key and be exempt from keys.")
        if self.retention <= timedelta(0):
            raise ValueError("A key's retention must be above zero.")

    def __call__(self, view: View) -> View:
        view.idempotency = self  # type: ignore[attr-defined]
        return view


def policy_of(view: Callable[..., Any], method: str) -> Policy | None:
    """The nearest policy: the URL's, then the handler method's, then the class's."""
    view_class = getattr(view, "cls", None) or getattr(view, "view_class", None)
    options = getattr(view, "initkwargs", None) or getattr(view, "view_initkwargs", {})
    handler = getattr(view_class, getattr(view, "actions", {}).get(method, method), None)
    return (
        getattr(view, "idempotency", None)
        or options.get("idempotency")
        or getattr(handler, "idempotency", None)
        or getattr(view_class, "idempotency", None)
    )
