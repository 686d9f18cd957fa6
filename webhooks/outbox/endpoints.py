"""The shop's endpoints and their secrets. `source` is who asked, as the history shows it."""

import base64
import secrets
from collections.abc import Iterable
from datetime import timedelta

from django.db import transaction
from django.db.models.functions import Now

from payments.models import Merchant
from payments.services.base import clock
from payments.services.base.errors import Invalid, Refusal
from payments.services.base.history import note
from webhooks.models import Endpoint, OutboundDelivery
from webhooks.outbox.addresses import BadAddress, check_url

OVERLAP = timedelta(hours=24)
# Each one lengthens the signature header, which receivers' servers limit.
MAX_RETIRED_SECRETS = 10


@transaction.atomic
def create_endpoint(
    merchant: Merchant, *, url: str, scopes: Iterable[str], source: str
) -> Endpoint:
    try:
        check_url(url)
    except BadAddress as error:
        raise Invalid("url", str(error)) from error
    endpoint = Endpoint.objects.create(
        id=f"we_{secrets.token_hex(16)}",
        merchant=merchant,
        url=url,
        scopes=list(scopes),
        secret=_new_secret(),
    )
    _note("created", endpoint, source, "")
    return endpoint


@transaction.atomic
def rotate_secret(endpoint: Endpoint, *, source: str) -> Endpoint:
    endpoint = lock_enabled(endpoint)
    # All of them are kept, or a second rotation would drop the secret that the shop still uses.
    retired = _still_signing(endpoint)
    if len(retired) >= MAX_RETIRED_SECRETS:
        detail = f"A secret can be rotated {MAX_RETIRED_SECRETS} times in 24 hours. Try tomorrow."
        raise Refusal("too_many_rotations", detail)
    endpoint.retired_secrets = {**retired, endpoint.secret: (clock.now() + OVERLAP).timestamp()}
    endpoint.secret = _new_secret()
    endpoint.save(update_fields=["secret", "retired_secrets"])
    _note("secret_rotated", endpoint, source, "")
    return endpoint


@transaction.atomic
def disable_endpoint(endpoint: Endpoint, *, source: str, reason: str = "") -> Endpoint:
    """For good. What it had not been sent yet is canceled."""
    if Endpoint.objects.filter(id=endpoint.id, disabled_at=None).update(disabled_at=Now()):
        cancel_deliveries(endpoint)
        _note("disabled", endpoint, source, reason)
    return Endpoint.objects.get(id=endpoint.id)


def cancel_deliveries(endpoint: Endpoint) -> None:
    endpoint.deliveries.filter(due_at__isnull=False).update(
        status=OutboundDelivery.Status.CANCELED, due_at=None, finished_at=Now()
    )


def lock_enabled(endpoint: Endpoint) -> Endpoint:
    endpoint = Endpoint.objects.select_for_update(no_key=True).get(id=endpoint.id)
    if endpoint.disabled_at:
        raise Refusal("endpoint_disabled", "This endpoint is disabled. Create a new one.")
    return endpoint


def signing_secrets(endpoint: Endpoint) -> list[str]:
    return [endpoint.secret, *_still_signing(endpoint)]


def _still_signing(endpoint: Endpoint) -> dict[str, float]:
    if not endpoint.retired_secrets:
        return {}
    now = clock.now().timestamp()
    return {secret: until for secret, until in endpoint.retired_secrets.items() if until > now}


def _new_secret() -> str:
    return f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"


def _note(change: str, endpoint: Endpoint, source: str, reason: str) -> None:
    note(f"endpoint.{change}", subject_id=endpoint.id, order_id=None, source=source, detail=reason)
