import pytest
from django.contrib import admin
from django.contrib.auth.models import Group, Permission, User
from django.core.management import call_command
from django.test import Client
from django.urls import reverse

from backoffice.access.roles import create_roles
from payments.models import History, Order
from tests.backoffice.staff import PASSWORD, AccountPage, Staff, page_of

OPERATOR = {"check", "cancel", "retry_key", "close_case", "pause", "reprocess", "resend"}
OPERATOR |= {"check_lists", "resend_failures"}
FINANCE = {"refund", "failure_final", "retry_payout", "identify", "never_happened", "resume"}
FINANCE |= {"withdraw", "set_payouts", "retry_refund", "dispute_result", "end_recovery"}
FINANCE |= {"pay_seller", "start_run", "retry_run", "add_schedule", "set_schedule", "stop_schedule"}
FINANCE |= {"record_payment", "record_payout", "adjust", "repay"}
FINANCE |= {"approve", "refuse", "approve_payouts", "approve_destination", "refuse_destination"}
FINANCE |= {"read_balances", "opening", "top_up", "withdrawal", "conversion", "write_off"}
FINANCE |= {"reverse_entry", "unassign"}
ALLOWED = {"viewer": set(), "operator": OPERATOR, "finance": OPERATOR | FINANCE}


def actions():
    reverse("admin:index")  # registers the pages
    for model, pages in admin.site._registry.items():
        start = f"admin:{model._meta.app_label}_{model._meta.model_name}"
        for action in getattr(pages, "offers", ()):
            yield action.name, reverse(f"{start}_{action.name}", args=["0"])
        for action in getattr(pages, "list_offers", ()):
            yield action.name, reverse(f"{start}_{action.name}")


@pytest.mark.parametrize("role", ALLOWED)
def test_each_role_reaches_its_own_actions_and_no_other(db, role):
    client = Staff(role).client
    for send in (client.get, client.post):
        reached = {name for name, address in actions() if send(address).status_code != 403}
        assert reached == ALLOWED[role]


@pytest.mark.parametrize("role", [*ALLOWED, "none"])
def test_the_ledger_is_for_finance_and_credentials_for_no_role(db, role):
    staff = Staff(role)
    for address, may_see in {
        "/admin/": True,
        "/admin/payments/order/": role != "none",
        "/admin/payments/posting/": role == "finance",
        "/admin/payments/posting/export/": role == "finance",
        "/admin/payments/apikey/": False,
        "/admin/payments/seller/import/": False,
    }.items():
        assert staff.get(address).status_code == (200 if may_see else 403), address


def test_no_page_opens_without_signing_in(db):
    for address in [
        "/admin",
        "/admin/find/?q=1",
        "/admin/second-factor/",
        *dict(actions()).values(),
    ]:
        assert Client().get(address, follow=True).request["PATH_INFO"] == "/admin/login/"


def test_staff_cannot_raise_their_own_rights_even_with_djangos_permissions(db):
    staff = Staff("finance")
    staff.user.user_permissions.set(Permission.objects.all())
    pk = staff.user.pk
    for address in (
        page_of("user", pk),
        page_of("user", pk, "password"),
        page_of("user", pk, "reset_sign_in"),
        page_of("user", pk, "sign_in_link"),
        "/admin/auth/user/add/",
    ):
        assert staff.client.post(address, {"is_superuser": "on"}).status_code == 403
    for address in ("auth/group/", "otp_totp/totpdevice/", "backoffice/guess/"):
        assert staff.get(f"/admin/{address}").status_code == 404


def test_an_administrator_adds_staff_and_cannot_shut_themselves_out(db):
    administrator, role = Staff("administrator"), Group.objects.get(name="operator").pk
    new = {"username": "awa", "password1": PASSWORD, "password2": PASSWORD, "groups": role}
    assert administrator.client.post("/admin/auth/user/add/", new).status_code == 302
    awa = User.objects.get(username="awa")
    assert (awa.is_staff, awa.has_perm("payments.operate")) == (True, True)
    lines = History.objects.order_by("id").values_list("what", flat=True)
    assert list(lines) == ["staff.add_account", "staff.grant_operator"]

    own = AccountPage(administrator, administrator.user)
    assert "successfully" in own.save(is_active=False, is_superuser=False)
    assert User.objects.get(is_superuser=True, is_active=True) == administrator.user


def test_not_even_an_administrator_edits_or_deletes(shop, administrator):
    order = shop.paid_order()
    for address in (
        page_of("order", order["id"]),
        page_of("order", order["id"], "delete"),
        "/admin/payments/order/add/",
        "/admin/payments/order/",
    ):
        form = {"amount": 1, "post": "yes", "action": "delete_selected"}
        assert administrator.client.post(address, form).status_code in (404, 405)
    assert Order.objects.get().amount == 25_000


def test_migrating_puts_the_roles_back(db):
    create_roles()
    Group.objects.get(name="viewer").permissions.add(Permission.objects.get(codename="move_money"))
    Group.objects.get(name="finance").delete()
    call_command("migrate", verbosity=0)
    assert [g.name for g in Group.objects.filter(permissions__codename="move_money")] == ["finance"]
