"""A digest that is equal for a request and its retry, and differs for any other request."""

import hashlib
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO
from urllib.parse import parse_qsl

from django.conf import settings
from django.core.exceptions import RequestDataTooBig, SuspiciousOperation
from django.http import HttpRequest, RawPostDataException, UnreadablePostError
from django.http.multipartparser import MultiPartParserError

from idempotency.canonical import canonical
from idempotency.django_internals import set_form
from idempotency.problems import KeyProblem

MULTIPART = "multipart/form-data"
URL_ENCODED = re.compile(rb"[\w.~*%+=&-]*")
# Django masks it afresh on every page, so it differs when a form is reloaded and sent again.
CSRF_FIELD = "csrfmiddlewaretoken"


def keep_body(request: HttpRequest) -> KeyProblem | None:
    """Buffer the body before authentication can consume it. A refusal waits until after that."""
    try:
        request.body  # noqa: B018
    except (RequestDataTooBig, RawPostDataException) as error:
        # Uploads are not bound by the limit, and are fingerprinted from their parsed parts.
        if request.content_type == MULTIPART:
            return None
        if isinstance(error, RawPostDataException):
            raise
        return _too_large()
    except (UnreadablePostError, ValueError):
        return _unreadable()
    return None


def fingerprint(request: HttpRequest) -> bytes:
    digest = hashlib.sha256(_fields(request.META.get("QUERY_STRING", "")))
    try:
        for part in _body(request):
            digest.update(b"%d:" % len(part))
            digest.update(part)
    except RequestDataTooBig:
        raise _too_large() from None
    except (MultiPartParserError, SuspiciousOperation, UnreadablePostError):
        raise _unreadable() from None
    return digest.digest()


def _body(request: HttpRequest) -> Iterator[bytes]:
    media_type = request.content_type or ""
    if media_type == MULTIPART and (parts := list(_parts(request))):
        yield from (b"multipart", *parts)
    elif media_type == MULTIPART and not _is_buffered(request):
        raise _unreadable()
    elif not request.body:
        return
    elif media_type.endswith(("/json", "+json")) and (form := canonical(request.body)):
        yield from (b"json", form)
    elif media_type == "application/x-www-form-urlencoded" and URL_ENCODED.fullmatch(request.body):
        yield from (b"form", _fields(request.body.decode()))
    else:
        yield from (b"bytes", request.body)


def _is_buffered(request: HttpRequest) -> bool:
    try:
        request.body  # noqa: B018
    except (RequestDataTooBig, RawPostDataException):
        return False
    return True


def _fields(encoded: str) -> bytes:
    """Names in any order. The values of one name keep theirs, as a view can see it."""
    if not encoded:
        return b"[]"
    pairs = parse_qsl(encoded, keep_blank_values=True, errors="surrogateescape")
    kept = [pair for pair in pairs if pair[0] != CSRF_FIELD]
    return json.dumps(sorted(kept, key=lambda pair: pair[0])).encode()


def _parts(request: HttpRequest) -> Iterator[bytes]:
    """Fields and files without the boundary, which a client picks afresh for each try."""
    if request.method != "POST":
        # If DRF has already read the stream, it has set the form itself.
        with suppress(RawPostDataException):
            set_form(request, *request.parse_file_upload(request.META, _unread(request)))
    for name, values in sorted(request.POST.lists()):
        if name != CSRF_FIELD:
            yield json.dumps([name, values]).encode()
    for name in sorted(request.FILES):
        for upload in request.FILES.getlist(name):
            content = hashlib.sha256()
            for chunk in upload.chunks():
                content.update(chunk)
            upload.seek(0)
            yield json.dumps([name, upload.name, upload.content_type, content.hexdigest()]).encode()


def _unread(request: HttpRequest) -> BytesIO | HttpRequest:
    try:
        return BytesIO(request.body)
    except RequestDataTooBig:
        return request


def _too_large() -> KeyProblem:
    detail = f"The body is larger than {settings.DATA_UPLOAD_MAX_MEMORY_SIZE} bytes. Send less."
    return KeyProblem("invalid", 413, "request_too_large", detail)


def _unreadable() -> KeyProblem:
    detail = "The body is cut short, has too many parts or does not match its Content-Type."
    return KeyProblem("invalid", 400, "invalid_request", detail)
