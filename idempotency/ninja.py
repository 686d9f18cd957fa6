"""Stepping into a Django Ninja operation between its checks and its function."""

import inspect
from collections.abc import Callable
from functools import cache, wraps
from typing import Any

from asgiref.sync import sync_to_async
from django.http import HttpRequest

from idempotency import admission


def operation_of(view: Callable[..., Any], method: str) -> Any:
    """None unless the view is Ninja's, which serves all the operations of one path."""
    if not getattr(view, "__module__", "").startswith("ninja."):
        return None
    return next((each for each in _operations(view) if method in each.methods), None)


def can_step_into(operation: Any) -> bool:
    # A streaming operation's function is a generator, which starts only after the middleware.
    return operation is not None and not getattr(operation, "stream_format", None)


def after_checks(operation: Any, request: HttpRequest, admit: admission.Admit) -> None:
    """Have `admit` called once authentication, throttles and validation have passed."""
    _hook(operation)
    # Taken now, because an authenticator may replace it.
    user = getattr(request, "user", None)

    def admit_as_authenticated() -> None:
        auth = getattr(request, "auth", None)
        # Ninja's session authentication only hands the site's user back.
        admit(user, None if auth is user else auth)

    admission.defer(request, admit_as_authenticated)


@cache
def _operations(view: Callable[..., Any]) -> list[Any]:
    """Ninja has no public way from a view to these. Without them, it counts as a plain view."""
    view = inspect.unwrap(view)
    owner = getattr(view, "__self__", None) or inspect.getclosurevars(view).nonlocals.get("self")
    return list(getattr(owner, "operations", ()))


@cache
def _hook(operation: Any) -> None:
    function = operation.view_func

    def admitted(request: Any, /, **values: Any) -> Any:
        if admit := admission.take(request):
            admit()
        return function(request, **values)

    async def admitted_async(request: Any, /, **values: Any) -> Any:
        if admit := admission.take(request):
            await sync_to_async(admit)()
        return await function(request, **values)

    operation.view_func = wraps(function)(admitted_async if operation.is_async else admitted)
