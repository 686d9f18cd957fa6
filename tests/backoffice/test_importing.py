import html
import re
import unicodedata

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from backoffice.importing import plan as planning
from backoffice.importing.faults import BadFile
from backoffice.importing.plan import carry_out, plan_import
from payments.models import Adjustment, Balance, History, Merchant, Seller
from payments.services.base.errors import Refusal
from tests.backoffice.staff import Staff, text_of
from tests.payments.books.reading import run, succeeds
from tests.payments.statements.reading import whole
from tests.support.shop import at_once, expect

PAGE = "/admin/payments/seller/import/"
HEADER = (
    "reference,name,provider,payouts,currency,opening_balance,mobile,type,bank_code,account_number"
)
CLEAN = f"""{HEADER}
007,Atelier Aïssa,wave,automatic,XOF,125000,+221770000001,,,
lagos,"Bello, Fils & Cie",paystack,,NGN,1250.50,,nuban,058,0123456789
koné,Koné,wave,manual,XOF,-7000,+221770000002,,,
"""
FRENCH = """sep=;
Vendeurs au 31 décembre

Nom;RÉFÉRENCE ;Prestataire;Versements;Solde d'ouverture;Devise;Numéro Wave;\
Type de compte;bank code;account_number;Notes;
Atelier\xa0Aïssa;'007;Wave;Automatique;125\xa0000 F;xof;221770000001;;;;;
;;;;
Bello, Fils & Cie;lagos;Paystack;;1 250,50;NGN;;nuban;="058";0123456789;à voir;
Koné;koné;WAVE;Sur demande;(7 000);XOF;00221 77 000 00 02
""".replace("\n", "\r\n")
BALANCES = {("007", "XOF"): 125_000, ("lagos", "NGN"): 125_050, ("koné", "XOF"): -7000}


@pytest.fixture
def merchant(db):
    return Merchant.objects.create(name="Boutique")


def earned():
    return {(b.seller.reference, b.currency): b.earned for b in Balance.objects.all()}


def imported(merchant, text=CLEAN):
    return carry_out(merchant, text.encode(), plan_import(merchant, text.encode()).digest, "awa")


def fault_in(merchant, data):
    with pytest.raises(BadFile) as raised:
        plan_import(merchant, data if isinstance(data, bytes) else data.encode())
    return str(raised.value)


def upload(staff, text):
    file = SimpleUploadedFile("sellers.csv", text.encode())
    return staff.client.post(PAGE, {"merchant": Merchant.objects.get().pk, "file": file})


def confirm(staff, preview):
    fields = re.findall(r'name="(merchant|previewed|contents)" value="(.*?)"', preview.text)
    client = Client()
    client.cookies["sessionid"] = staff.client.cookies["sessionid"].value
    return text_of(client.post(PAGE, {n: html.unescape(v) for n, v in fields}, follow=True))


def test_what_is_previewed_is_imported_once_even_twice_at_once(shop, administrator):
    assert "Import sellers" in administrator.read("/admin/payments/seller/")
    preview = upload(administrator, CLEAN)
    for words in (
        "Sellers to create: 3. Opening balances to book: 3.",
        "because their sellers are automatic: 125 000 F CFA.",
        "XOF 125 000 F CFA 7 000 F CFA 125 000 F CFA",
    ):
        assert words in text_of(preview)
    assert not Seller.objects.exists()

    answers = at_once(*[lambda: confirm(administrator, preview)] * 2)
    assert sorted("imported already" in answer for answer in answers) == [False, True]
    assert "Rows that change nothing: 3." in text_of(upload(administrator, FRENCH))
    shop.settle(1)
    assert (earned(), shop.moved("payout")) == (BALANCES, [125_000])
    seller = {"id": Seller.objects.get(reference="koné").id}
    assert whole(shop, seller)["results"][0]["description"] == "Balance brought forward"
    assert History.objects.filter(what="staff.import_sellers").count() == 1
    assert "Imported sellers from a file" in administrator.read("/admin/audit/")
    succeeds("verify_books")


def test_an_outdated_preview_imports_nothing(shop, administrator):
    seller = shop.seller()
    preview = upload(administrator, f"reference,devise,solde\n{seller['reference']},XOF,9000")
    expect(shop.post(f"sellers/{seller['id']}", {"payouts": "automatic"}), 200)
    answer = confirm(administrator, preview)
    assert "nothing was imported" in answer
    assert "9 000 F CFA is paid out at once" in answer
    assert not Adjustment.objects.exists()


def test_the_french_template_can_be_filled_in_and_its_errors_are_in_french(merchant):
    staff = Staff("administrator", language="fr")
    template = b"".join(staff.get(PAGE, template="").streaming_content).decode()
    headings = template.strip().split(";")
    row = ["a", "Awa", "wave", *[""] * (len(headings) - 3)]
    assert "Ligne 2, colonne « Numéro Wave »" in text_of(upload(staff, template + ";".join(row)))
    row[headings.index('"Numéro Wave"')] = "+221770000001"
    assert "Vendeurs à créer : 1." in text_of(upload(staff, template + ";".join(row)))


def test_a_file_means_the_same_however_it_was_saved(merchant):
    digest = plan_import(merchant, CLEAN.encode()).digest
    for data in (
        *(FRENCH.encode(name) for name in ("utf-8", "utf-8-sig", "utf-16", "cp1252")),
        b"\xfe\xff" + CLEAN.encode("utf-16-be"),
        CLEAN.encode("cp1252"),
        FRENCH.replace(";", "\t").encode("utf-16"),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace("-7000", "7000−").encode(),
        CLEAN.replace("-7000", "-7.00000E+03").replace("1250.50", "1.25050E+03").encode(),
        unicodedata.normalize("NFD", CLEAN).encode(),
    ):
        assert plan_import(merchant, data).digest == digest, data


def test_each_fault_names_its_row_its_column_and_its_cause(merchant):
    for old, new, words in [
        ("+221770000001", "2.21771E+11", "Row 2, column “mobile”: The spreadsheet rewrote it"),
        ("+221770000001", "770000001", "Row 2, column “mobile”: Wave cannot pay “770000001”"),
        ("+221770000001,", "+221770000001,nuban", "Row 2, column “type”: Wave has no use for it"),
        ("0123456789", "123456789", "Row 3, column “account_number”: .* drops a leading"),
        ("0123456789", "123456789.0", "Row 3, column “account_number”: The spreadsheet rewrote"),
        ("058", "58", "Row 3, column “bank_code”: .* drops a leading"),
        ("paystack,,NGN,1250.50,,nuban,058", "flutterwave,,,,,,58", "Row 3, .* 3 digits"),
        ("1250.50", "1.250", "Row 3, column “opening_balance”: “1.250” is ambiguous"),
        ("1250.50", "1250,50", "Row 3: It has a cell under no heading"),
        ("125000", "1.25E+05", "Row 2, column “opening_balance”: The spreadsheet rewrote"),
        ("125000", "n/a", "Row 2, column “opening_balance”: “n/a” is not an amount"),
        ("Koné,", "#REF!,", "Row 4, column “name”: “#REF!” is a spreadsheet's error"),
        ("Koné,", "Ko\0né,", "Row 4, column “name”: It holds an unreadable character"),
        ("XOF,-7000", ",-7000", "Row 4, column “currency”: It is empty"),
        ("XOF,-7000", "EUR,-7000", "Row 4, column “currency”: Wave cannot pay out EUR"),
        ("wave,manual", "orange,manual", "Row 4, column “provider”: “orange” is not one of"),
        ("koné,Koné", "007,Koné", "Row 4, column “name”: Row 2 has the same seller"),
        ("koné,Koné,wave,manual,XOF,-7000,+221770000002", "007,,,,XOF,5,", "Row 2 already gives"),
        ('Cie"', "Cie", "Row 3: A quotation mark is not closed"),
        (",type,", ",Solde,", "Row 1, column “Solde”: It means the same as"),
        ("reference,", "id,", "No row has the heading “Reference”"),
        (CLEAN, HEADER, "no seller under them"),
        (CLEAN, "", "The file is empty"),
        (CLEAN, "PK\x03\x04\x14\0", "This is a workbook"),
        (CLEAN, "reference\n" + "a\n" * 1001, "more than 1,000 rows"),
        (CLEAN, "a" * 500_001, "larger than 500 kB"),
    ]:
        assert re.search(words, fault_in(merchant, CLEAN.replace(old, new))), new[:40]


def test_an_import_never_changes_a_seller_or_books_a_balance_again(merchant):
    imported(merchant)
    for old, new, words in [
        ("125000", "126000", "Row 2, column “opening_balance”: .* was imported as"),
        ("125000", "0", "Row 2, column “opening_balance”: .* was imported as"),
        ("770000002", "770000009", "Row 4, column “mobile”: .* another destination"),
        ("Koné,wave", "Koné,stripe", "Row 4, column “provider”: .* another destination"),
        ("007,", "7,", "Row 2, column “reference”: This looks like the existing seller “007”"),
        ("koné,Koné", "konÃ©,KonÃ©", "Row 4, column “reference”: This looks like"),
    ]:
        assert re.search(words, fault_in(merchant, CLEAN.replace(old, new))), new
    assert "imported already" in imported(merchant, CLEAN.replace("manual", "automatic"))
    assert (earned(), Seller.objects.get(reference="koné").payouts) == (BALANCES, "manual")


def test_a_refusal_at_the_last_row_undoes_the_others(merchant, monkeypatch):
    def refuse_the_last(seller, **terms):
        if terms["amount"] < 0:
            raise Refusal("reference_conflict", "No.")
        return adjust(seller, **terms)

    adjust = planning.adjust_balance
    monkeypatch.setattr(planning, "adjust_balance", refuse_the_last)
    with pytest.raises(planning.Outdated):
        imported(merchant)
    assert (Seller.objects.count(), earned()) == (0, {})


def test_the_command_imports_only_what_it_previewed(merchant, tmp_path):
    (file := tmp_path / "sellers.csv").write_text(CLEAN)
    command = ("import_sellers", file, "--merchant", "Boutique")
    code = succeeds(*command).split()[-1]
    file.write_text(CLEAN.replace("125000", "925000"))
    assert (run(*command, "--confirm", code)[0], earned()) == (1, {})
    file.write_text(CLEAN)
    assert "Sellers created: 3" in succeeds(*command, "--confirm", code)
    assert earned() == BALANCES
