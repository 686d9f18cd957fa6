"""The home page's figures, and the business's time zone."""

from datetime import UTC, date, datetime, timedelta

import pytest
from django.utils import timezone

from backoffice.base import display
from backoffice.pages import home
from config.celery import app
from config.models import DailyTakings
from config.monitoring import takings
from payments.days import end_of, start_of
from payments.models import Case, Payment
from payments.sentences import in_words, joined
from payments.services.base import clock
from tests.backoffice import rows
from tests.backoffice.rows import ORDERS, link, listed, part
from tests.backoffice.staff import Staff, page_of
from tests.support.shop import expect

# In Lagos, it is already the 10th.
NOW = datetime(2026, 3, 9, 23, 30, tzinfo=UTC)


@pytest.fixture
def staff(db, monkeypatch, settings):
    settings.PAYONCE_TIME_ZONE = "Africa/Lagos"
    monkeypatch.setattr(clock, "now", lambda: NOW)
    return Staff("viewer")


def test_todays_figures_are_by_provider_and_each_leads_to_its_rows(staff):
    first = rows.paid("A", "wave", 25_000, "2026-03-09T23:00Z")
    rows.paid("B", "wave", 5000, NOW)
    yesterdays = rows.paid("C", "wave", 111, "2026-03-09T22:59:59Z")
    euros = rows.paid("D", "stripe", 1999, NOW, currency="EUR")
    rows.attempt(euros.order, "wave", at=NOW)
    rows.payment(rows.order("E"), "stripe", "authorized", NOW)
    rows.refund(first, "R1", 700, at=NOW)
    rows.refund(first, "R2", 60, "pending", at=NOW)
    rows.refund(yesterdays, "R3", 5, "failed", at=NOW)

    response = staff.get("/admin/")
    assert part(response, "today").startswith(
        "Today, 10 Mar 2026 (Africa/Lagos) "
        "Provider Takings Refunds Refunds under way Success rate "
        "Stripe €19.99 (1) – – 100% ( 2 / 2 ) "
        "Wave 30 000 F CFA (2) 700 F CFA (1) 60 F CFA (1) 67% ( 2 / 3 ) "
        "All providers €19.99 · 30 000 F CFA (3) 700 F CFA (1) 60 F CFA (1) 80% ( 4 / 5 )"
    )
    for words, count in [
        *(("30 000 F CFA (2)", 2), ("€19.99 · 30 000 F CFA (3)", 3), ("111 F CFA (1)", 1)),
        *(("700 F CFA (1)", 1), ("60 F CFA (1)", 1), ("3", 3), ("4", 4), ("5", 5)),
    ]:
        assert len(listed(staff.get(link(response, words)))) == count, words
    french = Staff("operator", language="fr").read("/admin/")
    assert ("Encaissements sur 30 jours" in french, "Takings" in french) == (True, False)


def test_the_chart_has_30_days_and_the_same_figures_as_text(staff):
    for back, amount in [(0, 100), (1, 400), (29, 200), (30, 9000)]:
        rows.paid(f"O{back}", amount=amount, at=NOW - timedelta(days=back))
    response = staff.get("/admin/")
    (chart,) = response.context_data["takings"]["charts"]
    assert [height for height, _label in chart.bars] == [50, *[None] * 27, 100, 25]
    words = part(response, "takings")
    assert "XOF 700 F CFA Best day: 9 Mar 2026, with 400 F CFA" in words
    assert "10 Mar 2026 100 F CFA (1) 9 Mar 2026 400 F CFA (1) 8 Mar 2026 –" in words


def test_a_stored_day_follows_a_late_capture_and_a_change_of_zone(staff, monkeypatch, settings):
    def figures():
        days = takings.past_takings(NOW)
        return {day.day: each.amounts["XOF"] for day, each in days.items() if each.count}

    monkeypatch.setattr(takings, "BUSY_DAY_PAYMENTS", 1)
    rows.paid("A", amount=100, at="2026-03-05T23:30Z")
    held = rows.payment(rows.order("B", amount=20), "stripe", "authorized", "2026-03-06T12:00Z")
    # Its day ended half an hour ago, so another payment of it may be about to commit.
    rows.paid("C", amount=3, at="2026-03-09T12:00Z")
    app.loader.import_default_modules()
    app.tasks[app.conf.beat_schedule["store takings"]["task"]]()
    assert DailyTakings.objects.get().amounts == {"XOF": 100}
    with monkeypatch.context() as patch:
        added, add_up = [], takings._add_up
        patch.setattr(takings, "_add_up", lambda *a: added.extend(a[1]) or add_up(*a))
        assert (figures(), len(added)) == ({6: 100, 9: 3}, 28)

    Payment.objects.filter(id=held.id).update(status="succeeded")
    assert figures() == figures() == {6: 120, 9: 3}
    settings.PAYONCE_TIME_ZONE = "UTC"
    assert figures() == {5: 100, 6: 20}


def test_a_count_is_whole_and_leads_to_its_rows(staff, monkeypatch):
    for number in range(21):
        Case.objects.create(kind="surplus", subject_id=number, closed_at=None if number else NOW)
    response = staff.get("/admin/")
    assert len(listed(staff.get(link(response, "Open cases 20")))) == 20
    assert listed(staff.get(link(response, "Stuck keys 0"))) == []
    monkeypatch.setattr(home, "MOST_COUNTED", 10)
    assert "Open cases more than 10" in staff.read("/admin/")


def test_times_and_days_are_the_businesss_and_name_their_zone(staff):
    order = rows.order("A", at=NOW)
    for address in (ORDERS, page_of("order", order.id)):
        page = staff.read(address)
        assert ("10 Mar 2026, 00:30:00 WAT" in page, "UTC" in page) == (True, False)
    assert "UTC" not in staff.get("/admin/").text
    assert listed(staff.get(ORDERS, created_from="2026-03-10", created_to="2026-03-10")) == ["A"]
    assert listed(staff.get(ORDERS, created_to="2026-03-09")) == []


def test_a_zone_without_letters_is_named_by_its_offset(settings):
    settings.PAYONCE_TIME_ZONE = "Asia/Dubai"
    assert display.hour(NOW) == "03:30:00\xa0UTC+04"
    with timezone.override("Asia/Dubai"):
        assert in_words(joined([NOW])) == display.moment_text(NOW)


@pytest.mark.parametrize("zone", ["Europe/Paris", "Africa/Cairo", "America/Havana", "America/Nuuk"])
def test_days_leave_no_gap_and_never_overlap_when_clocks_change(settings, zone):
    settings.PAYONCE_TIME_ZONE = zone
    for day in (date(2024, 1, 1) + timedelta(days=number) for number in range(366)):
        gap = start_of(day + timedelta(days=1)).astimezone(UTC) - end_of(day).astimezone(UTC)
        assert gap == timedelta(microseconds=1), day


def test_the_zone_changes_neither_the_api_nor_the_schedule(shop, administrator, settings):
    settings.PAYONCE_TIME_ZONE = "Africa/Lagos"
    order = shop.paid_order()
    refund = page_of("payment", Payment.objects.get().id, "refund")
    form = administrator.open(refund)
    administrator.submit(form, amount="100")
    for page in (
        administrator.submit(form, amount="100"),
        administrator.read(page_of("user", administrator.user.pk)),
    ):
        assert ("WAT" in page, "UTC" in page) == (True, False)
    endpoint = expect(shop.post("webhook-endpoints", {"url": "https://shop.example.com/"}), 201)
    assert {shop.read(order)["created_at"][-1], endpoint["created_at"][-1]} == {"Z"}
    assert str(app.timezone) == "UTC"
