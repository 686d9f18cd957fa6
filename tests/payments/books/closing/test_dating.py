"""Which month a posting falls in."""

import pytest
from django.db import transaction
from django.db.models import F

from payments.models import Dispute, Line, Payment, Posting
from payments.services import ledger
from payments.services.actions.entries import make_entry
from payments.services.base import clock
from payments.services.base.errors import Refusal
from payments.services.ledger import posting
from tests.payments.books.closing.steps import JUNE, at, book, close, debits, export, rows_of
from tests.payments.steps import charge
from tests.support.shop import expect


def dates():
    return list(Posting.objects.order_by("id").values_list("dated_at", flat=True))


def test_a_month_ends_at_the_businesss_midnight(books):
    book(1, "2024-05-31 22:59:59.999999")
    book(2, "2024-05-31 23:00")
    book(3, "2024-06-30 22:59:59.999999")
    book(4, "2024-06-30 23:00")
    assert [debits(month) for month in ("2024-05", "2024-06", "2024-07")] == [[1], [2, 3], [4]]


def test_a_late_fact_falls_in_its_month_until_that_is_closed_then_in_the_first_open_one(books):
    book(1, "2024-06-30 12:00")
    close()
    book(2, "2024-06-30 12:00")
    close("2024-07")
    book(3, "2024-06-30 12:00")
    assert [debits(f"2024-0{month}") for month in (6, 7, 8)] == [[1], [2], [3]]
    assert rows_of(export("--month", "2024-08"))[0]["date"] == "2024-08-01"
    assert {each.provider_time for each in Posting.objects.all()} == {at("2024-06-30 12:00")}


def test_the_ledgers_export_still_goes_by_booking_time(books):
    book(1, "2024-06-15 12:00")
    assert rows_of(export("--month", "2024-06", format="ledger")) == []
    assert len(rows_of(export(format="ledger"))) == 6


def test_a_posting_of_the_released_version_keeps_the_month_of_its_booking(books):
    times = {"provider_time": at("2024-06-30 12:00"), "booked_at": at("2024-07-01 02:00")}
    with transaction.atomic():
        old = Posting.objects.create(fact="old", currency="XOF", line_count=2, **times)
        Line.objects.create(posting=old, account="bank", kind="gross", amount=7)
        Line.objects.create(posting=old, account="sales", kind="merchant_share", amount=-7)
    assert (debits("2024-06"), debits("2024-07")) == ([], [7])


def test_no_posting_is_dated_in_the_future(books):
    book(1, "2999-01-01 00:00")
    book(2, None)
    assert Posting.objects.filter(dated_at=F("booked_at")).count() == 2


def test_a_reversal_is_dated_when_it_happened_and_so_is_what_replaces_it(books):
    start, about = clock.now(), book(5, "2024-06-10 12:00", fact="first")
    with transaction.atomic():
        posting.reverse("first", about, provider_time=at("2024-06-10 12:00"))
    book(5, "2024-06-10 12:00", about, fact="again")
    assert debits("2024-06") == [5]
    assert all(each > start for each in dates()[1:])

    other = book(6, "2024-06-10 12:00", fact="second")
    with transaction.atomic():
        posting.reverse("second", other, provider_time=at("2024-07-03 08:00"))
    assert debits("2024-07") == [-6]


def test_a_closed_month_is_refused_to_those_who_choose_a_date(books):
    close()
    ledger.require_open(at("2024-06-30 23:00"))
    with pytest.raises(Refusal, match="2024-06 is closed"):
        ledger.require_open(at("2024-06-30 22:59"))
    terms = {"provider": "wave", "amount": 5, "currency": "XOF", "reason": "Why", "by": "kofi"}
    with pytest.raises(Refusal, match="2024-06 is closed"):
        make_entry("top_up", day=JUNE, reference="1", **terms)
    make_entry("top_up", day=JUNE.replace(month=7), reference="2", **terms)
    assert rows_of(export("--month", "2024-07"))[0]["label"] == "Top up Why"


def test_a_dispute_that_takes_its_money_later_is_dated_then(shop):
    shop.paid_order("paystack")
    for status in ("open", "lost"):
        shop.sandbox.dispute(charge(shop), status)
        shop.deliver()
    assert dates()[-1] == Dispute.objects.get().seen_at


def test_a_capture_is_dated_when_it_is_taken_not_when_it_was_authorised(shop):
    order = shop.paid_order(capture="manual")
    assert shop.post(f"orders/{order['id']}/capture").status_code < 300
    shop.work()
    assert expect(shop.get(f"orders/{order['id']}"), 200)["status"] == "paid"
    payment = Payment.objects.get()
    assert dates()[0] > payment.created_at > payment.occurred_at
