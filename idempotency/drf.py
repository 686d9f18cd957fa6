"""Stepping into a DRF view between its checks and its handler."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

from django.db import transaction
from django.http import HttpRequest

from idempotency import admission


def is_drf(view: Callable[..., Any]) -> bool:
    return hasattr(getattr(view, "cls", None), "perform_authentication")


def after_checks(view: Any, request: HttpRequest, admit: admission.Admit) -> None:
    """Have `admit` called once authentication, permissions and throttles have passed."""
    _hook(view.cls)
    admission.defer(request, admit)


@cache
def _hook(view_class: Any) -> None:
    # Imported here, because DRF is optional.
    from rest_framework.authentication import SessionAuthentication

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
        if not (admit := admission.take(request)):
            return
        method = request.method.lower()
        if method in self.http_method_names and hasattr(self, method):
            user = request.user
            by_session = isinstance(request.successful_authenticator, SessionAuthentication)
            if admit(user, None if by_session else user):
                self.handle_exception = partial(_without_rollback, self.handle_exception)

    view_class.initial = initial


def _without_rollback(handle_exception: Callable[[Exception], Any], error: Exception) -> Any:
    """Under ATOMIC_REQUESTS, DRF would take the key's transaction for that of a non-atomic view."""
    was_doomed = transaction.get_rollback()
    try:
        return handle_exception(error)
    finally:
        transaction.set_rollback(was_doomed)
