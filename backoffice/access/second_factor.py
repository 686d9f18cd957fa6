"""The second step of signing in: a code from an authenticator app, or setting that app up."""

from base64 import b32encode
from datetime import timedelta
from functools import partial
from typing import Any, cast

import segno
from django import forms
from django.conf import settings
from django.contrib import admin
from django.contrib.auth import logout
from django.contrib.auth.models import User
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme, urlencode
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from django.views.decorators.cache import never_cache
from django_otp import DEVICE_ID_SESSION_KEY
from django_otp.plugins.otp_totp.models import TOTPDevice, default_key

from backoffice.access import browsers, guesses
from backoffice.access.accounts import note_account
from backoffice.access.passwords import locked_out
from backoffice.access.sessions import end_sessions
from payments.phones import without_separators

# A password alone must not leave behind a session that can enrol a phone hours later.
TIME_TO_GIVE_A_CODE = timedelta(minutes=15)
_NEW_KEY = "second_factor_new_key"


class CodeForm(forms.Form):
    code = forms.CharField(
        label=_("Six-digit code"),
        max_length=20,
        widget=forms.TextInput(
            {"inputmode": "numeric", "autocomplete": "one-time-code", "autofocus": True}
        ),
    )


def is_awaited(request: HttpRequest) -> bool:
    """Whether this signed-in session has yet to give a code."""
    if not settings.PAYONCE_SECOND_FACTOR:
        return False
    if not hasattr(request, "_awaits_code"):
        device = _device_of(request)
        verified = device and device.persistent_id == request.session.get(DEVICE_ID_SESSION_KEY)
        vars(request)["_awaits_code"] = not verified
    return bool(vars(request)["_awaits_code"])


def address(request: HttpRequest) -> str:
    return f"{reverse('second_factor')}?{urlencode({'next': _destination(request)})}"


def after_password(request: HttpRequest) -> None:
    browsers.begin_session(request, vars(request)["browser"])
    if settings.PAYONCE_SECOND_FACTOR:
        # The failures stay counted, or knowing the password would buy endless guesses at the code.
        request.session.pop(DEVICE_ID_SESSION_KEY, None)
        request.session.set_expiry(TIME_TO_GIVE_A_CODE)
    else:
        _finish_sign_in(request)


def _finish_sign_in(request: HttpRequest) -> None:
    guesses.forget(request.user.get_username(), browsers.of_session(request))
    browsers.make_known(request)


@transaction.atomic
def reset_sign_in(user: User) -> None:
    """After a lost phone: end sessions and the lock-out. The next sign-in sets up a new one."""
    TOTPDevice.objects.filter(user=user).delete()
    end_sessions(user)
    guesses.lift_lock_out(user)


@never_cache
def give_code(request: HttpRequest) -> HttpResponse:
    if not (request.user.is_active and request.user.is_staff):
        return redirect("admin:login")
    if not is_awaited(request):
        return redirect(_destination(request))
    if "leave" in request.POST or DEVICE_ID_SESSION_KEY in request.session:
        # Its device was reset. Whoever holds the lost phone may hold this session too.
        logout(request)
        return redirect("admin:login")

    form = CodeForm(request.POST if request.method == "POST" else None, label_suffix="")
    if form.is_valid():
        is_right = partial(_verify, request, without_separators(form.cleaned_data["code"]))
        name, browser = request.user.get_username(), browsers.of_session(request)
        try:
            if guesses.check_code(name, browser, is_right):
                _finish_sign_in(request)
                return redirect(_destination(request))
        except guesses.TooManyGuesses as refusal:
            return locked_out(request, refusal)
        wrong = gettext("This code is wrong, or was already used. Check the phone's clock too.")
        form.add_error("code", wrong)
    context = admin.site.each_context(request) | {"title": _("Second factor"), "form": form}
    if _device_of(request) is None:
        context |= _enrolment(_new_device(request))
    return render(request, "backoffice/second_factor.html", context)


@transaction.atomic
def _verify(request: HttpRequest, code: str) -> bool:
    # One at a time, or two sessions could share one code.
    user = User.objects.select_for_update(no_key=True).get(pk=cast(User, request.user).pk)
    device = _device_of(request) or _new_device(request)
    is_new = device.pk is None
    if not device.verify_token(code):
        if is_new:
            device.delete()  # django-otp saves it even on a wrong code
        return False
    if is_new:
        note_account("enrol", user, by=user.get_username())
    request.session.cycle_key()
    request.session.pop(_NEW_KEY, None)
    request.session[DEVICE_ID_SESSION_KEY] = device.persistent_id
    request.session.set_expiry(None)
    return True


def _device_of(request: HttpRequest) -> TOTPDevice | None:
    return TOTPDevice.objects.filter(user=request.user.pk, confirmed=True).first()


def _new_device(request: HttpRequest) -> TOTPDevice:
    """Its secret is this session's alone until a code proves it, so nobody else has seen it."""
    key = request.session.setdefault(_NEW_KEY, default_key())
    return TOTPDevice(user_id=request.user.pk, name="authenticator", key=key, confirmed=True)


def _enrolment(device: TOTPDevice) -> dict[str, Any]:
    key = b32encode(device.bin_key).decode()
    return {
        "qr_code": segno.make(device.config_url).svg_data_uri(scale=4, light="white"),
        "key": " ".join(key[start : start + 4] for start in range(0, len(key), 4)),
    }


def _destination(request: HttpRequest) -> str:
    wanted = request.GET.get("next", "")
    is_ours = wanted.startswith("/admin/") and url_has_allowed_host_and_scheme(wanted, None)
    return wanted if is_ours and wanted.isprintable() else reverse("admin:index")
