"""Unfold's admin site, behind a second factor.

Django loads this module while apps are still loading, so it imports no model at the top.
"""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _
from unfold.sites import UnfoldAdminSite


class BackOffice(UnfoldAdminSite):  # type: ignore[misc]
    index_title = _("Home")
    index_template = "backoffice/home.html"

    def has_permission(self, request: HttpRequest) -> bool:
        from backoffice.access import second_factor

        return super().has_permission(request) and not second_factor.is_awaited(request)

    def login(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        from backoffice.access import second_factor

        gave_password = request.method == "GET" and super().has_permission(request)
        if gave_password and second_factor.is_awaited(request):
            return redirect(second_factor.address(request))
        response: HttpResponse = super().login(request, extra_context)
        if request.method == "POST" and response.status_code == 302:
            second_factor.after_password(request)
        return response
