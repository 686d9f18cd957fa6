import codecs
import csv
import io
import tracemalloc
from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest
from django.db import connection, transaction

from payments.models import Line, Posting
from payments.services.ledger import export
from payments.services.ledger import posting as accounts_module
from payments.services.ledger.export import ledger_csv
from tests.payments.books.reading import run, succeeds
from tests.support.shop import expect

JUNE, JULY = datetime(2024, 6, 1, tzinfo=UTC), datetime(2024, 7, 1, tzinfo=UTC)
EVER = (datetime(2000, 1, 1, tzinfo=UTC), datetime(2999, 1, 1, tzinfo=UTC))
TICK = timedelta(microseconds=1)


def parse(data, separator=","):
    assert data.startswith(codecs.BOM_UTF8)
    text = io.StringIO(data.decode("utf-8-sig"), newline="")
    return list(csv.DictReader(text, delimiter=separator))


def exported(start, end, language="en"):
    return parse(b"".join(ledger_csv(start, end, language)), {"en": ",", "fr": ";"}[language])


@transaction.atomic
def book(amount, at, currency="XOF", reference="", account="sales"):
    posting = Posting.objects.create(
        fact=f"fact-{Posting.objects.count()}",
        currency=currency,
        provider_reference=reference,
        booked_at=at,
        line_count=2,
    )
    Line.objects.create(posting=posting, account="provider:wave", kind="gross", amount=amount)
    Line.objects.create(posting=posting, account=account, kind="merchant_share", amount=-amount)


def balances(rows, kind):
    chosen = [row for row in rows if row["kind"] == kind]
    return {(row["account"], row["currency"]): int(row["amount_minor"]) for row in chosen}


def assert_adds_up(rows):
    totals = Counter()
    for row in rows:
        if row["kind"] != "closing_balance":
            totals[row["account"], row["currency"]] += int(row["amount_minor"])
    assert dict(totals) == balances(rows, "closing_balance")


def test_each_line_names_its_order_seller_refund_and_provider(shop, sandbox, capsysbinary):
    sandbox.configure(fee_bps=100)
    seller = shop.seller("stripe", reference="Aïssatou")
    splits = [{"seller": seller["id"], "amount": 1_500}]
    order = shop.paid_order("stripe", 1_999, "EUR", splits=splits, commission_bps=1_000)
    expect(shop.payout(seller, 1_000, "EUR", reference="wages"), 202)
    refund = expect(shop.refund(order, amount=99, splits=[], reference="broken"), 202)
    shop.settle()

    succeeds("export_ledger")
    rows = parse(capsysbinary.readouterr().out)
    lines = [row for row in rows if row["posting"]]
    names = ("kind", "amount", "amount_minor", "order", "seller", "refund", "payout")
    assert sorted(tuple(line[name] for name in names) for line in lines) == [
        ("commission", "-1.50", "-150", "order-2", "", "", ""),
        ("gross", "19.99", "1999", "order-2", "", "", ""),
        ("merchant_share", "-4.99", "-499", "order-2", "", "", ""),
        ("merchant_share", "0.99", "99", "order-2", "", "broken", ""),
        ("payout", "-10.00", "-1000", "", "", "", "wages"),
        ("payout", "10.00", "1000", "", "Aïssatou", "", "wages"),
        ("provider_fee", "-0.19", "-19", "order-2", "", "", ""),
        ("provider_fee", "0.19", "19", "order-2", "", "", ""),
        ("refund", "-0.99", "-99", "order-2", "", "broken", ""),
        ("seller_share", "-13.50", "-1350", "order-2", "Aïssatou", "", ""),
    ]
    line = next(line for line in lines if line["kind"] == "refund")
    assert line["subject"] == refund["id"]
    assert line["provider_reference"] == sandbox.movements(kind="refund")[0]["id"]
    for column in ("booked_at_utc", "provider_time_utc"):
        moment = datetime.fromisoformat(line[column]).replace(tzinfo=UTC)
        assert abs(datetime.now(UTC) - moment) < timedelta(minutes=10)
    assert_adds_up(rows)


def test_a_period_opens_where_the_one_before_it_closed(db):
    for amount, at in [(1, JUNE - TICK), (20, JUNE), (300, JULY - TICK), (4_000, JULY)]:
        book(amount, at)
    book(5, JUNE - TICK, "EUR")

    june = exported(JUNE, JULY)
    idle = {("provider:wave", "EUR"): 5, ("sales", "EUR"): -5}
    assert balances(june, "opening_balance") == idle | {
        ("provider:wave", "XOF"): 1,
        ("sales", "XOF"): -1,
    }
    assert [row["amount"] for row in june if row["kind"] == "gross"] == ["20", "300"]
    assert_adds_up(june)
    july = exported(JULY, EVER[1])
    assert balances(july, "opening_balance") == balances(june, "closing_balance")


def test_the_balances_agree_with_the_lines_while_postings_commit(transactional_db, monkeypatch):
    monkeypatch.setattr(export, "_POSTINGS_PER_BATCH", 2)
    for amount in range(1, 8):
        book(amount, JUNE + timedelta(days=1))
    data = b""
    for turn, chunk in enumerate(ledger_csv(JUNE, JULY, "en")):
        data += chunk
        assert not connection.in_atomic_block
        # Before the period, behind the export's place, and ahead of it.
        for at in (JUNE - TICK, JUNE, JULY - TICK) if turn < 5 else ():
            book(1_000, at, account=f"account-{turn}")

    rows = parse(data)
    amounts = [int(row["amount"]) for row in rows if row["kind"] == "gross"]
    assert [amount for amount in amounts if amount < 1_000] == list(range(1, 8))
    assert 1_000 in amounts
    assert_adds_up(rows)


def test_memory_does_not_grow_with_the_ledger(db):
    with connection.cursor() as cursor:
        cursor.execute("""
            INSERT INTO payments_posting
                (fact, subject_id, currency, provider, provider_reference, booked_at, line_count)
            SELECT n, '', 'XOF', '', '', '2024-06-01Z'::timestamptz + n * interval '1s', 2
            FROM generate_series(0, 4999) n;
            INSERT INTO payments_line (posting_id, account, kind, amount)
            SELECT id, 'sales', 'gross', unnest(ARRAY[1, -1]) FROM payments_posting;
            ANALYZE payments_posting, payments_line
        """)

    def peak(postings):
        tracemalloc.start()
        try:
            chunks = ledger_csv(JUNE, JUNE + timedelta(seconds=postings), "en")
            assert sum(chunk.count(b"\n") for chunk in chunks) == 2 * postings + 3
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(5_000) < 1.5 * peak(1_000)


def test_the_french_file_has_french_separators_and_names(db):
    book(123_456, JUNE, "EUR")
    book(25_000, JUNE)
    rows = [row for row in exported(JUNE, JULY, "fr") if row["nature"] == "brut"]
    assert [(row["montant"], row["comptabilisé_le_utc"]) for row in rows] == [
        ("1234,56", "2024-06-01 00:00:00"),
        ("25000", "2024-06-01 00:00:00"),
    ]
    assert set(Line.Kind.values) <= set(export.LANGUAGES["fr"].names)


def test_accounts_have_french_names_in_the_french_file_alone(db):
    accounts = [v for name, v in vars(accounts_module).items() if name.isupper()] + ["seller:sel_1"]
    for account in accounts:
        book(1, JUNE, account=account)
    assert {row["account"] for row in exported(JUNE, JULY)} == {*accounts, "provider:wave"}
    assert {row["compte"] for row in exported(JUNE, JULY, "fr")} == {
        *("prestataire:wave", "vendeur:sel_1", "ventes", "commission", "frais"),
        *("trop_perçu", "non_rapproché", "autres_moyens", "ajustements"),
    }


FORMULAS = ["=1+1", "+221770000000", "-2+3", "@SUM(A1)", "\t=1", " =1", "＝1", "'quoted"]
VALUES = ["007", "1E5", "3/4", "12345678901234567890", "1,5", "(5)", "5%", "$5", "12:30", "#N/A"]
WORDS = ["MAR-24", "SEPT1", "août 2024", "déc-1", "TRUE", "vrai", "EUR 5"]
PLAIN = ["order-7", "pi_3Nx", "Marché 12", 'say "hi", twice; ok', "A1"]


@pytest.mark.parametrize(
    ("language", "column"), [("en", "provider_reference"), ("fr", "référence_prestataire")]
)
def test_text_stays_text(db, language, column):
    risky = FORMULAS + VALUES + WORDS
    for text in risky + PLAIN:
        book(1, JUNE, reference=text)
    cells = [row[column] for row in exported(JUNE, JULY, language) if row[column]][::2]
    assert cells == [f"'{text}" for text in risky] + PLAIN


@pytest.mark.parametrize(("language", "separator"), [("en", ";"), ("fr", ","), ("en", "\r")])
def test_no_formula_appears_in_a_spreadsheet_of_the_other_language(db, language, separator):
    book(1, JUNE, reference=f"a{separator}=1+1{separator}b")
    text = b"".join(ledger_csv(JUNE, JULY, language)).decode()
    assert f"a{separator}'=1+1{separator}b" in text


def test_every_reference_that_a_shop_chooses_stays_text(shop):
    seller = shop.seller("wave", reference="=seller")
    order = shop.paid_order("wave", reference="007", splits=[{"seller": "=seller", "amount": 900}])
    expect(shop.payout(seller, 900, reference="1E5"), 202)
    shop.work()
    expect(shop.refund(order, reference="3/4"), 202)
    shop.merchant.name = "@shop"
    shop.merchant.save()
    shop.settle()
    columns = ("merchant", "order", "seller", "refund", "payout")
    cells = {row[column] for row in exported(*EVER) for column in columns}
    assert cells == {"", "'@shop", "'007", "'=seller", "'3/4", "'1E5"}


def test_the_command_includes_both_of_its_days(db, tmp_path):
    for amount, at in [(1, JUNE - TICK), (20, JUNE), (300, JULY - TICK), (4_000, JULY)]:
        book(amount, at)
    file = tmp_path / "juin.csv"
    succeeds("export_ledger", "--from=2024-06-01", "--to=2024-06-30", "--output", file)
    assert file.read_bytes() == b"".join(ledger_csv(JUNE, JULY, "en"))


def test_a_failed_export_spares_the_file_that_was_there(db, tmp_path, monkeypatch):
    book(1, JUNE)
    file = tmp_path / "ledger.csv"
    file.write_text("last month")
    monkeypatch.setattr(export, "_NEXT_LINES", "SELECT 1 / 0")
    with pytest.raises(Exception, match="division by zero"):
        run("export_ledger", "--output", file)
    assert [(path, path.read_text()) for path in tmp_path.iterdir()] == [(file, "last month")]


@pytest.mark.parametrize(("name", "cause"), [("missing/a.csv", "No such"), (".", "is not a file")])
def test_an_output_that_cannot_be_written_is_refused_with_the_cause(db, tmp_path, name, cause):
    status, output = run("export_ledger", "--output", tmp_path / name)
    assert status == 1
    assert cause in output


def test_an_unknown_language_is_refused_before_anything_is_streamed():
    with pytest.raises(ValueError, match="en, fr"):
        ledger_csv(JUNE, JULY, "de")
