"""Headers for every API answer, replays and key refusals included."""

import re
from collections.abc import Callable

from django.http import HttpRequest, HttpResponse, HttpResponseBase

# What a shop's page may call with a client token. No cookie is involved, so any origin may.
_FOR_BROWSERS = re.compile(r"/api/(checkout|orders/\w+)")
_CROSS_ORIGIN = {
    "Access-Control-Allow-Origin": "*",
    "Access-Control-Expose-Headers": "Idempotent-Replayed, Retry-After",
}
_PREFLIGHT = {
    "Access-Control-Allow-Methods": "GET, POST",
    "Access-Control-Allow-Headers": "Authorization, Content-Type, Idempotency-Key",
    "Access-Control-Max-Age": "86400",
}


def api_headers(
    get_response: Callable[[HttpRequest], HttpResponseBase],
) -> Callable[[HttpRequest], HttpResponseBase]:
    def middleware(request: HttpRequest) -> HttpResponseBase:
        if not request.path.startswith("/api/"):
            return get_response(request)
        shared = _CROSS_ORIGIN if _FOR_BROWSERS.fullmatch(request.path) else {}
        if shared and request.method == "OPTIONS":
            return HttpResponse(status=204, headers=shared | _PREFLIGHT)
        response = get_response(request)
        for name, value in {"Cache-Control": "no-store", **shared}.items():
            response[name] = value
        return response

    return middleware
