"""The page as one response, script and style included: on a bad line each request is a risk."""

import base64
import hashlib
import re
from functools import cache
from importlib.resources import files
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils import translation
from django.utils.safestring import mark_safe

LANGUAGES = dict(settings.LANGUAGES)
LANGUAGE_COOKIE = "pay_language"


def language_of(request: HttpRequest) -> str:
    """The switch, then the choice last made with it, then the browser's own."""
    for choice in (request.GET.get("lang"), request.COOKIES.get(LANGUAGE_COOKIE)):
        if choice in LANGUAGES:
            return choice
    return translation.get_language_from_request(request)


def render(request: HttpRequest, name: str, status: int = 200, **context: Any) -> HttpResponse:
    language = language_of(request)
    context |= {"language": language, "script": _script(), "style": _style()}
    with translation.override(language):
        html = render_to_string(f"pay/{name}.html", context)
    return HttpResponse(html, status=status, headers={"Content-Language": language})


@cache
def page_headers() -> dict[str, str]:
    policy = (
        f"default-src 'none'; script-src {_hash(_script())}; style-src {_hash(_style())}; "
        "connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'"
    )
    return {
        "Content-Security-Policy": policy,
        # The address is the key to the page.
        "Referrer-Policy": "no-referrer",
        "Cache-Control": "no-store",
        "X-Robots-Tag": "noindex, nofollow",
    }


@cache
def _script() -> str:
    client = _read("idempotency", "idempotency/client.js")
    # One module. The block keeps the page's names apart from the client's.
    script = f"{client}{{\n{_read('payments.page', 'pay/page.js')}}}"
    # The lines that are only a comment would be a fifth of the response.
    return mark_safe(re.sub(r"(?m)^ *(//.*|/\*\*.*|\*[ /].*|\*)\n", "", script))


@cache
def _style() -> str:
    return mark_safe(_read("payments.page", "pay/page.css"))


def _read(package: str, name: str) -> str:
    return (files(package) / "static" / name).read_text(encoding="utf-8")


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
