"""Search by names and by parts of references."""

import random
import subprocess

import psycopg
import pytest
from django.contrib.auth.models import Permission
from django.db import connection
from django.test.utils import CaptureQueriesContext

from backoffice.base import listing, matching, records
from payments.models import Order
from sandbox.launcher.binaries import find_postgres
from tests.backoffice import rows, situations
from tests.backoffice.rows import ORDERS, PAYMENTS, PAYOUTS, REFUNDS, SELLERS, link, listed
from tests.backoffice.staff import Staff, page_of

FIND = "/admin/find/"


@pytest.fixture
def staff(db):
    return Staff("viewer")


@pytest.fixture(params=[80, 0], ids=["reading in order", "by the index"])
def either_way(request, monkeypatch):
    monkeypatch.setattr(matching, "COMMON_ONE_IN", request.param)


def test_names_and_parts_of_references_are_found_whatever_the_case_and_accents(staff, either_way):
    cases = {
        ("CMD-1001", "Awa Diop"): ["Awa Diop", "Diop", "diop, AWA", "Awa\tDiop", "#1001", "001"],
        ("Cmd-AbC7", "Aïssatou N’Diaye"): ["cmd-abc7", "bc7", "CMD–ABC7", "aissatou", "N'Diaye"],
        ("INV20270042", "Helene Ba"): ["0042", "Hélène", "HE\u0301LE\u0300NE", "ba", "“Ba”"],
        ("Été/9", "Jean-Noël Cœur"): ["ete/9", "jean noel", "Jean-Noel", "COEUR"],
        ("50%_off", "Ɗanjuma O'Neil"): ["50%", "%_o", "danjuma", "o’neil", "oneil"],
        ("500-off\\x", "Babacar Иванов"): ["500", "f\\x", "ИВАНОВ"],
    }
    for reference, name in cases:
        rows.order(reference, name)
    for (reference, _name), typings in cases.items():
        for typed in typings:
            assert listed(staff.get(ORDERS, q=typed)) == [reference], typed
    for typed in ("Awa Ndiaye", "%", "___", "5%f", "'", "'''", "\u0301", "-", "10"):
        assert listed(staff.get(ORDERS, q=typed)) == [], typed


def test_every_page_of_a_search_agrees_with_a_plain_reading(staff, monkeypatch):
    monkeypatch.setattr(records, "PAGE_SIZE", 5)
    chance = random.Random(7)
    names = {f"R{n:03}": "".join(chance.choices("ab", k=7)) for n in range(60)}
    for reference, name in names.items():
        rows.order(reference, name)
    # "abab" has no trigram that "aba…bab" lacks, so the index alone would find too much.
    for typed, depth in [("abab", 0), ("abab", 2), ("aaa bb", 1), ("aab baa", 3), ("bbbbb", 1)]:
        monkeypatch.setattr(matching, "COMMON_ONE_IN", depth)
        words = [word if len(word) > 2 else f" {word} " for word in typed.split()]
        expected = [r for r in reversed(names) if all(word in names[r] for word in words)]
        response = staff.get(ORDERS, q=typed)
        found = listed(response)
        while 'rel="next"' in response.text:
            response = staff.get(link(response, "Next page"))
            found += listed(response)
        assert found == expected, (typed, depth)


def test_a_fairly_common_name_is_found_without_sorting_all_who_have_it(staff, monkeypatch):
    monkeypatch.setattr(matching, "COMMON_ONE_IN", 4)
    monkeypatch.setattr(records, "PAGE_SIZE", 4)
    for number in range(60):
        rows.order(f"R{number}", "Sow" if number % 6 else "Diop")
    with CaptureQueriesContext(connection) as queries:
        assert listed(staff.get(ORDERS, q="diop")) == ["R54", "R48", "R42", "R36"]
    sorts = [each["sql"] for each in queries if "GREATEST" in each["sql"]]
    assert [sql for sql in sorts if "payonce_trigrams" in sql] == []


def test_the_page_says_how_it_read_what_was_typed(staff):
    rows.order("CMD-1001")
    for address in (ORDERS, FIND):
        assert "only as whole words: 10" in staff.read(address, q="10")
        assert "whole words" not in staff.read(address, q="77 123 45 67")
        assert "three or more characters" in staff.read(address, q="nobody")
    assert 'name="q"' not in staff.get("/admin/payments/recovery/").text


def test_a_customers_email_or_phone_gives_their_rows_in_other_lists(staff):
    hers = rows.paid("A", customer_email="Awa@example.com", customer_phone="+221771234567")
    rows.paid("B", customer_email="ali@example.com")
    for typed in ("awa@example.com", "77 123 45 67"):
        assert listed(staff.get(PAYMENTS, q=typed)) == [hers.provider_id], typed


def test_runs_and_adjustments_are_found_as_other_money_is(staff):
    seller = rows.seller("S-1")
    run, bonus = rows.run("Paie-Décembre"), rows.adjustment(seller, "PRIME-4471")
    rows.payout(seller, "VIR-1")
    rows.run_line(run, rows.seller("S-2", "Fatou"), "VIR-2")
    for address, typed, found in [
        ("/admin/payments/payoutrun/", "decembre", "Paie-Décembre"),
        ("/admin/payments/adjustment/", "447", "PRIME-4471"),
        ("/admin/payments/runline/", "Paie-Décembre", "Fatou (S-2)"),
        (PAYOUTS, "paie-decembre", "VIR-2"),
    ]:
        assert listed(staff.get(address, q=typed)) == [found], address
    for typed, page in [(run.id, ("payoutrun", run.id)), ("prime", ("adjustment", bonus.id))]:
        assert staff.get(FIND, q=typed).request["PATH_INFO"] == page_of(*page)


def test_the_search_box_goes_to_the_one_result_or_lists_several(staff):
    first, seller = rows.order("CMD-1001", "Awa Diop"), rows.seller("diop", "Chez Fatou")
    rows.order("CMD-10012", "Moussa Diop")
    for typed, page in [
        ("cmd-1001", page_of("order", first.id)),
        ("awa diop", page_of("order", first.id)),
        ("FATOU chez", page_of("seller", seller.id)),
    ]:
        assert staff.get(FIND, q=typed).request["PATH_INFO"] == page, typed
    page = staff.read(FIND, q="Diop")
    assert [name for name in ("Awa Diop", "Moussa Diop", "Chez Fatou") if name not in page] == []
    assert "CMD-10012" in staff.read(FIND, q="1001")


def test_a_whole_reference_is_not_buried_under_those_that_contain_it(staff, monkeypatch):
    monkeypatch.setattr(records, "PAGE_SIZE", 3)
    for reference in ("CMD-1", "CMD-10", "CMD-11", "CMD-12", "CMD-13"):
        rows.order(reference)
    assert "Exact match Reference Status Amount Customer Merchant Created CMD-1 Open" in staff.read(
        ORDERS, q="cmd-1"
    )


def test_sellers_refunds_payouts_and_merchants_are_found_by_their_words(staff, either_way):
    seller = rows.seller("S-2041", "Épicerie Ndèye")
    rows.payout(seller, "VIR-8812")
    payment = rows.paid("CMD-1")
    rows.refund(payment, "RET-7731")
    rows.refund(payment, "payonce:surplus:7731")
    rows.payout(rows.seller("other", "Other"), "VIR-1")
    for address, typed, found in [
        *((SELLERS, typed, "S-2041") for typed in ("ndeye epicerie", "2041")),
        *((PAYOUTS, typed, "VIR-8812") for typed in ("881", "ndeye", "s-2041")),
        (REFUNDS, "7731", "RET-7731"),
        ("/admin/payments/merchant/", "bouti", "Boutique"),
    ]:
        assert listed(staff.get(address, q=typed)) == [found], typed


def test_an_orders_reference_gives_its_rows_in_every_list(shop, finance):
    seller = shop.seller(payouts="automatic")
    share = [{"seller": seller["id"], "amount": 1000}]
    customer = {"name": "Awa Diop"}
    order = situations.paid_twice(shop, reference="Cmd-AbC7", customer=customer, splits=share)
    shop.settle(1)
    delivery = situations.failed_delivery(shop)
    lists = ["payment", "attempt", "refund", "payout", "operation", "case", "event", "posting"]
    addresses = [f"/admin/payments/{name}/" for name in lists]
    for address in (*addresses, "/admin/webhooks/inbounddelivery/"):
        for typed in ("Cmd-AbC7", "abc7", "diop", order["id"]):
            response = finance.get(address, q=typed)
            theirs = response.context_data["listing"].pages.model.objects.filter(order=order["id"])
            assert len(listed(response)) == theirs.count() > 0, (address, typed)
    assert len(listed(finance.get("/admin/idempotency/requestkey/", q="abc7"))) == 3
    for typed, count in [(delivery.event.order.reference, 1), ("Cmd-AbC7", 0)]:
        assert len(listed(finance.get("/admin/webhooks/outbounddelivery/", q=typed))) == count


def test_a_whole_reference_gives_the_rows_of_that_order_alone(staff):
    mine = rows.paid("CMD-100")
    rows.paid("CMD-1001")
    assert listed(staff.get(PAYMENTS, q="CMD-100")) == [mine.provider_id]


def test_a_search_that_names_too_many_orders_says_so(staff, monkeypatch):
    for module in (matching, listing):
        monkeypatch.setattr(module, "MOST_OWNERS", 2)
    for number in range(3):
        rows.paid(f"CMD-{number}", name="Diop")
    response = staff.get(PAYMENTS, q="diop")
    assert "More than 2 orders match these words" in response.text
    assert (listed(response), "There is nothing here" in response.text) == ([], False)


def test_nobody_searches_or_filters_by_what_they_cannot_see(db):
    rows.paid("CMD-1", name="Awa Diop", description="Wax print", seller=rows.seller("S-1"))
    assert listed(Staff("viewer").get(ORDERS, q="wax", request_digest__gt="z")) == []
    staff = Staff("none")
    staff.user.user_permissions.add(Permission.objects.get(codename="view_payment"))
    assert listed(staff.get(PAYMENTS, q="diop")) == []
    response = staff.get(PAYMENTS, seller="nobody", merchant="0")
    assert (len(listed(response)), "Boutique" in response.text) == (1, False)


def test_an_erased_name_is_no_longer_found(staff, either_way):
    rows.order("CMD-1", "Awa Diop")
    rows.order("CMD-2")
    Order.objects.update(customer_name="")
    assert listed(staff.get(ORDERS, q="diop")) == []


@pytest.mark.slow
def test_an_owner_who_is_no_superuser_restores_the_index(transactional_db, create_database):
    rows.order("CMD-1001", "Aïssatou")
    target, programs = create_database(), find_postgres()
    source = psycopg.conninfo.make_conninfo(target, dbname=connection.settings_dict["NAME"])
    with psycopg.connect(target, autocommit=True) as admin:
        owner = admin.info.dbname
        admin.execute(f"CREATE ROLE {owner} LOGIN; ALTER DATABASE {owner} OWNER TO {owner}")
    target = psycopg.conninfo.make_conninfo(target, user=owner)
    dump = subprocess.check_output([programs / "pg_dump", "--format=custom", source])
    restore = [programs / "pg_restore", "--single-transaction", "--no-owner", f"--dbname={target}"]
    subprocess.run(restore, input=dump, check=True)
    with psycopg.connect(target) as database:
        database.execute("SET enable_seqscan = off")
        query = """SELECT reference FROM payments_order
            WHERE payonce_trigrams(payonce_fold(' ' || reference || ' ' || customer_name || ' '))
                @> payonce_trigrams('aissa')"""
        assert "orders_by_text" in str(database.execute(f"EXPLAIN {query}").fetchall())
        assert database.execute(query).fetchall() == [("CMD-1001",)]
