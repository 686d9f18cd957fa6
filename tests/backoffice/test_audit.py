import html
import re
from datetime import UTC, datetime, timedelta

import pytest
from django.contrib.admin.models import ADDITION, CHANGE, LogEntry
from django.contrib.auth.models import Group, User
from django.contrib.contenttypes.models import ContentType
from django.core.management import call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext

from backoffice.access.rights import Right
from backoffice.base.actions import Action
from backoffice.navigation import record_admin
from backoffice.pages import audit
from payments.models import ApiKey, Case, History, Merchant, Refund
from payments.services.base.history import note
from tests.backoffice import situations
from tests.backoffice.staff import AccountPage, Staff, account, page_of, text_of
from tests.backoffice.test_flatness import MOST_ROWS_READ, rows_read

AUDIT, NOON = "/admin/audit/", datetime(2026, 3, 10, 12, tzinfo=UTC)


@pytest.fixture
def boss(transactional_db):
    return Staff("administrator", "boss")


def rows_on(response):
    """Who, what, about and why, then the links, of each row."""
    assert response.status_code == 200
    rows = []
    for row in response.text.partition("<tbody>")[2].split("<tr>")[1:]:
        cells = re.findall(r"<td data-label.*?>(.*?)</td>", row, re.S)
        words = [" ".join(html.unescape(re.sub("<.*?>", " ", cell)).split()) for cell in cells]
        rows.append((*words[1:], re.findall(r'href="(.*?)"', cells[3])))
    return rows


def line(at=NOON, what="staff.pause", source="boss", subject_id="installation", detail=""):
    History.objects.create(
        created_at=at, what=what, source=source, subject_id=subject_id, detail=detail
    )


def logged(by, user, flag, message, at=NOON):
    """As the released version had Django record a change."""
    LogEntry.objects.create(
        action_time=at,
        user=by,
        content_type=ContentType.objects.get_for_model(User),
        object_id=user.pk,
        object_repr=str(user),
        action_flag=flag,
        change_message=message,
    )


def test_resets_and_pauses_show_from_the_page_and_from_the_command(boss):
    awa = account("operator", "awa")
    boss.act(page_of("user", awa.pk, "reset_sign_in"), reason="Lost on the bus")
    call_command("reset_sign_in", "awa", "--reason=Lost again")
    boss.act("/admin/payments/operation/pause/", reason="Fraud")
    call_command("resume", "--reason=False alarm")
    call_command("pause")
    boss.act("/admin/payments/operation/resume/", reason="All clear")

    hers, all_of_it = [page_of("user", awa.pk)], ["/admin/"]
    assert rows_on(boss.get(AUDIT))[::-1] == [
        ("boss", "Reset the second factor", "Account · awa", "Lost on the bus", hers),
        ("command line", "Reset the second factor", "Account · awa", "Lost again", hers),
        ("boss", "Paused outgoing money", "The whole service", "Fraud", all_of_it),
        ("command line", "Resumed outgoing money", "The whole service", "False alarm", all_of_it),
        ("command line", "Paused outgoing money", "The whole service", "–", all_of_it),
        ("boss", "Resumed outgoing money", "The whole service", "All clear", all_of_it),
    ]
    assert rows_on(Staff("administrator", language="fr").get(AUDIT))[-2][:3] == (
        "ligne de commande",
        "A réinitialisé le second facteur",
        "Compte · awa",
    )


def test_each_change_to_an_account_has_its_line(boss):
    awa, finance = account("operator", "awa"), Group.objects.get(name="finance").pk
    AccountPage(boss, awa).save(groups=[finance], is_superuser=True, reason="Promoted")
    AccountPage(boss, awa).save()
    AccountPage(boss, awa).save(is_active=False, email="awa@example.com", reason="Left")
    call_command("createsuperuser", "--noinput", "--username=root", "--email=root@example.com")
    call_command("axes_reset_username", "root")

    rows = rows_on(boss.get(AUDIT))
    assert [(what, about, why) for _, what, about, why, _ in rows[::-1]] == [
        ("Took away the operator role", "Account · awa", "Promoted"),
        ("Gave the finance role", "Account · awa", "Promoted"),
        ("Gave the administrator role", "Account · awa", "Promoted"),
        ("Changed the account's name or email", "Account · awa", "Left"),
        ("Deactivated the account", "Account · awa", "Left"),
        ("Added the account", "Account · root", "–"),
        ("Gave the administrator role", "Account · root", "–"),
        ("Lifted the lock-out", "Account · root", "–"),
    ]
    assert rows_on(boss.get(page_of("user", awa.pk, "history"))) == rows[3:]


def test_actions_link_to_their_subjects_and_show_no_secret(shop, administrator):
    delivery = situations.failed_delivery(shop)
    order, webhook = situations.parked_webhook(shop)
    act, event = administrator.act, delivery.event
    act("/admin/payments/merchant/create_merchant/", name="<b>Marché</b>")
    merchant = Merchant.objects.latest("pk")
    made = act(page_of("merchant", merchant.pk, "create_api_key"), scopes=["payments"])
    secret, key = re.search(r"po_\w{64}", made)[0], ApiKey.objects.latest("pk")
    act(page_of("apikey", key.pk, "revoke_api_key"), reason=f"{secret} {order['pay_url']} leaked")
    act(page_of("inbounddelivery", webhook.pk, "reprocess"))
    act(page_of("outbounddelivery", delivery.pk, "resend"))
    act(page_of("endpoint", delivery.endpoint_id, "disable"))
    payment = situations.payment_of({"id": event.order_id})
    act(page_of("payment", payment, "refund"), amount="5000")
    case = Case.objects.create(kind="unmatched", subject_id=f"paystack:{'9' * 30}", detail="")
    act(page_of("case", case.pk, "close_case"))

    response, paid = administrator.get(AUDIT), page_of("order", event.order_id)
    assert [(row[1], row[4]) for row in rows_on(response)[::-1]] == [
        ("Created an API key", [page_of("merchant", shop.merchant.pk)]),
        ("Created the merchant", [page_of("merchant", merchant.pk)]),
        ("Created an API key", [page_of("merchant", merchant.pk)]),
        ("Revoked the API key", [page_of("apikey", key.pk)]),
        (
            "Reprocessed a webhook",
            [page_of("inbounddelivery", webhook.pk), page_of("order", order["id"])],
        ),
        ("Event resent", [page_of("event", event.pk), paid]),
        ("Endpoint disabled", [page_of("endpoint", delivery.endpoint_id)]),
        ("Asked for a refund", [page_of("payment", payment), paid]),
        ("Closed a case", [page_of("case", case.pk)]),
    ]
    assert Refund.objects.count() == 1
    for hidden in (secret, key.digest, order["pay_url"][-32:], "<b>Marché"):
        assert hidden not in response.text


@pytest.mark.parametrize("own_line", ["", "staff.renamed", "merchant.renamed"])
def test_a_new_action_appears_with_no_more_work(boss, rf, monkeypatch, own_line):
    class Rename(Action):
        name, title, right, noted_as = "rename", "Rename the shop", Right.ADMINISTER, own_line

        def perform(self, reason, values):
            if own_line:
                about = {"subject_id": self.subject_id, "order_id": None}
                note(own_line, source=self.by, detail=reason, **about)
            return "Done"

    pages, merchant = record_admin(Merchant), Merchant.objects.create(name="Marché")
    monkeypatch.setattr(pages, "offers", (Rename,))
    monkeypatch.setattr("django.contrib.messages.success", lambda request, text: None)

    def respond(request):
        request.user = boss.user
        return Rename(pages, request, merchant).respond()

    respond(rf.post(respond(rf.get("/")).url, {"reason": "New brand"}))
    kind = own_line if own_line.startswith("staff.") else "staff.rename"
    for page in (boss.get(AUDIT), boss.get(AUDIT, kind=kind)):
        [row] = rows_on(page)
        assert row[:4] == ("boss", "Rename the shop", "Merchant · Marché", "New brand")


def test_what_the_released_version_logged_shows_in_both_languages(boss):
    awa, rights = account("operator", "awa"), "operator, is_superuser, is_active"
    logged(boss.user, awa, ADDITION, '[{"added": {}}]')
    logged(boss.user, awa, CHANGE, '[{"changed": {"fields": ["password"]}}]', NOON + timedelta(1))
    logged(boss.user, awa, CHANGE, '[{"changed": {"fields": ["Roles"]}}]', NOON + timedelta(2))
    line(NOON + timedelta(3), "staff.account", subject_id=f"user:{awa.pk}", detail=rights)

    rows = rows_on(boss.get(AUDIT))
    assert {(who, *links) for who, *_, links in rows} == {("boss", page_of("user", awa.pk))}
    assert [(what, why) for _, what, _, why, _ in rows] == [
        ("Saved the account", "operator, administrator, active"),
        ("Saved the account", "Changed Roles."),
        ("Changed the password", "Changed password."),
        ("Added the account", "Added."),
    ]
    assert rows_on(boss.get(AUDIT, kind="staff.set_password", person="boss")) == rows[2:3]
    french = rows_on(Staff("administrator", language="fr").get(AUDIT))
    assert french[0][3] == "opérateur, administrateur, actif"
    assert french[1][1::2] == ("A enregistré le compte", "Modification de Rôles.")


def test_it_is_filtered_by_person_kind_and_day_in_the_pages_time_zone(boss, settings):
    account("operator", "awa")
    line(detail="a")
    line(NOON + timedelta(hours=11, minutes=30), "staff.resume", detail="b")
    line(NOON + timedelta(days=1), source="awa", detail="c")
    line(what="order.paid", detail="not by hand")

    def shown(**query):
        return "".join(row[3] for row in rows_on(boss.get(AUDIT, **query)))

    assert (shown(), shown(person="boss"), shown(kind="staff.pause")) == ("cba", "ba", "ca")
    assert shown(person="boss", kind="staff.pause") == "a"
    assert (shown(first="2026-03-11"), shown(last="10/03/2026")) == ("c", "ba")
    assert shown(first="0001-01-01", last="9999-12-31", after="9" * 30) == "cba"
    settings.PAYONCE_TIME_ZONE = "Africa/Lagos"
    assert shown(last="2026-03-10") == "a"

    assert "before the first" in boss.read(AUDIT, first="2026-03-11", last="2026-03-10")
    assert "Write a day that exists" in boss.read(AUDIT, first="yesterday")


def test_its_pages_miss_and_repeat_nothing_across_both_logs(boss, monkeypatch):
    monkeypatch.setattr(audit, "PAGE_SIZE", 2)
    for number in range(5):
        line(NOON + timedelta(number // 3), detail=f"history {number}")
        logged(boss.user, boss.user, CHANGE, f"log {number}", NOON + timedelta(number // 3))
    query, shown = "?person=boss", []
    while query:
        response = boss.get(AUDIT + html.unescape(query))
        shown += [row[3] for row in rows_on(response)]
        query = (re.findall(r'rel="next" href="(.*?)"', response.text) or [""])[0]
    assert sorted(shown) == [f"{log} {n}" for log in ("history", "log") for n in range(5)]


def test_only_administrators_see_it(boss):
    finance = Staff("finance")
    assert finance.get(AUDIT).status_code == 403
    assert "Audit" not in text_of(finance.get("/admin/"))
    assert f'href="{AUDIT}"' in boss.get("/admin/").text


def test_a_page_reads_no_more_as_the_history_grows(boss):
    account("viewer", "rare")
    line(NOON - timedelta(days=900), "staff.resume", "rare")
    with connection.cursor() as cursor:
        cursor.execute(
            """
            INSERT INTO payments_history (created_at, subject_id, what, detail, source)
            SELECT %s - n * interval '1 hour', 'ord_' || n,
                (ARRAY['order.paid', 'call.start.accepted', 'staff.check'])[n %% 3 + 1], '', 'boss'
            FROM generate_series(1, 15000) n;
            ANALYZE payments_history
            """,
            [NOON],
        )
    middle = History.objects.filter(what="staff.check").order_by("id")[2500].pk
    for query in [
        *({}, {"after": middle}, {"person": "rare"}, {"person": "boss", "after": middle}),
        *({"kind": "staff.resume"}, {"kind": "staff.check"}, {"last": "2025-06-01"}),
    ]:
        with CaptureQueriesContext(connection) as queries:
            assert rows_on(boss.get(AUDIT, **query))
        statements = [each["sql"] for each in queries]
        assert len(statements) <= 30
        for sql in (sql for sql in statements if "payments_history" in sql):
            assert rows_read(sql) < MOST_ROWS_READ, sql
