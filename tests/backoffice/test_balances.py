import re

import pytest
from django.utils import timezone

from payments.models import Assignment, FinanceEntry, Movement
from tests.backoffice.rows import sheet
from tests.backoffice.staff import Staff, page_of, text_of
from tests.payments.books.reading import succeeds

ENTRIES = "/admin/payments/financeentry/"


@pytest.fixture
def today(shop, settings):
    settings.PAYONCE_PROVIDERS = {"paystack": settings.PAYONCE_PROVIDERS["paystack"]}
    return timezone.now().date().isoformat()


def test_finance_gives_the_opening_balances_and_explains_a_difference(shop, finance, today):
    assert "No balance has been read yet" in finance.read("/admin/balances/")
    shop.sandbox.settlement("paystack", "XOF", 500)
    assert "Needs an opening balance" in finance.act(f"{ENTRIES}read_balances/")
    assert "no opening balance" in finance.read("/admin/")

    page = finance.get(f"{ENTRIES}opening/")
    proposed = {field.name: field.value() or "" for field in page.context["form"]}
    assert proposed["paystack_NGN"] == "10000000000.00"
    form = finance.open(f"{ENTRIES}opening/")
    assert "in figures" in finance.submit(form, day=today, paystack_XOF="a lot")
    said = finance.submit(form, **proposed | {"reason": "Going live"})
    assert (said.count("Explained"), "no opening balance" in said) == (2, False)

    shop.sandbox.top_up("paystack", "NGN", 1999)
    assert "Differs" in finance.act(f"{ENTRIES}read_balances/")
    form = finance.open(f"{ENTRIES}top_up/")
    terms = {"provider": "paystack", "amount": "19,99", "currency": "NGN", "day": today}
    assert "Differs" not in finance.submit(form, **terms)
    assert "nothing was done" in finance.submit(form, **terms)
    assert (shop.cases(), shop.ledger("NGN")["bank"]) == ([], -1999)

    entry = FinanceEntry.objects.get(kind="top_up")
    assert "is reversed" in finance.act(
        page_of("financeentry", entry.id, "reverse_entry"), day=today
    )
    assert "Top-up, reversed" in finance.read("/admin/payments/posting/")
    assert "Settlement" in finance.read(page_of("movement", Movement.objects.get().id))
    succeeds("verify_books")

    french = Staff("finance", "compta", "fr")
    assert "Inexpliqué" in french.read("/admin/balances/")
    assert "Approvisionnement" in french.read(ENTRIES)
    assert Staff("operator").get("/admin/balances/").status_code == 403


def test_a_conversion_and_a_write_off_take_their_signs_from_the_form(shop, finance, today):
    terms = {"provider": "paystack", "amount": "6 560", "currency": "XOF", "day": today}
    finance.act(f"{ENTRIES}conversion/", bought="10", bought_currency="USD", **terms)
    finance.act(f"{ENTRIES}write_off/", direction="1", **terms)
    finance.act(f"{ENTRIES}withdrawal/", **terms | {"amount": "5"})
    expected = {"conversion": 6_560, "write_off": -6_560, "bank": 5, "provider:paystack": -5}
    assert (shop.ledger(), shop.ledger("USD")["provider:paystack"]) == (expected, 1_000)

    (row,) = sheet(finance.get(ENTRIES, status="conversion", format="csv"))
    assert (row["Amount"], row["Currency"], row["Date"]) == ("-6560", "XOF", today)
    assert (row["Amount bought"], row["Currency bought"]) == ("10.00", "USD")


def test_many_rows_are_assigned_at_once_on_a_page_that_lists_exactly_those(shop, finance):
    for amount in (1_000, 2_000, 3_000):
        shop.sandbox.stray_payment("stripe", amount, "XOF")
    shop.deliver()
    order = shop.order(amount=3_000)
    rows = re.findall(r'name="row" value="(.*?)"', finance.get("/admin/unmatched/").text)

    def post(staff=finance, **fields):
        return staff.client.post("/admin/unmatched/", fields, follow=True)

    assert "Tick some rows" in text_of(post(owner="top_up"))
    assert post(Staff("operator"), row=rows, owner="top_up").status_code == 403
    asked = post(row=rows[:2], owner="other_system")
    assert re.findall(r'name="row" value="(.*?)"', asked.text) == rows[:2]
    assert "Rows in all: 2 · 3 000 F CFA" in text_of(asked)
    assert "It is the money of" in text_of(post(row=rows, owner="external"))
    assert not Assignment.objects.exists()

    choice = {"row": rows[:2], "owner": "other_system", "confirmed": "yes", "reason": "The till"}
    assert "Rows assigned: 2" in text_of(post(**choice))
    assert "nothing was done" in text_of(post(**choice))
    choice |= {"row": rows[2:], "owner": "order"}
    assert "Nothing has this reference" in text_of(post(**choice, target="nope"))
    post(**choice, target=f" {order['reference'].upper()} ")
    assert (shop.read(order)["status"], shop.cases()) == ("paid", [])
    assert "There is nothing here" in finance.read("/admin/unmatched/")

    made = Assignment.objects.get(amount=1_000)
    assert "is undone" in finance.act(page_of("assignment", made.id, "unassign"))
    assert shop.ledger()["unmatched"] == -1_000
    assert "Argent non rattaché" in Staff("finance", "compta", "fr").read("/admin/unmatched/")
    succeeds("verify_books")
