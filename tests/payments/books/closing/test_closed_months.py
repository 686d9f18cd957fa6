"""A closed month takes no posting, and its files never change."""

from functools import partial

import pytest
from django.db import DatabaseError, transaction

from payments.models import ClosedMonth, History, Merchant, Seller
from payments.services import ledger
from payments.services.actions.closing import close as closing
from payments.services.actions.closing.checking import check_month
from payments.services.base.errors import Refusal
from tests.backoffice import rows
from tests.payments.books.closing.steps import (
    JUNE,
    at,
    book,
    close,
    debits,
    export,
    rows_of,
    subject,
)
from tests.payments.books.direct import copy_of, sql
from tests.payments.books.reading import run, succeeds
from tests.payments.books.test_constraints import refusal
from tests.support.shop import at_once, in_background
from tests.support.waiting import wait_until

LATE = "2024-06-30 12:00"
close_june = partial(closing.close_month, JUNE, by="kofi")


def waits_for_the_lock(mode):
    return sql(
        "SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND NOT granted AND mode = %s", mode
    )


def month_row(first_day, start, end):
    times = {"starts_at": f"'{start}Z'", "ends_at": f"'{end}Z'"}
    return copy_of("closedmonth", first_day=f"'{first_day}'", **times)


def test_postgresql_refuses_a_direct_write_into_a_closed_month(books):
    book(1, LATE)
    close()
    inside = "'2024-06-30 22:59:59Z'"
    for times in (
        {"dated_at": inside},
        {"dated_at": "NULL", "booked_at": inside},
        {"dated_at": "now()", "booked_at": inside},
        {"dated_at": "'2001-01-01Z'"},
    ):
        assert "postings_in_open_months" in refusal(copy_of("posting", fact="'new'", **times))
    stale = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
    assert "READ COMMITTED" in refusal(stale, copy_of("posting", fact="'new'"))


def test_postgresql_keeps_closed_months_whole_and_in_order(books):
    close()
    assert "Cannot update or delete" in refusal("DELETE FROM payments_closedmonth")
    assert "Cannot update or delete" in refusal("UPDATE payments_closedmonth SET zone = 'UTC'")
    for bounds in (
        ("2024-08-01", "2024-07-31 23:00", "2024-08-31 23:00"),
        ("2024-05-01", "2024-04-30 23:00", "2024-05-31 23:00"),
        ("2024-07-01", "2024-06-30 23:00", "2999-01-01 00:00"),
    ):
        assert "months_close_in_turn" in refusal(month_row(*bounds))


def test_its_files_stay_the_same_whatever_changes_later(books, settings):
    seller = rows.seller("awa", "Awa Diop")
    order = rows.order("CMD-1", "Fatou Sow", customer_email="fatou@example.com")
    about = subject()
    about.order = order
    book(900, "2024-05-31 23:30", about, credit=f"seller:{seller.id}")
    book(100, "2024-06-30 22:30")
    ledger.set_chart(ledger.syscohada_example(), by="kofi")

    def files():
        return [
            export(*period, "--language", language, format=format)
            for format in ("journal", "trial-balance")
            for language in ("en", "fr")
            for period in (("--month", "2024-06"), ("--from", "2024-06-02", "--to", "2024-06-30"))
        ]

    before = files()
    close()
    assert b"CMD-1" in before[0]
    ledger.set_chart({"bank": ledger.Number("512", "Banque")}, by="kofi")
    Seller.objects.update(name="Awa Ba")
    Merchant.objects.update(name="Another name")
    succeeds("erase_customer", "--email", "fatou@example.com", "--yes")
    settings.PAYONCE_TIME_ZONE = "Pacific/Auckland"
    book(5, "2024-06-15 12:00")
    assert files() == before
    assert rows_of(export("--month", "2024-07"))[0]["account"] == "512"


@pytest.mark.parametrize("zone", ["Pacific/Kiritimati", "Pacific/Pago_Pago"])
def test_a_change_of_zone_leaves_no_gap_and_no_overlap(books, settings, zone):
    times = ["2024-06-30 11:00", "2024-06-30 22:59", "2024-06-30 23:00", "2024-07-01 10:00"]
    for number, time in enumerate(times, 1):
        book(number, time)
    close()
    settings.PAYONCE_TIME_ZONE = zone
    assert (debits("2024-06"), debits("2024-07")) == ([1, 2], [3, 4])
    assert all(row["date"].startswith("2024-07") for row in rows_of(export("--month", "2024-07")))
    close("2024-07")
    assert ledger.month_of(JUNE.replace(month=7)).start == at("2024-06-30 23:00")


def test_the_first_closing_takes_the_earlier_months_and_later_ones_go_in_turn(books):
    book(1, "2024-04-10 12:00")
    said = succeeds("close_period", "2024-06")
    assert "from 2024-04-01 00:00 to 2024-07-01 00:00 (Africa/Lagos)" in said
    assert "closes every month since 2024-04" in said
    book(2, "2024-04-10 12:00")
    assert (debits("2024-04"), debits("2024-07")) == ([1], [2])
    for month in ("2024-04", "2024-06"):
        assert "already closed" in succeeds("close_period", month)
    status, said = run("close_period", "2024-08")
    assert (status, "Close 2024-07 first" in said) == (1, True)
    assert (ClosedMonth.objects.count(), History.objects.count()) == (1, 1)


def test_a_posting_under_way_is_in_the_month_and_others_pass_while_the_closing_waits(books):
    check_month(JUNE, even_if_not_due=True)
    under_way = transaction.atomic()
    under_way.__enter__()
    book(1, LATE)
    with in_background(close_june) as closed:
        try:
            wait_until(lambda: waits_for_the_lock("ExclusiveLock"))
            at_once(lambda: book(2, LATE))
            assert not closed.done()
        finally:
            under_way.__exit__(None, None, None)
        assert closed.result()
    assert (debits("2024-06"), debits("2024-07")) == ([1, 2], [])


def test_a_posting_that_waits_for_a_closing_falls_in_the_next_month(books):
    close("2024-05")
    committing = transaction.atomic()
    committing.__enter__()
    sql(month_row(JUNE, "2024-05-31 23:00", "2024-06-30 23:00"))
    sql("SET CONSTRAINTS ALL IMMEDIATE")
    direct = "INSERT INTO payments_posting (fact, dated_at) VALUES ('direct', '2024-06-15Z')"
    with in_background(lambda: book(1, LATE)) as booked, in_background(lambda: sql(direct)) as raw:
        try:
            wait_until(lambda: len(waits_for_the_lock("ShareLock")) == 2)
        finally:
            committing.__exit__(None, None, None)
        booked.result()
        with pytest.raises(DatabaseError, match="postings_in_open_months"):
            raw.result()
    assert (debits("2024-06"), debits("2024-07")) == ([], [1])


def test_a_closing_gives_up_on_a_frozen_posting(books, monkeypatch):
    monkeypatch.setattr(closing, "_TRIES", 1)
    check_month(JUNE, even_if_not_due=True)
    with transaction.atomic():
        book(1, LATE)
        with pytest.raises(Refusal, match="nothing was closed"):
            at_once(close_june)
    assert (ClosedMonth.objects.count(), History.objects.count()) == (0, 0)


def test_closings_and_postings_at_once_close_once_and_lose_nothing(books):
    check_month(JUNE, even_if_not_due=True)

    def close_and_export():
        return close_june(), export("--month", "2024-06")

    def book_ten(first):
        for amount in range(first, first + 10):
            book(amount, LATE)

    one, other, *_ = at_once(
        close_and_export, close_and_export, *(partial(book_ten, n) for n in (1, 11, 21))
    )
    assert {one[0], other[0]} == {True, False}
    assert one[1] == other[1] == export("--month", "2024-06")
    assert sorted(debits("2024-06") + debits("2024-07")) == list(range(1, 31))
