"""Who is calling, what they may do, and how often."""

import hmac
import json
import re
from dataclasses import dataclass
from typing import Any

from django.conf import settings
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed, NotAuthenticated, PermissionDenied
from rest_framework.permissions import BasePermission
from rest_framework.request import Request
from rest_framework.throttling import BaseThrottle

from payments import rates
from payments.models import EVENT_SCOPES, Merchant, Order
from payments.services.actions.api_keys import key_digest

_CLIENT_TOKEN = re.compile(r"ct_(ord_[0-9a-f]{32})_[0-9a-f]{32}")
_MERCHANT_OF_KEY = """
    SELECT merchant.*, key.id AS key_id, scopes, last_four
    FROM payments_apikey key JOIN payments_merchant merchant ON merchant.id = merchant_id
    WHERE digest = %s AND revoked_at IS NULL
"""


@dataclass(frozen=True)
class Caller:
    merchant: Merchant
    scopes: tuple[str, ...]
    name: str  # as the history shows it
    allowance: str  # what its requests are counted under
    order_id: str = ""  # a client token's one order

    is_authenticated = True

    @property
    def event_scopes(self) -> tuple[str, ...]:
        """Those under which events are sent whole, tokens included."""
        return tuple(scope for scope in self.scopes if scope in EVENT_SCOPES.values())

    @property
    def may_not_see_tokens(self) -> bool:
        """`read` and `books` both show orders, but only `payments` may have one paid."""
        return "payments" not in self.scopes and not {"read", "books"}.isdisjoint(self.scopes)

    def reads_all(self, request: Request) -> bool:
        return "read" in self.scopes and request.method in ("GET", "HEAD")

    @property
    def idempotency_caller(self) -> str:
        # The merchant, not its API key, so that rotating the key keeps its request keys.
        return f"order:{self.order_id}" if self.order_id else f"merchant:{self.merchant.pk}"


class BearerAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[Caller, None] | None:
        words = request.META.get("HTTP_AUTHORIZATION", "").split()
        if len(words) != 2 or words[0].lower() != "bearer":
            return None
        caller = _client(words[1]) if words[1].startswith("ct_") else _shop(words[1])
        if caller is None:
            raise AuthenticationFailed("This API key or client token is unknown, or revoked.")
        return caller, None

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


def _shop(secret: str) -> Caller | None:
    merchant = next(iter(Merchant.objects.raw(_MERCHANT_OF_KEY, [key_digest(secret)])), None)
    if merchant is None:
        return None
    key = vars(merchant)  # the key's columns arrive as attributes of its merchant
    scopes, name = tuple(json.loads(key["scopes"])), f"api key …{key['last_four']}"
    return Caller(merchant, scopes, name, f"key:{key['key_id']}")


def _client(token: str) -> Caller | None:
    match = _CLIENT_TOKEN.fullmatch(token)
    order = match and Order.objects.select_related("merchant").filter(id=match[1]).first()
    if not order or not hmac.compare_digest(order.client_token, token):
        return None
    return Caller(order.merchant, (), "customer", order.id, order_id=order.id)


class HasScope(BasePermission):
    def has_permission(self, request: Request, view: Any) -> bool:
        caller: object = request.user
        if not isinstance(caller, Caller):
            raise NotAuthenticated("Send your API key as `Authorization: Bearer KEY`.")
        if caller.order_id and view.action not in view.customer_actions:
            raise PermissionDenied("A client token can only read and check out its own order.")
        if caller.order_id or caller.reads_all(request):
            return True
        if view.scope and view.scope not in caller.scopes:
            raise PermissionDenied(f"This call needs an API key with the `{view.scope}` scope.")
        if not (view.scope or caller.event_scopes):
            raise PermissionDenied(
                "This call needs an API key with the `payments`, `refunds` or `payouts` scope."
            )
        return True


class RateLimit(BaseThrottle):
    def allow_request(self, request: Request, view: Any) -> bool:
        caller: Caller = view.caller
        limit = (
            settings.PAYONCE_CLIENT_TOKEN_REQUESTS_PER_MINUTE
            if caller.order_id
            else settings.PAYONCE_API_KEY_REQUESTS_PER_MINUTE
        )
        return rates.within_limit(caller.allowance, limit)

    def wait(self) -> float:
        return rates.seconds_left()
