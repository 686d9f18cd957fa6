"""Statements, read as a shop reads them."""

from collections import Counter, defaultdict
from datetime import timedelta
from importlib import import_module
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from django.db import connection, transaction
from django.db.models import Sum

from payments import migrations
from payments.models import Balance, StatementLine
from payments.services.base import clock
from tests.support.shop import expect


def pages(shop, seller, **query):
    while True:
        page = expect(shop.get(f"sellers/{seller['id']}/statement", **query), 200)
        yield page
        if not page["next"]:
            return
        query = dict(parse_qsl(urlsplit(page["next"]).query))


def whole(shop, seller, **query):
    """Every page as one, once it is known to add up."""
    first, *others = pages(shop, seller, **{"currency": "XOF", **query})
    lines = [line for page in (first, *others) for line in page.pop("results")]
    assert [page | {"next": first["next"]} for page in others] == [first] * len(others)
    balance = first["opening"]
    for line in lines:
        balance += line["amount"]
        assert (line["balance"], bool(line["description"])) == (balance, True), line
    assert balance == first["closing"]
    assert first["opening_held"] + sum(line["held"] for line in lines) == first["closing_held"]
    return first | {"results": lines, "next": None}


def assert_each_line_holds_its_totals():
    totals, commission = defaultdict(Counter), Counter()
    for line in StatementLine.objects.order_by("number"):
        statement = line.seller_id, line.currency
        totals[statement][line.kind] += line.amount + line.held
        commission[statement] += line.commission if line.kind == "sale" else 0
        assert (line.totals, line.sales_commission) == (totals[statement], commission[statement])


def migration(name):
    (file,) = Path(migrations.__file__).parent.glob(f"*_{name}.py")
    return import_module(f"payments.migrations.{file.stem}")


def past_the_triggers(statement, *values):
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("SET LOCAL session_replication_role = replica")
        cursor.execute(statement, values or None)


def add_lines(seller, count):
    past_the_triggers(
        """
        INSERT INTO payments_statementline
            (seller_id, currency, kind, subject_id, note, amount, number, balance, totals)
        SELECT %s, 'XOF', 'adjustment', 'adj_' || n, 'Bonus', 5, n, 5 * n,
            jsonb_build_object('adjustment', 5 * n)
        FROM generate_series(1, %s) n
        """,
        seller["id"],
        count,
    )
    Balance.objects.create(seller_id=seller["id"], currency="XOF", earned=5 * count)


class Reader:
    """Takes each seller's statements period after period, while anything at all happens."""

    def __init__(self, shop, sellers):
        self.shop, self.sellers = shop, sellers
        self.start, self.closings, self.read = clock.now() - timedelta(days=1), {}, []

    def assert_last_lines_are_the_balances(self):
        last = StatementLine.objects.order_by("seller_id", "currency", "-number")
        stated = {
            (line.seller_id, line.currency): (line.balance, line.held_balance)
            for line in last.distinct("seller_id", "currency")
        }
        kept = {(b.seller_id, b.currency): (b.available, b.held) for b in Balance.objects.all()}
        assert dict.fromkeys(kept, (0, 0)) | stated == dict.fromkeys(stated, (0, 0)) | kept

    def close_period(self):
        end = clock.now()
        for seller in map(self.shop.read, self.sellers):
            for currency, balance in seller["balances"].items():
                query = {"currency": currency, "from": self.start.isoformat(), "limit": 7}
                statement = whole(self.shop, seller, **query)
                assert statement["opening"] == self.closings.get((seller["id"], currency), 0)
                assert statement["closing"] == balance
                assert statement["closing_held"] == seller["held"][currency]
                self.closings[seller["id"], currency] = balance
                self.read.append((seller, query | {"to": end.isoformat(), "limit": 99}, statement))
        self.start = end + timedelta(microseconds=1)

    def assert_no_period_changed(self):
        for seller, query, statement in self.read:
            assert whole(self.shop, seller, **query) == statement

    def assert_the_migration_agrees(self):
        """From the records alone, it gives each sale, refund, dispute and payout the same sum."""

        def sums():
            lines = StatementLine.objects.values_list("seller_id", "currency", "subject_id")
            totals = lines.annotate(net=Sum("amount") + Sum("held"), fee=Sum("commission"))
            return {row for row in totals if row[3] or row[4]}

        written = sums()
        assert_each_line_holds_its_totals()
        with transaction.atomic():
            past_the_triggers("DELETE FROM payments_statementline")
            past_the_triggers(migration("statements").PAST_LINES)
            past_the_triggers(migration("sellers_pages_stay_flat").PAST_TOTALS)
            assert_each_line_holds_its_totals()
            assert sums() == written
            self.assert_last_lines_are_the_balances()
            transaction.set_rollback(True)
