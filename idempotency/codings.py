"""Replaying a compressed answer to a client that accepts other content codings than the first."""

import gzip
import re
import zlib
from collections.abc import Callable

from django.http import HttpRequest, HttpResponse, HttpResponseBase

from idempotency.problems import already_processed

DECODERS: dict[str, Callable[[bytes], bytes]] = {
    "gzip": gzip.decompress,
    "x-gzip": gzip.decompress,
    "deflate": zlib.decompress,
    "identity": bytes,
}
NOT_AT_ALL = re.compile(r"\s*q\s*=\s*0(\.0*)?\s*")


def readable(replay: HttpResponseBase, request: HttpRequest) -> HttpResponseBase:
    """The replay as it is if the client accepts its codings, and otherwise decoded."""
    codings = re.findall(r"[^\s,]+", (replay.get("Content-Encoding") or "").lower())
    if not isinstance(replay, HttpResponse) or all(_accepts(request, each) for each in codings):
        return replay
    body = replay.content
    try:
        for coding in reversed(codings):
            body = DECODERS[coding](body)
    except (KeyError, OSError, EOFError, zlib.error):
        advice = f"To get its answer, send `Accept-Encoding: {', '.join(codings)}`."
        return already_processed(advice, replay.status_code).response
    replay.content = body
    replay["Content-Length"] = len(body)
    del replay["Content-Encoding"]
    return replay


def _accepts(request: HttpRequest, coding: str) -> bool:
    offers = request.META.get("HTTP_ACCEPT_ENCODING", "").lower().split(",")
    wanted = {
        name.strip(): not NOT_AT_ALL.fullmatch(weight)
        for name, _, weight in (offer.partition(";") for offer in offers)
    }
    return wanted.get(coding, wanted.get("*", False))
