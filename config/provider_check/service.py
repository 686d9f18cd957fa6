"""Whether the service that the check runs beside can do its part."""

import time

import httpx
from django.conf import settings
from kombu.exceptions import OperationalError
from redis import RedisError

from config.celery import app
from config.monitoring.heartbeats import stopped_parts
from config.provider_check.terminal import Stop, Terminal
from payments.providers.transport import open_page
from payments.services.base.installation import is_paused
from payments.services.base.signs import is_recovering

_REPLY_SECONDS = 5


def require_service(terminal: Terminal, *, may_ask: bool) -> None:
    if not _a_worker_answers():
        raise Stop(_not_running("no worker answers", "worker"))
    # One that has just started needs a moment to report.
    until = time.monotonic() + _REPLY_SECONDS
    while "beat" in stopped_parts():
        if time.monotonic() > until:
            raise Stop(_not_running("beat has not been seen lately", "beat"))
        terminal.pause(0.2)
    if not _web_answers():
        problem = _not_running(f"{settings.PAYONCE_PUBLIC_URL} does not answer from here", "web")
        # Some networks do not let a server reach its own public address.
        question = f"{problem}\nIs it running, and does it answer from the internet?"
        if not (may_ask and terminal.confirm(question)):
            raise Stop(problem)
    if is_recovering():
        raise Stop(
            "The service is in recovery, which holds refunds and payouts. "
            "Run the check once `payonce recovery` shows that it has ended."
        )
    if is_paused():
        raise Stop(
            "The service is paused, which holds refunds and payouts. "
            "Run the check after `payonce resume`."
        )


def _not_running(sign: str, part: str) -> str:
    return f"The service is not running: {sign}. Start `payonce {part}`, or see `payonce doctor`."


def _a_worker_answers() -> bool:
    try:
        with app.connection_for_write(transport_options={"socket_timeout": 5}) as broker:
            broker.ensure_connection(max_retries=0)
        return bool(app.control.ping(timeout=_REPLY_SECONDS, limit=1))
    except (OperationalError, RedisError):
        return False


def _web_answers() -> bool:
    try:
        return open_page("GET", f"{settings.PAYONCE_PUBLIC_URL}/readyz", _REPLY_SECONDS).is_success
    except (httpx.HTTPError, OSError):
        return False
