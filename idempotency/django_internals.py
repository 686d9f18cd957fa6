"""Every use that this app makes of Django's private attributes. None has a public equivalent."""

from collections.abc import Callable, Collection
from typing import Any

from django.db import connections
from django.http import HttpRequest, HttpResponseBase


def hand_over_closing(source: HttpResponseBase, target: HttpResponseBase) -> None:
    """Have the source's files closed along with the target.

    Calling `source.close()` would end the request, and the database connection with it.
    """
    target._resource_closers = source._resource_closers  # type: ignore[attr-defined]


def set_form(request: HttpRequest, fields: object, files: object) -> None:
    """Django parses only a POST's form. DRF takes these two once the stream has been read."""
    request._post, request._files = fields, files  # type: ignore[attr-defined]


def non_atomic_databases(view: Callable[..., Any]) -> Collection[str]:
    """The aliases for which the view is decorated with `non_atomic_requests`."""
    return getattr(view, "_non_atomic_requests", ())


def in_atomic_block(alias: str) -> bool:
    """Unlike `get_autocommit`, it opens no connection, and so cannot fail."""
    return connections[alias].in_atomic_block
