from django.http import HttpResponse
from django.utils.html import format_html
from django.utils.translation import gettext as _


def outage_page() -> HttpResponse:
    """Without the back-office's frame, which needs the database."""
    text = _("PayOnce cannot reach its database. In a moment, see how things stand and try again.")
    page = format_html("<!doctype html><title>PayOnce</title><p>{}</p>", text)
    return HttpResponse(page, status=503, headers={"Retry-After": "2"})
