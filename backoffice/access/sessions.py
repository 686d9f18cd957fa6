"""Ending an account's sessions for good.

Django only ignores the session of an inactive account, so it would work again on reactivation.
Here each session remembers how often its account had been signed out when it began.
"""

from typing import Any

from django.contrib.auth import SESSION_KEY
from django.contrib.auth.models import User
from django.http import HttpRequest

from backoffice.models import SignOut

SIGN_OUTS = "sign_outs"


def count_sign_outs(user_id: int | str) -> int:
    return SignOut.objects.filter(user_id=user_id).count()


def end_sessions(user: User) -> None:
    SignOut.objects.create(user=user)


def stamp_session(request: HttpRequest, user: User, **_: Any) -> None:
    request.session[SIGN_OUTS] = count_sign_outs(user.pk)


def flush_if_ended(request: HttpRequest) -> None:
    user_id = request.session.get(SESSION_KEY)
    if user_id and request.session.get(SIGN_OUTS, 0) != count_sign_outs(user_id):
        request.session.flush()
