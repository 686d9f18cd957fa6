"""The three roles. Every `migrate` makes them, and puts their rights back as they are here."""

from typing import Any

from django.apps import apps as installed_apps
from django.apps.registry import Apps
from django.db import DEFAULT_DB_ALIAS
from django.utils.translation import pgettext_lazy

from backoffice.access.rights import Right

_VIEWER = [
    *(f"view_{name}" for name in ("order", "payment", "refund", "payout", "operation", "case")),
    *(f"view_{name}" for name in ("seller", "merchant", "event", "requestkey", "recovery")),
    *(f"view_{name}" for name in ("attempt", "payoutrun", "runline", "payoutschedule")),
    *(f"view_{name}" for name in ("inbounddelivery", "outbounddelivery", "endpoint")),
    "view_adjustment",
    *(f"view_{name}" for name in ("destinationchange", "approvallimit")),
]
_BALANCES = ["view_financeentry", "view_movement", "view_assignment"]
ROLES = {
    "viewer": _VIEWER,
    "operator": [*_VIEWER, Right.OPERATE],
    "finance": [*_VIEWER, Right.OPERATE, Right.MOVE_MONEY, "view_posting", *_BALANCES],
}
ROLE_NAMES = {
    "viewer": pgettext_lazy("role", "viewer"),
    "operator": pgettext_lazy("role", "operator"),
    "finance": pgettext_lazy("role", "finance"),
    "administrator": pgettext_lazy("role", "administrator"),
}
_RIGHTS = {Right.OPERATE: "Can take actions that move no money", Right.MOVE_MONEY: "Can move money"}


def least_role(needed: set[str]) -> str:
    """The first role with all these permissions. What names none is for administrators."""
    able = (role for role, held in ROLES.items() if needed and needed <= set(held))
    return next(able, "administrator")


def create_roles(apps: Apps = installed_apps, using: str = DEFAULT_DB_ALIAS, **_: Any) -> None:
    try:
        groups = apps.get_model("auth", "Group").objects.using(using)
        permissions = apps.get_model("auth", "Permission").objects.using(using)
    except LookupError:
        return  # one app was migrated alone
    template = permissions.filter(content_type__app_label="payments", codename="view_order").first()
    if template is None:
        return
    for right, name in _RIGHTS.items():
        permissions.get_or_create(
            content_type_id=template.content_type_id, codename=right.value, defaults={"name": name}
        )
    ours = permissions.filter(content_type__app_label__in=["payments", "webhooks", "idempotency"])
    for role, codenames in ROLES.items():
        groups.get_or_create(name=role)[0].permissions.set(ours.filter(codename__in=codenames))
