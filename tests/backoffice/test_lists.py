"""A list's filters, its totals and its CSV."""

import re
from datetime import UTC, datetime

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from backoffice.base import records, spreadsheet, totals
from payments.models import ApprovalLimit, Balance, Case, DestinationChange, Order
from payments.sentences import joined
from tests.backoffice import rows, situations
from tests.backoffice.rows import (
    LEDGER,
    ORDERS,
    PAYMENTS,
    PAYOUTS,
    REFUNDS,
    SELLERS,
    link,
    listed,
    part,
    sheet,
)
from tests.backoffice.staff import Staff, page_of
from tests.support.shop import expect

NEVER_ENDS = "SELECT pg_sleep(600)"


@pytest.fixture
def staff(db):
    return Staff("viewer")


@pytest.fixture
def trade(db):
    fatou, kofi = rows.seller("S-1", "Chez Fatou"), rows.seller("S-2", "Chez Kofi", "paystack")
    a = rows.paid("A", "wave", 25_000, "2026-03-01T00:00Z", name="Awa Diop", seller=fatou)
    b = rows.paid("B", "stripe", 1999, "2026-03-02T23:59:59.9Z", currency="EUR", shop="Annexe")
    rows.attempt(b.order, "wave")
    rows.attempt(rows.order("C", "Ali Diop", 5000, at="2026-03-03T00:00Z"), "wave", "open")
    rows.refund(a, "RA", 700, at="2026-03-04T10:00Z")
    rows.refund(a, "RF", 50, "failed", at="2026-03-05T10:00Z")
    rows.refund(b, "RB", 500, "pending", at="2026-03-06T10:00Z")
    rows.payout(fatou, "PF", at="2026-03-04T10:00Z")
    rows.payout(kofi, "PK", status="pending", at="2026-03-05T10:00Z")
    return a, b


def test_filters_work_alone_and_together_and_with_a_search(staff, trade):
    a, b = (payment.provider_id for payment in trade)
    annexe = rows.merchant("Annexe").pk
    for address, query, found in [
        (ORDERS, {"created_from": "2026-03-02"}, ["C", "B"]),
        (ORDERS, {"created_from": "01/03/2026", "created_to": " 2026-03-02"}, ["B", "A"]),
        (ORDERS, {"created_from": "0001-01-01", "created_to": "9999-12-31"}, ["C", "B", "A"]),
        (ORDERS, {"status": "paid"}, ["B", "A"]),
        # B was tried at Wave, and paid at Stripe.
        (ORDERS, {"provider": "wave"}, ["C", "A"]),
        (ORDERS, {"merchant": annexe}, ["B"]),
        (ORDERS, {"seller": "fatou"}, ["A"]),
        (ORDERS, {"q": "diop", "status": "open", "provider": "wave", "seller": ""}, ["C"]),
        (PAYMENTS, {"merchant": annexe}, [b]),
        (PAYMENTS, {"seller": "s-1", "provider": "wave", "status": "succeeded"}, [a]),
        (REFUNDS, {"seller": "S-1", "created_to": "2026-03-04"}, ["RA"]),
        (REFUNDS, {"status": "pending", "provider": "stripe", "merchant": annexe}, ["RB"]),
        (PAYOUTS, {"seller": "Chez Kofi"}, ["PK"]),
        (PAYOUTS, {"status": "succeeded"}, ["PF"]),
        (SELLERS, {"provider": "paystack", "status": "manual"}, ["S-2"]),
    ]:
        assert listed(staff.get(address, **query)) == found, (address, query)


def test_a_bad_filter_is_named_and_gives_no_rows_and_no_file(staff, trade):
    for query, message in [
        ({"created_from": "2026-02-30"}, "Write a day that exists"),
        ({"created_from": "2026-03-02", "created_to": "2026-03-01"}, "last day is before"),
        ({"status": "payed"}, "payed is not one of the available choices"),
        ({"provider": "\0"}, "Select a valid choice"),
        ({"merchant": "9" * 30}, "Select a valid choice"),
        ({"seller": "nobody"}, "No seller has this name"),
        ({"seller": "a\0b"}, "Null characters"),
        ({"seller": "chez"}, "Several sellers match"),
    ]:
        response = staff.get(ORDERS, format="csv", q="diop", **query)
        assert (message in response.text, listed(response)) == (True, []), query


def test_filters_and_totals_hold_across_pages(staff, monkeypatch):
    monkeypatch.setattr(records, "PAGE_SIZE", 2)
    for number in range(5):
        rows.paid(f"W{number}", name="Diop")
        rows.paid(f"S{number}", "stripe", name="Diop")
    first = staff.get(ORDERS, q="diop", provider="wave")
    second = staff.get(link(first, "Next page"))
    last = staff.get(link(second, "Next page"))
    assert list(map(listed, (first, second, last))) == [["W4", "W3"], ["W2", "W1"], ["W0"]]
    for page in (first, second, last):
        assert re.search("Rows in all: 5 .* XOF 5 000 F CFA", part(page, "totals"))
    assert len(sheet(staff.get(link(last, "Download CSV")))) == 5


def test_a_tab_keeps_the_search_and_the_filters(staff):
    for reference in ("ONE", "TWO"):
        for closed_at in (None, "2026-03-01T00:00Z"):
            order = Order.objects.filter(reference=reference).first() or rows.order(reference)
            terms = {"kind": "surplus", "subject_id": f"{reference}{closed_at}", "order": order}
            Case.objects.create(closed_at=closed_at, **terms)
    cases = "/admin/payments/case/"
    both = staff.get(cases, q="one", created_from="2020-01-01")
    assert (len(listed(both)), len(listed(staff.get(link(both, "Open cases"))))) == (2, 1)
    assert len(listed(staff.get(cases, status="closed"))) == 2


def test_totals_are_by_currency_and_tell_apart_what_moved(staff, trade):
    assert part(staff.get(ORDERS), "totals").endswith(
        "Currency Amount, whatever the status Of which paid Paid back "
        "EUR €19.99 €19.99 €0.00 XOF 30 000 F CFA 25 000 F CFA 0 F CFA"
    )
    assert part(staff.get(REFUNDS), "totals").endswith(
        "Of which succeeded Under way EUR €5.00 €0.00 €5.00 XOF 750 F CFA 700 F CFA 0 F CFA"
    )
    assert "not the seller's share" in staff.read(ORDERS, seller="S-1")
    Balance.objects.filter(seller__reference="S-1").update(earned=1000, held=30)
    assert part(staff.get(SELLERS), "totals").endswith("XOF 900 F CFA 30 F CFA 100 F CFA")


@pytest.mark.parametrize("obstacle", ["too many rows", "too many to read", "too slow"])
def test_a_total_that_cannot_be_had_in_time_is_offered_and_never_cut_short(
    staff, trade, monkeypatch, obstacle
):
    monkeypatch.setattr(records, "PAGE_SIZE", 1)
    with monkeypatch.context() as patch:
        if obstacle == "too slow":
            patch.setattr(totals, "PATIENCE_MS", 50)
            patch.setattr(totals, "add_up", lambda *_: connection.cursor().execute(NEVER_ENDS))
        elif obstacle == "too many rows":
            monkeypatch.setattr(totals, "HOPELESS_ROWS", 0)
        else:
            monkeypatch.setattr(totals, "HOPELESS_READS", 0)
        response = staff.get(ORDERS, status="paid")
    words = part(response, "totals")
    assert ("no total is shown" in words, "CFA" in words, listed(response)) == (True, False, ["B"])
    assert "Rows in all: 2" in part(staff.get(link(response, "Add them all up")), "totals")


def test_the_csv_has_the_filtered_rows_with_numbers_and_local_times(staff, trade, settings):
    settings.PAYONCE_TIME_ZONE = "Africa/Lagos"
    Order.objects.filter(reference="A").update(customer_email="awa@example.com")
    euros, francs = sheet(staff.get(link(staff.get(ORDERS, status="paid"), "Download CSV")))
    assert (euros["Amount"], euros["Currency"]) == ("19.99", "EUR")
    assert francs == {
        **{"Reference": "A", "Status": "Paid", "Customer": "Awa Diop · awa@example.com"},
        **{"Amount": "25000", "Paid": "25000", "Refunded": "0", "Disputed": "0"},
        **{"Merchant": "Boutique", "Created (Africa/Lagos)": "2026-03-01 01:00:00"},
        **{"Id": trade[0].order_id, "Currency": "XOF"},
    }


def test_sellers_balances_are_numbers_in_a_column_for_each_currency(staff, trade):
    fatou = Balance.objects.get(seller__reference="S-1")
    Balance.objects.filter(pk=fatou.pk).update(earned=26_100, held=30)
    Balance.objects.create(seller=fatou.seller, currency="EUR", earned=1999)
    columns = ("Available (EUR)", "Available (XOF)", "Held (EUR)", "Held (XOF)")
    assert [
        [line[name] for name in columns] for line in sheet(staff.get(SELLERS, format="csv"))
    ] == [
        ["19.99", "26000", "0.00", "30"],
        ["0.00", "-100", "0.00", "0"],
    ]


def test_a_csv_has_one_currency_column_and_one_time_zone(staff, settings):
    settings.PAYONCE_TIME_ZONE = "Africa/Lagos"
    ApprovalLimit.objects.create(currency="XOF", amount=500)
    response = staff.get("/admin/payments/approvallimit/", format="csv")
    assert next(response.streaming_content).count(b"Currency") == 1
    noon = datetime(2026, 3, 1, 12, tzinfo=UTC)
    Case.objects.create(kind="attention", subject_id="x", detail=joined([noon]))
    (case,) = sheet(staff.get("/admin/payments/case/", format="csv"))
    assert "13:00:00" in case["Detail"]


def test_a_runs_lines_add_up_apart_what_was_paid(staff):
    run = rows.run("R-1")
    rows.run_line(run, rows.seller("S-1"), "P-1", 700)
    rows.run_line(run, rows.seller("S-2"), "P-2", 50, "failed")
    assert part(staff.get("/admin/payments/runline/"), "totals").endswith(
        "Of which succeeded Under way XOF 750 F CFA 700 F CFA 0 F CFA"
    )


def test_changes_of_destination_are_filtered_by_the_status_that_they_show(staff):
    terms = {"seller": rows.seller("S-1"), "provider": "wave", "previous_provider": "wave"}
    past, old = "2026-03-01T00:00Z", {"mobile": "0"}
    kinds = {
        "waiting": {},
        "over": {"clears_at": past},
        "return": {"clears_at": past, "previous_destination": {"mobile": "return"}},
        **{name: {"outcome": name} for name in DestinationChange.Outcome.values},
    }
    for name, fields in kinds.items():
        fields = {"previous_destination": old} | fields
        DestinationChange.objects.create(destination={"mobile": name}, **terms, **fields)
    for name in kinds:
        response = staff.get("/admin/payments/destinationchange/", status=name)
        assert listed(response) == [f"Wave · {name}"]


def test_the_csv_keeps_text_as_text_and_secrets_out(staff):
    rows.order("=1+1", '<b>"A&B"</b>;=2')
    rows.order("0012", "sk_live_abcdefgh")
    digits, formula = sheet(staff.get(ORDERS, format="csv"))
    assert (formula["Reference"], digits["Reference"]) == ("'=1+1", "'0012")
    assert formula["Customer"] == "'<b>\"A&B\"</b>;'=2"
    assert "abcdefgh" not in digits["Customer"]
    assert staff.get(LEDGER, format="csv").status_code == 403


def test_the_csv_is_read_a_batch_at_a_time_and_misses_no_row(staff, monkeypatch):
    monkeypatch.setattr(spreadsheet, "ROWS_PER_BATCH", 3)
    for number in range(10):
        rows.order(f"CMD{number}", at="2026-03-01T00:00Z")
    chunks, sizes = staff.get(ORDERS, format="csv", q="cmd").streaming_content, []
    with CaptureQueriesContext(connection) as queries:
        text = next(chunks)
        assert len(queries) == 0
    for chunk in chunks:
        text, sizes = text + chunk, [*sizes, chunk.count(b"\n")]
    assert (sizes, len(set(re.findall(rb"CMD\d", text)))) == ([3, 3, 3, 1], 10)


def test_all_of_it_is_in_french(db, trade):
    staff = Staff("viewer", language="fr")
    page = staff.read(ORDERS, q="DIOP", created_from="2026-03-01")
    for words in ("Premier jour", "Filtrer", "Lignes en tout : 2", "Dont payé", "30 000 F CFA"):
        assert words in page
    assert "Aucun vendeur" in staff.read(ORDERS, seller="personne")
    (line,) = sheet(staff.get(ORDERS, provider="stripe", format="csv"), ";")
    assert (line["Montant"], line["Statut"], line["Devise"]) == ("19,99", "Payée", "EUR")


def test_the_ledger_is_filtered_and_adds_up_what_moved_at_providers(shop, finance):
    seller = shop.seller()
    order = shop.paid_order("wave", splits=[{"seller": seller["id"], "amount": 9000}])
    shop.paid_order("stripe")
    expect(shop.payout(seller, 4000), 202)
    shop.settle(1)
    response = finance.get(LEDGER, seller=seller["reference"], created_from="2020-01-01")
    assert part(response, "totals").endswith("XOF 25 000 F CFA 4 000 F CFA")
    lines = sheet(finance.get(link(response, "Download CSV")))
    assert [(line["Kind"], line["Amount"], line["Order"]) for line in lines] == [
        ("Payout", "4000", ""),
        ("Payment", "25000", order["reference"]),
    ]


@pytest.mark.slow
def test_every_filter_of_every_list_agrees_with_its_count_and_its_csv(shop, administrator):
    situations.busy_day(shop)
    addresses = set(re.findall(r'href="(/admin/\w+/\w+/)[?"]', administrator.get("/admin/").text))
    for address in addresses - {"/admin/auth/user/"}:
        fields = administrator.get(address).context_data["listing"].form.fields
        queries = [{}, {"created_from": "2020-01-01", "seller": "seller-1"}]
        for name, field in fields.items():
            queries += [{name: value} for value, _ in getattr(field, "choices", [])[1:2]]
        for query in queries:
            response = administrator.get(address, **query)
            lines = sheet(administrator.get(address, format="csv", **query))
            assert len(listed(response)) == min(len(lines), records.PAGE_SIZE), (address, query)
            assert not lines or f"Rows in all: {len(lines)} " in part(response, "totals")
            assert situations.ENDPOINT_SECRET not in str(lines)


def test_a_sellers_page_leads_to_the_payouts_that_it_has_no_room_for(staff, monkeypatch):
    monkeypatch.setattr(records, "PAGE_SIZE", 2)
    seller, more = rows.seller("S-1"), "There are more: see all"
    rows.payout(rows.seller("S-2"), "OTHER")
    for reference in ("P-1", "P-2"):
        rows.payout(seller, reference)
    assert more not in staff.read(page_of("seller", seller.id))

    rows.payout(seller, "P-3")
    everything = link(staff.get(page_of("seller", seller.id)), more)
    monkeypatch.setattr(records, "PAGE_SIZE", 50)
    assert listed(staff.get(everything)) == ["P-3", "P-2", "P-1"]
