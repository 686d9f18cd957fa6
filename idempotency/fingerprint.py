"""A digest that is equal for a request and its retry, and differs for any other request."""

import copy
import hashlib
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import parse_qsl

from django.conf import settings
from django.core.exceptions import RequestDataTooBig, SuspiciousOperation
from django.core.files.uploadhandler import MemoryFileUploadHandler, TemporaryFileUploadHandler
from django.http import HttpRequest, RawPostDataException, UnreadablePostError
from django.http.multipartparser import MultiPartParserError

from idempotency.canonical import canonical
from idempotency.problems import KeyProblem

MULTIPART = "multipart/form-data"
URL_ENCODED = re.compile(rb"[\w.~*%+=&-]*")
# Django masks it afresh on every page, so it differs when a form is reloaded and sent again.
CSRF_FIELD = "csrfmiddlewaretoken"


class BodyLeftAlone(KeyProblem):
    """A body that cannot be compared, and that the view could still read as without a key."""


def keep_body(request: HttpRequest) -> KeyProblem | None:
    """Buffer the body before authentication can consume it. A refusal waits until after that."""
    try:
        request.body  # noqa: B018
    except (RequestDataTooBig, RawPostDataException) as error:
        # Uploads are not bound by the limit, and are fingerprinted from their parsed parts.
        if request.content_type == MULTIPART:
            return None
        if isinstance(error, RawPostDataException):
            detail = "Another middleware has read the body as a stream, so it cannot be compared."
            return BodyLeftAlone("error", 500, "server_error", detail)
        return _too_large(BodyLeftAlone)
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


def lenient_fingerprint(request: HttpRequest, bad_body: KeyProblem | None) -> tuple[bytes, bool]:
    """For a view that judges its own bodies: a digest, and whether it covers the body."""
    try:
        if bad_body:
            raise bad_body
        return fingerprint(request), True
    except KeyProblem as refusal:
        # A form that was parsed from the stream is gone, and the view would take it for empty.
        if not (isinstance(refusal, BodyLeftAlone) or (not bad_body and _is_buffered(request))):
            raise
        query = _fields(request.META.get("QUERY_STRING", ""))
        return hashlib.sha256(b"unread:" + query).digest(), False


def _body(request: HttpRequest) -> list[bytes]:
    media_type = request.content_type or ""
    if media_type == MULTIPART:
        if parts := list(_parts(request)):
            return [b"multipart", *parts]
        if not _is_buffered(request):
            raise _unreadable()
    if not (body := request.body):
        return []
    if media_type.endswith(("/json", "+json")) and (form := canonical(body)):
        return [b"json", form]
    if media_type == "application/x-www-form-urlencoded" and URL_ENCODED.fullmatch(body):
        return [b"form", _fields(body.decode())]
    return [b"bytes", body]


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
    # From a copy where possible: the view may yet choose its upload handlers, or read the body.
    form = _with_form(_copy_of(request) if _is_buffered(request) else request)
    for name, values in sorted(form.POST.lists()):
        if name != CSRF_FIELD:
            yield json.dumps([name, values]).encode()
    for name in sorted(form.FILES):
        for upload in form.FILES.getlist(name):
            content = hashlib.sha256()
            for chunk in upload.chunks():
                content.update(chunk)
            upload.seek(0)
            if form is not request:
                upload.close()
            yield json.dumps([name, upload.name, upload.content_type, content.hexdigest()]).encode()


def _copy_of(request: HttpRequest) -> HttpRequest:
    twin = copy.copy(request)
    # Setting it forgets a form that was parsed before.
    twin.encoding = request.encoding or settings.DEFAULT_CHARSET
    # A project's own handlers may store what they get. Django keeps those that it has used.
    with suppress(AttributeError):
        twin.upload_handlers = [MemoryFileUploadHandler(twin), TemporaryFileUploadHandler(twin)]
    return twin


def _with_form(request: HttpRequest) -> HttpRequest:
    """Django parses only a POST's form. DRF takes that form once the stream has been read."""
    method, request.method = request.method, "POST"
    try:
        request.POST  # noqa: B018
    finally:
        request.method = method
    return request


def _too_large(kind: type[KeyProblem] = KeyProblem) -> KeyProblem:
    detail = f"The body is larger than {settings.DATA_UPLOAD_MAX_MEMORY_SIZE} bytes. Send less."
    return kind("invalid", 413, "request_too_large", detail)


def _unreadable() -> KeyProblem:
    detail = "The body is cut short, has too many parts or does not match its Content-Type."
    return KeyProblem("invalid", 400, "invalid_request", detail)
