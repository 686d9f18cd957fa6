from collections.abc import Callable

from axes.middleware import AxesMiddleware
from django.http import HttpRequest, HttpResponseBase
from django.middleware.locale import LocaleMiddleware
from django.utils import translation

from idempotency.identity import HEADER

Handler = Callable[[HttpRequest], HttpResponseBase]


def back_office(get_response: Handler) -> Handler:
    """The language and the lock-out, for the back-office alone: the API pays for neither."""
    for_staff: Callable[..., object] = LocaleMiddleware(AxesMiddleware(get_response))

    def middleware(request: HttpRequest) -> HttpResponseBase:
        if not request.path_info.startswith("/admin/"):
            return get_response(request)
        # A request key would store a page with a new API key in it, and hold a transaction open
        # across a provider's call. Actions have their own guard.
        request.META.pop(HEADER, None)
        # The language is put back, or this thread's next API answer would be in French.
        with translation.override(translation.get_language()):
            response = for_staff(request)
        assert isinstance(response, HttpResponseBase)
        return response

    return middleware
