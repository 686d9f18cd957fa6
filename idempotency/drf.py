"""Stepping into a DRF view between its checks and its handler. DRF itself is never imported."""

from collections.abc import Callable
from functools import cache
from typing import Any

from django.http import HttpRequest

PENDING_ADMISSION = "_idempotency_admit"


def is_drf(view: Callable[..., Any]) -> bool:
    return hasattr(getattr(view, "cls", None), "perform_authentication")


def after_checks(view: Any, request: HttpRequest, admit: Callable[[Any], None]) -> None:
    """Have `admit(user)` called once authentication, permissions and throttles have passed."""
    _hook(view.cls)
    setattr(request, PENDING_ADMISSION, admit)


@cache
def _hook(view_class: Any) -> None:
    # The class is extended in place. A view rebuilt from a subclass would lose the decorators
    # that the URL puts around it, and those may be what checks access.
    own_initial = vars(view_class).get("initial")

    def initial(self: Any, request: Any, *args: Any, **kwargs: Any) -> None:
        if own_initial:
            own_initial(self, request, *args, **kwargs)
        else:
            super(view_class, self).initial(request, *args, **kwargs)
        # Reached through super(), a subclass may have checks still to make.
        if type(self) is not view_class:
            return
        admit = vars(request._request).pop(PENDING_ADMISSION, None)
        if admit and request.method in self.allowed_methods:
            admit(request.user)

    view_class.initial = initial
