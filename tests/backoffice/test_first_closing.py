"""From a new sandbox to a closed month, by what the commands and the pages say."""

import json
import re
from datetime import timedelta

import pytest

from payments.services import ledger
from payments.services.base import clock
from tests.payments.books.closing.steps import (
    close,
    column,
    export,
    move_postings_to,
    only_these_providers,
    rows_of,
)
from tests.payments.books.reading import run, succeeds
from tests.support.shop import PROVIDERS, expect

ENTRIES = "/admin/payments/financeentry/"


def last_month():
    return ledger.month_of(ledger.month_at(clock.now()).first_day - timedelta(days=1))


def accept_the_proposed_openings(finance):
    form = finance.get(f"{ENTRIES}opening/").context["form"]
    proposed = {field.name: field.value() for field in form if field.name != "reason"}
    assert "are booked" in finance.act(f"{ENTRIES}opening/", **proposed)


@pytest.mark.slow
def test_each_message_leads_to_the_next_step(shop, finance):
    shop.sandbox.configure(fee_bps=100)
    orders = [shop.paid_order(provider) for provider in PROVIDERS]
    expect(shop.refund(orders[0], amount=4_000), 202)
    shop.work()
    shop.sandbox.stray_payment("paystack", 700, "XOF")
    first = json.loads(succeeds("balances", "--json"))
    assert {row["account"] for row in first} == set(PROVIDERS)
    assert all("page “Balances”" in row["not_checked"] for row in first)
    assert shop.cases() == ["unmatched"]

    month = last_month()
    move_postings_to(month.start + timedelta(days=14))
    status, said = run("close_period", month)
    assert (status, "Give one on the page “Balances”" in said) == (1, True)
    assert "belongs to no order" in said
    assert "page “Unmatched money”" in said
    accept_the_proposed_openings(finance)
    choice = {"owner": "top_up", "confirmed": "yes", "reason": "Ours"}
    ticked = re.findall(r'name="row" value="(.*?)"', finance.get("/admin/unmatched/").text)
    finance.client.post("/admin/unmatched/", {"row": ticked, **choice})
    close(str(month))

    rows = json.loads(succeeds("balances", "--json"))
    assert ({row["unexplained"] for row in rows}, shop.cases()) == ({0}, [])
    totals = column(export("--month", str(month), format="trial-balance"), "closing")
    for row in (row for row in rows if row["currency"] == "XOF"):
        assert totals["XOF", f"provider:{row['account']}"] == row["provider"]
    assert ("XOF", "unmatched") not in totals
    assert sum(int(row["amount_minor"]) for row in rows_of(export())) == 0


def test_a_new_currencys_opening_is_proposed_for_a_month_that_is_open(shop, finance, settings):
    only_these_providers(shop, settings, "paystack")
    shop.paid_order("paystack")
    month = last_month()
    move_postings_to(month.start)
    close(str(month))
    shop.pass_time(days=40)
    shop.sandbox.top_up("paystack", "GHS", 1999)
    succeeds("balances")
    accept_the_proposed_openings(finance)
    assert shop.ledger("GHS")["opening"] == -1999
