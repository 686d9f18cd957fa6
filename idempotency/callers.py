"""Who is calling, as far as can be told before the view runs."""

import base64
import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from django.apps import apps
from django.contrib.auth import get_user
from django.db.models import Model
from django.http import HttpRequest

from idempotency.inputs import COOKIE

ANONYMOUS = "anonymous"

# The names of headers, cookies and query fields that hold a credential. The exceptions change
# from one try to the next, and would make a retry look like another caller.
CREDENTIAL = re.compile(r"(auth|authorization|jwt|key|secret|token)$", re.IGNORECASE)
NO_CREDENTIAL = re.compile(
    r"idempotency|[cx]srf|captcha|turnstile|waf|proxy|^_[^_]", flags=re.IGNORECASE
)
JWT = re.compile(r"(?<![\w-])eyJ[\w-]*\.([\w-]+)\.[\w-]*", re.ASCII)
SIGNED_FOR_EACH_TRY = re.compile(r"signature|nonce|hmac", re.IGNORECASE)


class Caller(NamedTuple):
    name: str
    # The view's framework has vouched for the name, so the credential that led to it may change.
    authenticated: bool = False
    # The credentials that a repeat must bring unchanged to be given the answer.
    proof: Sequence[str] = ()
    # The user or session alone, under which version 0.1.0 stored this caller's keys.
    former_name: str | None = None
    # Its name before it had a cookie, which the first request may be what gave it.
    cookieless_name: str | None = None


def caller_of(request: HttpRequest, key: str, user: Any, authenticated: Any) -> Caller:
    user_name = _user_name(user)
    known_as = user_name or _session_name(request)
    vouched_for = user_name if authenticated is user else _user_name(authenticated)
    if name := vouched_for or _row_name(authenticated):
        return Caller(name, authenticated=True, former_name=known_as)

    found = _credential_headers(request)
    if user_name and found and not _is_signed_in_by_session(request, user):
        # A middleware has found the user from those headers.
        return Caller(user_name)
    return _by_credentials(request, key, known_as, authenticated, found)


def later_names(request: HttpRequest, key: str, authenticated: Any) -> set[str]:
    """Whom a repeat will come from, now that the view has replaced or ended its session.

    If the reply is lost, the repeat brings the old cookie, which no longer names a session.
    """
    with_the_reply = caller_of(request, key, getattr(request, "user", None), authenticated)
    without_it = _by_credentials(request, key, None, authenticated, _credential_headers(request))
    return {with_the_reply.name, without_it.name}


def _by_credentials(
    request: HttpRequest, key: str, known_as: str | None, authenticated: Any, found: dict[str, str]
) -> Caller:
    """The view may check a credential itself, so each credential is a caller of its own."""
    query = _credentials(request.GET.dict(), "query ")
    without_cookies = found or query
    if not (known_as or found):
        # A browser's cookies come and go, so they count only where nothing else does.
        found = query | _credentials(request.COOKIES, COOKIE)
    marks = _marks(found, authenticated)
    cookieless = _name(key, None, _marks(without_cookies, authenticated))
    return Caller(
        _name(key, known_as, marks),
        # All of them: anyone can write a token whose lasting part is another's.
        proof=list(found),
        former_name=known_as,
        cookieless_name=cookieless if request.COOKIES else None,
    )


def _name(key: str, known_as: str | None, credentials: Mapping[str, Any]) -> str:
    if not credentials:
        return known_as or ANONYMOUS
    # Hashed, because operators see callers. The key salts it.
    digest = hashlib.sha256(json.dumps([key, credentials], sort_keys=True).encode()).hexdigest()
    return f"{known_as or ''} credential:{digest[:32]}".lstrip()


def _user_name(user: Any) -> str | None:
    if (named := getattr(user, "idempotency_caller", None)) is not None:
        return str(named)
    # Users with no `pk` would all be one caller, and read each other's answers.
    if not getattr(user, "is_authenticated", False) or getattr(user, "pk", None) is None:
        return None
    meta = getattr(user, "_meta", None)
    kind = meta.concrete_model._meta.label_lower if meta else user.__class__.__qualname__
    return f"{kind}:{user.pk}"


def _row_name(found: Any) -> str | None:
    """An authenticator may give a row that is no user, such as a shop."""
    is_row = isinstance(found, Model) and found.pk is not None
    return f"{found._meta.label_lower}:{found.pk}" if is_row else None


def _session_name(request: HttpRequest) -> str | None:
    session = getattr(request, "session", None)
    if session is None or not session.session_key:
        return None
    session.keys()  # Loading the session drops a cookie that names none.
    if not session.session_key:
        return None
    # Hashed, because a session's key signs its holder in and operators see callers.
    return f"session:{hashlib.sha256(session.session_key.encode()).hexdigest()[:32]}"


def _is_signed_in_by_session(request: HttpRequest, user: Any) -> bool:
    has_session = apps.is_installed("django.contrib.auth") and _session_name(request)
    return bool(has_session and get_user(request) == user)


def _credential_headers(request: HttpRequest) -> dict[str, str]:
    meta = request.META.items()
    return _credentials({name: value for name, value in meta if name.startswith("HTTP_")})


def _credentials(values: Mapping[str, Any], prefix: str = "") -> dict[str, str]:
    return {
        prefix + name: str(value)
        for name, value in values.items()
        if value and CREDENTIAL.search(name) and not NO_CREDENTIAL.search(name)
    }


def _marks(credentials: dict[str, str], authenticated: Any) -> dict[str, str]:
    if authenticated and type(authenticated) in (str, int):
        return {"authenticated as": _lasting_part(str(authenticated))}
    return {name: _lasting_part(value) for name, value in credentials.items()}


def _lasting_part(credential: str) -> str:
    """What stays the same when it is renewed, so that a retry with the new one does not run."""
    if token := JWT.search(credential):
        try:
            claims = json.loads(base64.urlsafe_b64decode(token[1] + "=="))
        except (ValueError, RecursionError):
            return credential
        if isinstance(claims, dict) and (who := claims.get("sub") or claims.get("user_id")):
            return f"{who} at {claims.get('iss')}"
    return "whoever signs" if SIGNED_FOR_EACH_TRY.search(credential) else credential
