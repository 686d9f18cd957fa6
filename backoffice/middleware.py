"""What applies to the back-office's pages and to no other request."""

from collections.abc import Callable
from typing import cast

from django.http import HttpRequest, HttpResponseBase
from django.middleware.locale import LocaleMiddleware
from django.utils import timezone, translation

from backoffice.access.browsers import renew_cookie
from backoffice.access.sessions import flush_if_ended
from idempotency.identity import HEADER
from payments.days import business_zone

Handler = Callable[[HttpRequest], HttpResponseBase]


def staff_language(get_response: Handler) -> Handler:
    """Django's choice of language, which would otherwise translate the API's errors too."""
    translated = LocaleMiddleware(get_response)

    def middleware(request: HttpRequest) -> HttpResponseBase:
        if not _is_for_staff(request):
            return get_response(request)
        # The language is put back, or this thread's next API answer would be in French.
        with translation.override(translation.get_language()), timezone.override(business_zone()):
            return cast(HttpResponseBase, translated(request))

    return middleware


def staff_sessions(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponseBase:
        if not _is_for_staff(request):
            return get_response(request)
        # Before the sign-in page too, which would otherwise keep the old session's key.
        flush_if_ended(request)
        response = get_response(request)
        renew_cookie(request, response)
        return response

    return middleware


def ignore_staff_request_keys(get_response: Handler) -> Handler:
    """Staff actions have their own guard against a repeat.

    A request key would store a page with a new API key in it, and hold a transaction open across
    a provider's call.
    """

    def middleware(request: HttpRequest) -> HttpResponseBase:
        if _is_for_staff(request):
            request.META.pop(HEADER, None)
        return get_response(request)

    return middleware


def _is_for_staff(request: HttpRequest) -> bool:
    return request.path_info.startswith("/admin/")
