"""The browsers that an account knows, after OWASP's device cookies.

A whole sign-in leaves a signed cookie with an id for the browser, one cookie for each account. It
signs nobody in. It only gives the browser its own count of wrong guesses, which no stranger can use
up. A sign-in link does the same for a new browser. Whatever ends an account's sessions, such as a
new password, voids its cookies and links too.
"""

import secrets
from datetime import timedelta

from django.conf import settings
from django.contrib.auth import HASH_SESSION_KEY
from django.contrib.auth.models import User
from django.core import signing
from django.http import HttpRequest, HttpResponseBase
from django.urls import reverse
from django.utils.crypto import salted_hmac

from backoffice.access.guesses import UNKNOWN
from backoffice.access.sessions import SIGN_OUTS, count_sign_outs

LIFE = {"cookie": timedelta(days=365), "link": timedelta(hours=1)}
_BROWSER, _IS_KNOWN = "browser", "browser_is_known"


def recognise(request: HttpRequest, name: str) -> str:
    """This browser's id, if the account of that name knows it."""
    cookie = request.COOKIES.get(_cookie_name(name), "")
    return _read("link", name, request.GET.get("link", "")) or _read("cookie", name, cookie)


def sign_in_link(user: User) -> str:
    standing = _standing(user.get_session_auth_hash(), count_sign_outs(user.pk))
    token = _sign("link", user.get_username(), _new_id(), standing)
    return f"{settings.PAYONCE_PUBLIC_URL}{reverse('admin:login')}?link={token}"


def begin_session(request: HttpRequest, browser: str) -> None:
    request.session.update({_BROWSER: browser, _IS_KNOWN: False})


def of_session(request: HttpRequest) -> str:
    """Sessions from an earlier version share an id, which strangers do not have."""
    return str(request.session.get(_BROWSER, "earlier"))


def make_known(request: HttpRequest) -> None:
    # A known browser keeps its id, or each sign-in would leave one more cookie with its own count.
    request.session.update({_BROWSER: of_session(request) or _new_id(), _IS_KNOWN: True})


def renew_cookie(request: HttpRequest, response: HttpResponseBase) -> None:
    """Whenever the session changes: at a sign-in, and when its owner changes their password."""
    session = request.session
    if not (session.modified and request.user.is_authenticated and session.get(_IS_KNOWN)):
        return
    name = request.user.get_username()
    # A session from the first release has no count of sign-outs.
    standing = _standing(session[HASH_SESSION_KEY], session.get(SIGN_OUTS, 0))
    response.set_cookie(
        _cookie_name(name),
        _sign("cookie", name, of_session(request), standing),
        max_age=LIFE["cookie"],
        path=reverse("admin:login"),
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Lax",
    )


def _sign(kind: str, name: str, browser: str, standing: str) -> str:
    return signing.dumps([browser, standing], salt=f"browser {kind}:{name}")


def _read(kind: str, name: str, token: str) -> str:
    # The signature comes before any look-up, whose time could tell that the account exists.
    try:
        browser, standing = signing.loads(token, salt=f"browser {kind}:{name}", max_age=LIFE[kind])
    except signing.BadSignature:
        return UNKNOWN
    user = User.objects.filter(username=name).first()
    if user and standing == _standing(user.get_session_auth_hash(), count_sign_outs(user.pk)):
        return str(browser)
    return UNKNOWN


def _standing(password_hash: str, sign_outs: int) -> str:
    return salted_hmac("browser standing", f"{password_hash}:{sign_outs}").hexdigest()[:16]


def _cookie_name(name: str) -> str:
    return f"browser_{salted_hmac('browser cookie', name).hexdigest()[:12]}"


def _new_id() -> str:
    return secrets.token_hex(8)
