import re

import pytest

from idempotency.models import RequestKey
from tests.backoffice import situations
from tests.backoffice.staff import Staff, page_of, text_of
from tests.backoffice.test_roles import ALLOWED, actions


def refusal(staff, address):
    response = staff.get(address)
    assert response.status_code == 403, address
    return text_of(response), re.findall(r'class="po-button[^"]*" href="(/.*?)"', response.text)


def test_each_action_names_the_least_role_that_may_take_it(db):
    viewer = Staff("viewer")
    for name, address in actions():
        role = next((role for role in ALLOWED if name in ALLOWED[role]), "administrator")
        assert f"” needs the {role} role." in refusal(viewer, address)[0], address


def test_each_page_names_its_role_and_leads_home(db):
    nobody = Staff("none")
    for address, role in {
        "/admin/payments/order/": "viewer",
        "/admin/payments/attempt/": "viewer",
        "/admin/new-link/": "operator",
        "/admin/payments/posting/": "finance",
        "/admin/payments/posting/export/": "finance",
        "/admin/payments/apikey/": "administrator",
        "/admin/auth/user/": "administrator",
        "/admin/audit/": "administrator",
        page_of("user", nobody.user.pk, "password"): "administrator",
    }.items():
        text, ways_back = refusal(nobody, address)
        assert f"This page needs the {role} role. Your account has no role yet" in text, address
        assert ways_back == ["/admin/"]


@pytest.mark.parametrize(
    ("language", "words"),
    [
        ("en", "“Refund the customer” needs the finance role. Your role: operator."),
        ("fr", "« Rembourser le client » demande le rôle finance. Votre rôle : opérateur."),
    ],
)
def test_an_action_leads_back_to_its_record(db, language, words):
    operator = Staff("operator", language=language)
    text, ways_back = refusal(operator, page_of("payment", "pay_1", "refund"))
    assert words in text
    assert ways_back == [page_of("payment", "pay_1"), "/admin/"]


def test_what_nobody_may_do_names_no_role(db):
    boss = Staff("administrator")
    text, _ = refusal(boss, page_of("user", boss.user.pk, "delete"))
    assert "Nobody can delete this" in text


@pytest.mark.parametrize(("language", "ledger"), [("en", "Ledger"), ("fr", "Grand livre")])
def test_only_those_who_may_read_the_ledger_see_its_lines_in_a_timeline(shop, language, ledger):
    address = page_of("order", shop.paid_order()["id"])
    for role in ("viewer", "operator", "finance"):
        timeline = Staff(role, language=language).get(address).text.partition("po-timeline")[2]
        assert timeline
        assert (ledger in timeline) == (role == "finance")


def test_retrying_a_key_asks_for_a_reason(shop):
    situations.stuck_key(shop)
    retry = page_of("requestkey", RequestKey.objects.stuck().get().id, "retry_key")
    for language, words in {"en": "is required", "fr": "est obligatoire"}.items():
        assert words in Staff("operator", language, language).act(retry, reason=" ")
    assert RequestKey.objects.stuck().exists()
