"""What is answered when no view has: a problem for programs, a page for people."""

import sys

from django.core.exceptions import RequestDataTooBig
from django.http import HttpRequest, HttpResponse
from django.utils.html import format_html
from django.utils.translation import gettext as _
from django.views import defaults

from config.outage import outage_page
from idempotency.problems import DATABASE_DOWN, problem, unavailable
from payments.api.answers import not_found as nothing_here


def _from_a_program(request: HttpRequest) -> bool:
    return request.path.startswith(("/api/", "/webhooks/"))


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, RequestDataTooBig) and not _from_a_program(request):
        text = _(
            "What was sent is larger than 1 MB, so nothing was saved. "
            "Go back, and keep to the size that the page states."
        )
        page = format_html("<!doctype html><title>PayOnce</title><p>{}</p>", text)
        return HttpResponse(page, status=413)
    if _from_a_program(request):
        return problem(400, "invalid_request", "The request's headers or query cannot be read.")
    return defaults.bad_request(request, exception)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    if _from_a_program(request):
        return nothing_here()
    return defaults.page_not_found(request, exception)


def server_error(request: HttpRequest) -> HttpResponse:
    if isinstance(sys.exception(), DATABASE_DOWN):
        return outage_page() if request.path.startswith("/admin/") else unavailable()
    if _from_a_program(request):
        detail = "This is our fault, and nothing was done twice. Retry with the same key."
        return problem(500, "internal_error", detail)
    return defaults.server_error(request)
