"""The journal, the account numbers and the trial balance."""

import io
import random
import tracemalloc
from collections import Counter

import pytest

from payments.models import Merchant
from payments.scratch import Scratch
from payments.services import ledger
from payments.services.base.errors import Invalid
from payments.services.ledger import Number, journal
from payments.services.ledger.export import FAMILIES
from tests.payments.books.closing.steps import (
    JUNE,
    book,
    by_hledger,
    close,
    column,
    debits,
    export,
    rows_of,
)
from tests.payments.books.direct import sql, trade
from tests.payments.books.reading import run

MONTH = ("--month", "2024-06")


def test_the_files_are_exactly_these_bytes(books):
    """If this must change, so will the file of every month that users have closed."""
    about = book(123_456, "2024-06-30 22:59", currency="EUR", reference="tx 1")
    ledger.set_chart({"bank": Number("521", "Banque")}, by="kofi")
    end = [about.id, str(sql("SELECT id FROM payments_posting")[0][0])]

    def file(separator, *lines):
        rows = (separator.join(f'"{cell}"' for cell in line.split("|")) for line in lines)
        return ("\ufeff" + "".join(f"{row}\r\n" for row in rows)).encode()

    start, origin = "2024-06-30|P202406-000001", "|".join(["", "", "", "", "tx 1", *end])
    assert export(*MONTH) == file(
        ",",
        "date|piece|account|account_title|label|debit|credit|currency|amount_minor|ledger_account|"
        "kind|seller|merchant|order|provider|provider_reference|subject|posting",
        f"{start}|521|Banque|Payment tx 1|1234.56|0.00|EUR|123456|bank|gross|{origin}",
        f"{start}|sales||Payment tx 1|0.00|1234.56|EUR|-123456|sales|merchant_share|{origin}",
    )
    assert export(*MONTH, "--language", "fr") == file(
        ";",
        "date|pièce|compte|intitulé|libellé|débit|crédit|devise|montant_unités_mineures|"
        "compte_payonce|nature|vendeur|marchand|commande|prestataire|référence_prestataire|objet|"
        "écriture",
        f"{start}|521|Banque|Paiement tx 1|1234,56|0,00|EUR|123456|banque|brut|{origin}",
        f"{start}|ventes||Paiement tx 1|0,00|1234,56|EUR|-123456|ventes|part_marchand|{origin}",
    )
    assert export(*MONTH, "--language", "fr", format="trial-balance") == file(
        ";",
        "devise|compte|intitulé|ouverture|débit|crédit|clôture",
        "EUR|521|Banque|0,00|1234,56|0,00|1234,56",
        "EUR|ventes||0,00|0,00|1234,56|-1234,56",
    )


def test_every_extract_agrees_with_the_whole_and_with_hledger(books, monkeypatch, tmp_path):
    monkeypatch.setattr(journal, "_POSTINGS_PER_BATCH", 3)
    dice = random.Random(1)
    merchants = [Merchant.objects.create(name=name) for name in ("Thiès", "Dakar")]
    for _ in range(40):
        debit, credit = dice.sample(["bank", "sales", "seller:1", "seller:2", "unheard_of"], 2)
        when = f"2024-{dice.choice(['05-20', '06-01', '06-15', '06-30', '07-02'])} 12:00"
        terms = {
            "currency": dice.choice(["XOF", "EUR"]),
            "merchant": dice.choice([*merchants, None]),
        }
        book(dice.randrange(1, 10**7), when, debit=debit, credit=credit, **terms)
    ledger.set_chart(ledger.syscohada_example(), by="kofi")

    whole = rows_of(export(*MONTH))
    assert [row["piece"] for row in whole[::2]] == [
        f"P202406-{number:06}" for number in range(1, len(whole) // 2 + 1)
    ]
    assert {row["account"] for row in whole} == {"521", "7011", "4731", "unheard_of"}
    halves = [
        ("--from", "2024-06-01", "--to", "2024-06-14"),
        ("--from", "2024-06-15", "--to", "2024-06-30"),
    ]
    assert [row for half in halves for row in rows_of(export(*half))] == whole

    owners = [("--merchant", " thie\u0300s"), ("--merchant", "Dakar"), ("--no-merchant",)]
    shares = [row for owner in owners for row in rows_of(export(*MONTH, *owner))]
    assert sorted(shares, key=lambda row: row["piece"]) == whole
    for format in ("trial-balance", "ledger"):
        name = "closing" if format == "trial-balance" else "amount"
        period = MONTH if format == "trial-balance" else ()
        summed = Counter()
        for owner in owners:
            summed.update(column(export(*period, *owner, format=format), name))
        assert {k: v for k, v in summed.items() if v} == column(
            export(*period, format=format), name
        )

    balance, everything = export(*MONTH, format="trial-balance"), [export()]
    assert by_hledger(tmp_path, everything, "-e", "2024-06-01") == column(balance, "opening")
    assert by_hledger(tmp_path, everything, "-e", "2024-07-01") == column(balance, "closing")


def test_real_trade_is_labelled_and_names_its_seller(shop):
    order, seller = trade(shop)
    rows = rows_of(export())
    about = {row["label"] for row in rows if row["order"]}
    assert about == {
        f"{what} {order['reference']}" for what in ("Payment", "Provider fee", "Refund", "Dispute")
    }
    assert {row["seller"] for row in rows if "seller" in row["account"]} == {seller["reference"]}


def test_text_stays_text(books):
    merchant = Merchant.objects.create(name="=1+1")
    book(1, "2024-06-10 12:00", reference="-2\n=3;@4", merchant=merchant)
    ledger.set_chart({"bank": Number("521", "+Banque")}, by="kofi")
    row = rows_of(export(*MONTH))[0]
    cells = [row[name] for name in ("merchant", "account_title", "provider_reference", "label")]
    assert cells == ["'=1+1", "'+Banque", "'-2\n'=3;'@4", "Payment -2 =3;'@4"]
    assert rows_of(export(*MONTH, format="trial-balance"))[0]["account_title"] == "'+Banque"


def test_the_example_numbers_every_account_and_an_own_number_comes_first(books):
    assert set(ledger.syscohada_example()) == set(FAMILIES)
    ledger.set_chart({"provider": Number("55", ""), "provider:wave": Number(" 552 100", "")}, by="")
    book(1, "2024-06-10 12:00", debit="provider:wave", credit="provider:stripe")
    assert [row["account"] for row in rows_of(export(*MONTH))] == ["552100", "55"]
    for bad in (Number("=1", ""), Number("", "Banque"), Number("5", "x" * 101)):
        with pytest.raises(Invalid):
            ledger.set_chart({"bank": bad}, by="kofi")
    assert len(ledger.present_chart()) == 2


def test_an_open_month_is_exported_with_a_warning_and_a_closed_one_with_none(books):
    book(1, "2024-06-10 12:00")

    def warnings(*period):
        export(*period, warnings=(said := io.StringIO()))
        return said.getvalue()

    assert "not over" in warnings()
    assert "not over" not in warnings(*MONTH)
    assert "2024-06 is not closed" in warnings(*MONTH)
    close()
    assert (warnings(*MONTH), debits("2024-06")) == ("", [1])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--merchant", "Nobody"], "No merchant is named 'Nobody'"),
        ([*MONTH, "--from", "2024-06-01"], "not both"),
        (["--month", "2999-01"], "in the future"),
        (["--from", "2024-06-02", "--to", "2024-06-01"], "is after --to"),
    ],
)
def test_bad_options_are_refused_with_the_cause(db, options, cause):
    assert cause in run("export_ledger", "--format", "journal", *options)[1]


def peak_memory(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_memory_does_not_grow_with_the_month(db):
    sql("""
        INSERT INTO payments_posting
            (fact, subject_id, currency, provider, provider_reference, dated_at, line_count)
        SELECT n, '', 'XOF', '', '', '2024-06-01Z'::timestamptz + (n > 500)::int * interval '1d', 2
        FROM generate_series(1, 2500) n;
        INSERT INTO payments_line (posting_id, account, kind, amount)
        SELECT id, 'sales', 'gross', unnest(ARRAY[1, -1]) FROM payments_posting;
        ANALYZE payments_posting, payments_line
    """)

    def lines(last_day, expected):
        chunks = ledger.journal_csv(ledger.parts_of(JUNE, JUNE.replace(day=last_day)), "en")
        assert sum(chunk.count(b"\n") for chunk in chunks) == expected + 1

    assert peak_memory(lambda: lines(2, 5000)) < 1.5 * peak_memory(lambda: lines(1, 1000))


def test_scratch_remembers_more_than_it_keeps_in_memory():
    scratch = Scratch()
    for number in range(4000):
        scratch.add(f"name {number}", f"{number:01000}")
    assert ("name 0" in scratch, "name 4000" in scratch) == (True, False)
    assert int(scratch["name 17"]) == 17
