from collections.abc import Callable
from typing import Any

from axes.middleware import AxesMiddleware
from django.contrib.auth.middleware import AuthenticationMiddleware
from django.contrib.messages.middleware import MessageMiddleware
from django.contrib.sessions.middleware import SessionMiddleware
from django.core.handlers.exception import convert_exception_to_response
from django.http import HttpRequest, HttpResponseBase
from django.middleware.locale import LocaleMiddleware
from django.utils import translation

from idempotency.identity import HEADER

Handler = Callable[[HttpRequest], HttpResponseBase]

STAFF_MIDDLEWARE: list[Callable[..., Any]] = [
    SessionMiddleware,
    AuthenticationMiddleware,
    MessageMiddleware,
    LocaleMiddleware,
    AxesMiddleware,
]


def back_office(get_response: Handler) -> Handler:
    """The middleware that only staff need, so that the API does not pay for it."""
    for_staff: Callable[..., Any] = get_response
    for layer in reversed(STAFF_MIDDLEWARE):
        for_staff = convert_exception_to_response(layer(for_staff))

    def middleware(request: HttpRequest) -> HttpResponseBase:
        if not request.path_info.startswith("/admin/"):
            return get_response(request)
        # A request key would store a page with a new API key in it, and hold a transaction open
        # across a provider's call. Actions have their own guard.
        request.META.pop(HEADER, None)
        # The language is put back, or this thread's next API answer would be in French.
        with translation.override(translation.get_language()):
            response: HttpResponseBase = for_staff(request)
        return response

    return middleware
