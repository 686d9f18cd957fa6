"""What the pages about the books share. They show no single record, and are for finance."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_http_methods

from backoffice.access.rights import Right, require_right
from backoffice.base.actions import Action
from backoffice.base.records import RecordAdmin
from backoffice.navigation import record_admin
from payments.models import Posting

View = Callable[..., HttpResponse]


def ledger_pages() -> RecordAdmin:
    return record_admin(Posting)


def for_finance(view: View) -> View:
    @wraps(view)
    def guarded(request: HttpRequest, **names: str) -> HttpResponse:
        require_right(request, Right.MOVE_MONEY)
        return view(request, **names)

    return admin.site.admin_view(require_http_methods(["GET", "HEAD", "POST"])(guarded))


def acting(action: type[Action[None]]) -> View:
    return for_finance(lambda request, **_: action(ledger_pages(), request, None).respond())


def render(request: HttpRequest, template: str, **context: Any) -> HttpResponse:
    return ledger_pages().render(request, template, **context)
