import csv
import html
import io
import re

import pytest

from tests.backoffice.staff import Staff, page_of
from tests.payments.external.steps import Bookkeeper
from tests.payments.statements.reading import add_lines, past_the_triggers
from tests.payments.steps import shared
from tests.support.shop import expect


@pytest.fixture
def shop(transactional_db, sandbox):
    return Bookkeeper(sandbox)


def streamed(staff, seller, **query):
    response = staff.get(page_of("seller", seller["id"], "statement"), **query)
    return b"".join(response.streaming_content).decode()


def test_a_sellers_page_leads_with_why_it_owes(shop, viewer):
    seller = shop.seller(payouts="automatic")
    order = shop.paid_order(amount=30_000, splits=shared(seller, 30_000), commission_bps=1000)
    shop.work()
    expect(shop.refund(order), 202)
    shop.paid_order(splits=shared(seller, 4000), hold=True)
    page = viewer.read(page_of("seller", seller["id"]))
    latest = page.partition("Latest changes to the balance in XOF")[2]
    assert re.search("Refund to the customer.*-27 000.*Automatic payout.*Sale", latest)
    assert (
        "Opening balance 0 F CFA Sales 34 000 F CFA Commission on sales -3 000 F CFA "
        "Refunds, net of commission -27 000 F CFA Shares held or released -4 000 F CFA "
        "Payouts, made or on their way -27 000 F CFA Closing balance -27 000 F CFA "
        "Still held, and not in the balance 4 000 F CFA"
    ) in viewer.read(page_of("seller", seller["id"], "statement"))


def test_a_periods_totals_are_of_its_own_lines(shop, viewer):
    seller = shop.seller()
    for amount in (1000, 20_000, 300_000):
        shop.paid_order(amount=amount, splits=shared(seller, amount), commission_bps=1000)
        shop.adjust(seller, amount // 100)
    past_the_triggers(
        "UPDATE payments_statementline "
        "SET booked_at = '2026-03-01 12:00Z'::timestamptz + (number - 1) / 2 * interval '1 day'"
    )
    period = {"from": "2026-03-02", "to": "2026-03-02"}
    assert (
        "Opening balance 910 F CFA Sales 20 000 F CFA Commission on sales -2 000 F CFA "
        "Adjustments 200 F CFA Closing balance 19 110 F CFA"
    ) in viewer.read(page_of("seller", seller["id"], "statement"), **period)


def test_the_csv_and_the_printable_page_keep_text_as_text(shop):
    seller = shop.seller("stripe", name="<b>Atelier</b> <!-- rows -->")
    terms = {"splits": shared(seller, 1999), "commission_bps": 1000, "reference": "=1+1"}
    shop.paid_order("stripe", 1999, "EUR", **terms)
    shop.adjust(seller, -50, currency="EUR", reference="007", reason="<i>Retard</i>")
    staff = Staff("viewer", language="fr")

    text = streamed(staff, seller, format="csv")
    assert text.startswith("\ufeff")
    assert [row[1:] for row in csv.reader(io.StringIO(text[1:]), delimiter=";")][1:] == [
        ["Solde d’ouverture", "", "", "", "", "", "0,00", "0,00", "EUR"],
        ["Vente", "'=1+1", "", "19,99", "-1,99", "18,00", "18,00", "", "EUR"],
        ["Ajustement\xa0: <i>Retard</i>", "", "'007", "", "", "-0,50", "17,50", "", "EUR"],
        ["Solde de clôture", "", "", "", "", "", "17,50", "0,00", "EUR"],
    ]
    page = streamed(staff, seller, format="print")
    assert "Ajustement\xa0: &lt;i&gt;Retard" in page
    assert "Relevé de &lt;b&gt;Atelier" in page
    assert not re.search("<(a|b|i|form|nav|script|link)[ >]|/admin/", page)


def test_a_long_statement_is_whole_in_every_form(shop, viewer):
    seller = shop.seller()
    address = page_of("seller", seller["id"], "statement")
    assert "There is nothing here" in viewer.read(address)
    add_lines(seller, 1001)
    assert streamed(viewer, seller, format="csv").count("Bonus") == 1001
    assert streamed(viewer, seller, format="print").count("Bonus") == 1001
    onward = re.search('rel="next" href="(.*?)"', viewer.get(address).text)[1]
    assert viewer.read(address + html.unescape(onward)).count("Bonus") == 100
    period = {"from": "2027-02-01", "to": "31/01/2027", "format": "csv"}
    assert "The last day is before the first" in viewer.read(address, **period)
    assert Staff("none").get(address).status_code == 403
