import threading

import pytest
from django.db import DatabaseError, connection, transaction

from payments.models import Seller, StatementLine
from payments.services.actions.adjustments import adjust_balance
from payments.services.base import clock
from payments.services.base.locks import lock_seller
from payments.services.splits import add_to_earnings
from tests.payments.external.steps import Bookkeeper, field_of
from tests.payments.statements.reading import add_lines, pages, past_the_triggers, whole
from tests.payments.steps import charge, shared
from tests.support.shop import at_once, expect, in_background
from tests.support.waiting import wait_until


@pytest.fixture
def shop(transactional_db, sandbox):
    return Bookkeeper(sandbox)


def told(shop, seller, *fields, **query):
    statement = whole(shop, seller, **query)
    assert statement["closing"] == shop.read(seller)["balances"]["XOF"]
    return [tuple(line[name] for name in fields) for line in statement["results"]]


def test_a_debt_has_its_causes(shop):
    seller = shop.seller(payouts="automatic")
    order = shop.paid_order(amount=30_000, splits=shared(seller, 30_000), commission_bps=1000)
    shop.work()
    expect(shop.refund(order, reference="return-1"), 202)
    assert told(shop, seller, "description", "gross", "commission", "amount", "balance") == [
        ("Sale", 30_000, 3000, 27_000, 27_000),
        ("Automatic payout", None, None, -27_000, 0),
        ("Refund to the customer", -30_000, -3000, -27_000, -27_000),
    ]
    assert told(shop, seller, "description", "order_reference", "reference", language="fr") == [
        ("Vente", order["reference"], None),
        ("Versement automatique", None, None),
        ("Remboursement au client", order["reference"], "return-1"),
    ]


def test_a_held_share_is_apart_until_it_is_released(shop):
    seller = shop.seller()
    order = shop.paid_order(splits=[shared(seller, 20_000)[0] | {"commission": 2000}], hold=True)
    expect(shop.refund(order, amount=5000, splits=shared(seller, 5000)), 202)
    assert whole(shop, seller)["closing_held"] == 13_500
    expect(shop.post(f"orders/{order['id']}/release"), 200)
    assert told(shop, seller, "description", "amount", "held") == [
        ("Sale (held share)", 0, 18_000),
        ("Refund to the customer (held share)", 0, -4500),
        ("Held share released", 13_500, -13_500),
    ]


def test_money_that_comes_back_has_a_line_of_its_own(shop, sandbox):
    seller = shop.seller("paystack")
    order = shop.paid_order(splits=shared(seller))
    sandbox.configure("stripe", refunds="fail")
    expect(shop.refund(order), 202)
    shop.settle(1)
    for result in ("open", "won"):
        sandbox.dispute(charge(shop), result)
        shop.deliver()
    expect(shop.payout(seller, 9000, description="May"), 202)
    shop.settle(1)
    sandbox.settle(sandbox.movements(kind="payout")[0]["id"], "reversed")
    shop.deliver()
    assert told(shop, seller, "description", "amount")[1:] == [
        ("Refund to the customer", -25_000),
        ("A refund was not made, so the share came back", 25_000),
        ("The customer disputed the payment", -25_000),
        ("The dispute was won, so the share came back", 25_000),
        ("Payout: May", -9000),
        ("A payout came back to the balance: the provider reversed it", 9000),
    ]


def test_money_outside_the_providers(shop):
    seller = shop.seller()
    order = shop.cash_order(seller, splits=shared(seller, 20_000), commission_bps=1000)
    expect(shop.refund(order, external=True, repaid_by=seller["id"]), 202)
    expect(shop.adjust(seller, 800), 201)
    shop.payout(seller, 300, external=True)
    assert told(shop, seller, "description", "amount") == [
        ("Sale", 18_000),
        ("The seller collected the customer's payment", -25_000),
        ("Refund to the customer", -18_000),
        ("The seller repaid the customer", 25_000),
        ("Adjustment: Agreed in May", 800),
        ("Payout made by hand", -300),
    ]


def test_a_payment_that_finance_gives_a_seller_is_on_its_statement(shop):
    seller = shop.seller()
    for change in (700, -200):
        with transaction.atomic():
            add_to_earnings(lock_seller(seller["id"]), "XOF", change, cause_id="found")
    assert told(shop, seller, "description", "amount") == [
        ("Payment received for the seller, outside any order", 700),
        ("A payment outside any order was refunded, disputed or not this seller's", -200),
    ]


def test_days_are_the_businesss(shop, settings):
    settings.PAYONCE_TIME_ZONE, seller = "Africa/Lagos", shop.seller()
    times = {1: "2026-01-31 22:59:59.999999Z", 20: "2026-01-31 23:00Z", 300: "2026-02-28 23:00Z"}
    for amount, time in times.items():
        shop.adjust(seller, amount)
        sql = "UPDATE payments_statementline SET booked_at = %s WHERE amount = %s"
        past_the_triggers(sql, time, amount)
    for period, edges in [
        ({"to": "2025-12-31"}, (0, 0)),
        ({"to": "2026-01-31"}, (0, 1)),
        ({"from": "2026-02-01", "to": "2026-02-28"}, (1, 21)),
        ({"from": "2026-02-02", "to": "2026-02-02"}, (21, 21)),
        ({"from": "2026-03-01", "to": "9999-12-31"}, (21, 321)),
        ({"from": "2999-01-01"}, (321, 321)),
    ]:
        statement = whole(shop, seller, **period)
        assert (statement["opening"], statement["closing"]) == edges, period


def test_a_line_between_two_pages_changes_neither(shop):
    seller = shop.seller()
    at_once(*(lambda n=n: expect(shop.adjust(seller, n), 201) for n in (1, 2, 4)))
    reading = pages(shop, seller, limit=2)
    first = next(reading)
    shop.adjust(seller, 100)
    (second,) = reading
    assert [line["number"] for line in first["results"] + second["results"]] == [1, 2, 3]
    assert (first["closing"], second["closing"], whole(shop, seller)["closing"]) == (7, 7, 107)


def test_an_ended_period_waits_for_a_line_that_is_still_being_written(shop):
    seller, written = shop.seller(), threading.Event()

    def is_awaited():
        with connection.cursor() as cursor:
            cursor.execute(
                "SELECT FROM pg_locks WHERE NOT granted "
                "AND pg_backend_pid() = ANY(pg_blocking_pids(pid))"
            )
            return cursor.rowcount

    @transaction.atomic
    def write():
        terms = {"amount": 5, "currency": "XOF", "reason": "Bonus", "source": "test"}
        adjust_balance(Seller.objects.get(), reference="a", **terms)
        written.set()
        wait_until(is_awaited)

    with in_background(write):
        assert written.wait(10)
        assert whole(shop, seller, to=clock.now().isoformat())["closing"] == 5


def test_bad_requests_name_their_field(shop, sandbox):
    seller = shop.seller()
    path = f"sellers/{seller['id']}/statement"
    for field, query in [
        ("currency", {}),
        ("currency", {"currency": "francs"}),
        ("from", {"currency": "XOF", "from": "31/01/2027"}),
        ("to", {"currency": "XOF", "from": "2027-02-01", "to": "2027-01-31"}),
        ("cursor", {"currency": "XOF", "cursor": "9" * 30}),
    ]:
        assert field_of(shop.get(path, **query)) == field
    assert whole(shop, seller, currency="xof", **{"from": "", "to": ""})["results"] == []
    expect(shop.get(path, currency="XOF", token=shop.token_with("read")), 200)
    expect(shop.get(path, currency="XOF", token=shop.token_with("payments")), 403)
    expect(Bookkeeper(sandbox, "Another").get(path, currency="XOF"), 404)


def test_lines_never_change(shop):
    shop.adjust(shop.seller(), 5)
    for change in (
        lambda: StatementLine.objects.update(amount=6),
        StatementLine.objects.all().delete,
    ):
        with pytest.raises(DatabaseError, match="pgtrigger: Cannot"):
            change()


@pytest.mark.slow
def test_a_page_of_100_000_lines_reads_only_its_own(shop):
    seller = shop.seller()
    add_lines(seller, 100_000)
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("ANALYZE payments_statementline")
        read = (
            "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables "
            "WHERE relname = 'payments_statementline'"
        )
        (before,) = cursor.execute(read).fetchone()
        page = next(pages(shop, seller, cursor="70000-90000", **{"from": "2020-01-01"}))
        (after,) = cursor.execute(read).fetchone()
    assert (page["results"][0]["number"], page["closing"]) == (70_001, 450_000)
    assert 100 <= after - before < 200
