"""One signed POST to the shop, as Standard Webhooks describes it. It needs no database."""

import ssl
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime

import httpx
from django.conf import settings
from standardwebhooks import Webhook

from payments.providers.transport import CallTimes, Transport
from webhooks import failures
from webhooks.outbox.addresses import BadAddress, allowed_addresses, check_url

# 30 s by default, which leaves time to record the outcome before another worker sends again.
SHARE_OF_LEASE = 0.5


@dataclass(frozen=True, kw_only=True)
class Message:
    url: str
    event_id: str
    body: str = field(repr=False)
    secrets: list[str] = field(repr=False)


class _StatusOnly(Transport):
    """Hangs up after the reply's headers, so no body can be too long or too slow."""

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        response = super().handle_request(request)
        response.close()
        return httpx.Response(response.status_code)


def post(message: Message) -> str:
    """Why the shop did not take the message, or "" if it did."""
    allowed_seconds = SHARE_OF_LEASE * settings.PAYONCE_LEASE_SECONDS
    try:
        status = _exchange(message, deadline=time.monotonic() + allowed_seconds)
    except BadAddress as error:
        return failures.NOT_SENT % {"cause": error}
    except httpx.TimeoutException:
        return failures.TOO_SLOW
    except (httpx.HTTPError, OSError) as error:
        if cause := _certificate_fault(error):
            return failures.BAD_CERTIFICATE % {"cause": cause}
        return failures.UNREACHABLE % {"cause": type(error).__name__}
    if status // 100 == 3:
        return failures.REDIRECTED % {"status": status}
    return "" if status // 100 == 2 else failures.REFUSED % {"status": status}


def _exchange(message: Message, deadline: float) -> int:
    url = check_url(message.url)
    *others, last = allowed_addresses(url)
    for address in others:
        try:
            return _post_at(address, url, message, deadline)
        except (httpx.ConnectError, httpx.ConnectTimeout):
            continue
    return _post_at(last, url, message, deadline)


def _post_at(address: str, url: httpx.URL, message: Message, deadline: float) -> int:
    now = datetime.now(UTC)
    signatures = (Webhook(s).sign(message.event_id, now, message.body) for s in message.secrets)
    request = httpx.Request(
        "POST",
        url.copy_with(host=address),
        headers={
            "Host": url.netloc.decode(),
            "User-Agent": "PayOnce",
            "Content-Type": "application/json",
            "webhook-id": message.event_id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": " ".join(signatures),
        },
        content=message.body,
        # The certificate is checked against this name, not against the address.
        extensions={"sni_hostname": url.raw_host.decode().removesuffix(".")},
    )
    times = CallTimes(send_by=deadline, allowed_seconds=deadline - time.monotonic())
    with _StatusOnly(keep_alive=False) as transport:
        return transport.perform(request, times).status_code


def _certificate_fault(error: BaseException | None) -> str:
    while error:
        if isinstance(error, ssl.SSLCertVerificationError):
            return error.verify_message
        error = error.__cause__ or error.__context__
    return ""
