"""Unfold's admin site, behind a second factor.

Django loads this module while apps are still loading, so it imports no model at the top.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.core.exceptions import PermissionDenied
from django.db import transaction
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

    def admin_view(self, view: Callable[..., Any], cacheable: bool = False) -> Any:
        @wraps(view)
        def explaining_refusals(request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
            from backoffice.pages.forbidden import forbidden

            try:
                return view(request, *args, **kwargs)
            except PermissionDenied as denial:
                return forbidden(request, denial)

        return super().admin_view(explaining_refusals, cacheable)

    def password_change(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        from django.contrib.auth.models import User

        from backoffice.access import guesses, passwords
        from backoffice.access.accounts import after_new_password

        try:
            passwords.count_old_password(request)
        except guesses.TooManyGuesses as refusal:
            return passwords.locked_out(request, refusal)
        user: Any = request.user
        with transaction.atomic():
            # Django saves the whole account, which would undo a deactivation made meanwhile.
            user.refresh_from_db(from_queryset=User.objects.select_for_update(no_key=True))
            response: HttpResponse = super().password_change(request, extra_context)
            if response.status_code == 302:
                after_new_password(user, by=user.get_username())
        return response

    def login(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        from django.contrib.auth import logout

        from backoffice.access import guesses, passwords, second_factor

        gave_password = request.method == "GET" and super().has_permission(request)
        if gave_password and second_factor.is_awaited(request):
            if "link" not in request.GET:
                return redirect(second_factor.address(request))
            # This session's codes may be locked out. The link's own tries begin at the password.
            logout(request)
        try:
            response: HttpResponse = super().login(request, extra_context)
        except guesses.TooManyGuesses as refusal:
            return passwords.locked_out(request, refusal)
        if request.method == "POST" and response.status_code == 302:
            second_factor.after_password(request)
        return response
