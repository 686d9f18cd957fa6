"""The two pages that check a password, and what any page answers to too many guesses."""

import math
from functools import partial
from typing import Any

from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from unfold.forms import AuthenticationForm

from backoffice.access import browsers, guesses


class SignInForm(AuthenticationForm):  # type: ignore[misc]
    def clean(self) -> Any:
        name = self.cleaned_data.get("username")
        if name and self.cleaned_data.get("password"):
            browser = browsers.recognise(self.request, name)
            # Not in the session yet: signing in may empty that.
            setattr(self.request, "browser", browser)  # noqa: B010
            if not guesses.check_password(name, browser, self._is_right):
                raise self.get_invalid_login_error()
        return self.cleaned_data

    def _is_right(self) -> bool:
        try:
            super().clean()
        except ValidationError:
            return False
        return True


def count_old_password(request: HttpRequest) -> None:
    """Otherwise whoever finds a session open could try passwords on it without end."""
    if password := request.POST.get("old_password"):
        is_right = partial(request.user.check_password, password)
        guesses.check_password(request.user.get_username(), browsers.of_session(request), is_right)


def locked_out(request: HttpRequest, refusal: guesses.TooManyGuesses) -> HttpResponse:
    seconds = math.ceil(refusal.wait.total_seconds())
    context = {
        "scope": refusal.scope,
        "minutes": math.ceil(seconds / 60),
        "has_void_link": "link" in request.GET and refusal.scope != "browser",
    }
    response = render(request, "backoffice/locked_out.html", context, status=429)
    response["Retry-After"] = seconds
    return response
