"""Stripe's SDK writes the requests, and our connections carry them."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import stripe

from payments.providers.http import Http, Reply
from payments.providers.interface import Account

if TYPE_CHECKING:
    from stripe import V1Services

Call = Callable[["V1Services"], object]

# It would send timings to Stripe and write an id into the home folder.
stripe.enable_telemetry = False


class _OneExchange(stripe.HTTPClient):
    name = "httpx"

    def __init__(self, http: Http, deadline: float) -> None:
        super().__init__()
        self._http = http
        self._deadline = deadline
        self.reply: Reply

    def request(
        self,
        method: str,
        url: str,
        headers: Mapping[str, str] | None,
        post_data: Any = None,
        *,
        _usage: list[str] | None = None,
    ) -> tuple[str, int, Mapping[str, str]]:
        body = (post_data or "").encode()
        self.reply = self._http.exchange(method.upper(), url, headers or {}, body, self._deadline)
        # The adapter reads the reply itself. The SDK's objects would take a third of the call's
        # processor time, and its errors blur what matters: a 409 and an unreadable 200 share one.
        return "{}", 200, {}


def call_stripe(http: Http, account: Account, call: Call, deadline: float = float("inf")) -> Reply:
    """Make one SDK call and give Stripe's reply, an error included, as it came."""
    exchange = _OneExchange(http, deadline)
    client = stripe.StripeClient(
        account.secret_key,
        base_addresses={"api": account.api_url},
        # With retries, a dropped connection and then a 429 would look as if nothing had been sent.
        max_network_retries=0,
        http_client=exchange,
    )
    call(client.v1)
    return exchange.reply
