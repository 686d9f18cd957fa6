"""Staff, API keys, and what monitoring keeps."""

from django_otp import DEVICE_ID_SESSION_KEY
from django_otp.plugins.otp_totp.models import TOTPDevice

from config.monitoring import heartbeats, totals
from payments.services.merchants import revoke_api_key
from tests.backoffice.staff import PASSWORD, Staff
from tests.support.shop import Shop
from tests.upgrade.released.situations import settled


@settled
def staff(shop):
    return {role: _signed_in(role) for role in ("viewer", "operator", "finance", "administrator")}


@settled
def other_api_keys(shop):
    revoked, narrow = Shop(shop.sandbox), Shop(shop.sandbox, scopes=["payments"])
    revoke_api_key(revoked.key)
    other = Shop(shop.sandbox, "Another storefront")
    return {
        "revoked": revoked.token,
        "payments_only": narrow.token,
        "other_merchant": other.token,
        "other_order": other.order()["id"],
    }


@settled
def monitoring(shop):
    totals.save_counts()
    for part in heartbeats.PARTS:
        heartbeats.record_heartbeat(part)


def _signed_in(role):
    member = Staff(role)
    device = TOTPDevice.objects.create(user=member.user, name="authenticator")
    session = member.client.session
    session[DEVICE_ID_SESSION_KEY] = device.persistent_id
    session.save()
    return {"name": role, "password": PASSWORD, "key": device.key, "session": session.session_key}
