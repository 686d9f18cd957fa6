import pytest

from payments.providers.destinations import BadDestination
from payments.providers.registry import ADAPTERS
from tests.payments.providers.scripted import make_adapter


def bank(code, number, **more):
    return {"bank_code": code, "account_number": number, **more}


def wallet(code, number):
    return bank(code, number, type="mobile_money")


DAKAR, ABIDJAN = "221770000000", "2250700000000"
BUSINESS = "mobile_money_business"
MPESA = bank("MPS", "254712345678")
SENDER = {"sender": "A shop", "sender_country": "SN", "mobile_number": DAKAR}


@pytest.mark.parametrize(
    ("name", "typed", "clean"),
    [
        ("stripe", {"account": " acct_1Pgaf\u200e"}, {"account": "acct_1Pgaf"}),
        ("wave", {"mobile": "00221 77 000 00 00"}, {"mobile": "+221770000000"}),
        (
            "paystack",
            bank(" 058", "0012 345-678", type="NUBAN"),
            bank("058", "0012345678", type="nuban"),
        ),
        (
            "paystack",
            bank("mtn", "+233 55 123 4987", type="mobile_money"),
            bank("MTN", "0551234987", type="mobile_money"),
        ),
        (
            "paystack",
            bank("WAVE_CI", "00225 07 00 00 00 00", type="mobile_money"),
            bank("WAVE_CI", "0700000000", type="mobile_money"),
        ),
        ("flutterwave", bank("044", "00 900 000 40"), bank("044", "0090000040")),
        ("flutterwave", bank("wave", "+225 07 00 00 00 00"), bank("WAVE", "2250700000000")),
        ("flutterwave", bank("MOOV", "00225 0100000000"), bank("Moov", "2250100000000")),
        (
            "flutterwave",
            bank("ci008", "ci93 0001", branch_code="CI 01"),
            bank("CI008", "CI930001", branch_code="CI01"),
        ),
        ("flutterwave", bank("orangemoney", "+221 77 000 00 00"), bank("ORANGEMONEY", DAKAR)),
        ("flutterwave", bank("ORANGEMONEY", ABIDJAN), bank("orangemoney", ABIDJAN)),
        ("flutterwave", bank("mtn", "00233 55 123 4987"), bank("MTN", "233551234987")),
        ("flutterwave", bank("044", "0690000040", branch_code=" "), bank("044", "0690000040")),
        (
            "flutterwave",
            MPESA | {"sender": " A  shop", "sender_country": "sn", "mobile_number": f"+{DAKAR}"},
            MPESA | SENDER,
        ),
        ("paystack", wallet("MTN", "233551234987"), wallet("MTN", "0551234987")),
        ("paystack", bank("68", "0123 456", type="KEPSS"), bank("68", "0123456", type="kepss")),
    ],
)
def test_a_destination_has_one_spelling_however_it_is_typed(name, typed, clean):
    adapter = make_adapter(name)
    assert adapter.clean_destination(typed) == clean
    assert adapter.clean_destination(clean) == clean


@pytest.mark.parametrize(
    ("name", "typed", "message"),
    [
        ("stripe", {}, "account: This field is required"),
        ("stripe", {"account": "ba_1"}, "account: .*acct_"),
        ("wave", {"phone": "+221770000000"}, "phone: Unknown field.*mobile"),
        ("wave", {"mobile": "77 000 00 00"}, "mobile: .*country code"),
        ("paystack", bank("058", "0123456789"), "type: This field is required"),
        ("paystack", bank("058", "0123456789", type="iban"), "type: Choose one of"),
        ("flutterwave", bank("044", 690000040), "account_number: .*leading zeros"),
        ("flutterwave", bank("044", "069;040"), "account_number: .*letters and digits"),
        ("flutterwave", bank("WAVE", "07 00 00 00 00"), "account_number: .*country code"),
        ("flutterwave", bank("WAVE", "77 000 00 00"), "account_number: .*country code"),
        ("flutterwave", bank("MTN", "0551234987"), "account_number: .*country code"),
        ("flutterwave", bank("MPS", "0712345678"), "account_number: .*country code"),
        ("flutterwave", bank("MPS", DAKAR), "bank_code: For a number in SN.*ORANGEMONEY"),
        ("flutterwave", bank("WAVE", "+33612345678"), "account_number: .*FR"),
        ("flutterwave", bank("whatever", "0690000040"), "bank_code: Give a bank's code"),
        ("flutterwave", bank("044", "x"), "account_number: .*6 digits"),
        ("flutterwave", MPESA | {"sender_country": "Senegal"}, "sender_country: .*two-letter"),
        ("paystack", bank("whatever", "0123456789", type="nuban"), "bank_code: "),
        ("paystack", bank("058", "x", type="nuban"), "account_number: "),
        ("paystack", wallet("whatever", "0700000000"), "bank_code: "),
        ("paystack", wallet("MTN", "07000000"), "account_number: .*10 digits"),
        ("paystack", wallet("MTN", "+225 07 00 00 00"), "account_number: "),
        ("paystack", wallet("MPESA", "+233551234987"), "bank_code: .*not an operator in GH"),
        ("paystack", bank("MPPAYBILL", "247247", type=BUSINESS), "account_reference: "),
    ],
)
def test_a_bad_destination_is_refused_with_its_field_and_cause(name, typed, message):
    with pytest.raises(BadDestination, match=message) as refusal:
        make_adapter(name).clean_destination(typed)
    assert refusal.value.field == message.partition(":")[0]
    assert refusal.value.text.fr != refusal.value.text.en


@pytest.mark.parametrize("name", ADAPTERS)
def test_the_declared_fields_are_those_that_are_asked_for(name):
    fields = ADAPTERS[name].rules.destination
    whole = {field.name: (*field.choices, "1")[0] for field in fields}
    for field in fields:
        for text in (field.label, field.hint):
            assert "" != text.in_language("en") != text.in_language("fr-sn") != ""
        if field.required:
            with pytest.raises(BadDestination, match=f"{field.name}: This field is required"):
                make_adapter(name).clean_destination(whole | {field.name: " "})


def account(name, key="test", countries=""):
    live = {"flutterwave": "FLWSECK-1", "wave": "wave_sn_prod_1"}.get(name, "sk_live_1")
    secret_key = live if key == "live" else "wave_sn_test_1"
    return make_adapter(name, secret_key=secret_key, countries=frozenset(countries.split()))


NUBAN = bank("058", "0123456789", type="nuban")
ACCRA_BANK = bank("GH280100", "0031625807099")


@pytest.mark.parametrize(
    ("name", "key", "countries", "destination", "currency", "field"),
    [
        ("wave", "live", "", {"mobile": f"+{DAKAR}"}, "XOF", None),
        ("wave", "live", "", {"mobile": f"+{ABIDJAN}"}, "", "mobile"),
        ("wave", "live", "SN CI", {"mobile": f"+{ABIDJAN}"}, "", "mobile"),
        ("wave", "test", "", {"mobile": f"+{ABIDJAN}"}, "XOF", None),
        ("wave", "test", "SN", {"mobile": f"+{ABIDJAN}"}, "", "mobile"),
        ("wave", "test", "CI", {"mobile": f"+{ABIDJAN}"}, "XOF", None),
        ("stripe", "live", "FR", {"account": "acct_1"}, "EUR", None),
        ("paystack", "live", "", NUBAN, "NGN", None),
        ("paystack", "live", "", NUBAN, "XOF", "type"),
        ("paystack", "test", "", NUBAN, "XOF", None),
        ("paystack", "test", "GH", NUBAN, "", "type"),
        ("paystack", "live", "GH", wallet("MTN", "0551234987"), "GHS", None),
        ("paystack", "live", "GH", wallet("MTN", "0700000000"), "", "account_number"),
        ("flutterwave", "live", "", bank("orangemoney", DAKAR), "XOF", None),
        ("flutterwave", "live", "", bank("WAVE", DAKAR), "GHS", "account_number"),
        ("flutterwave", "test", "CI", bank("WAVE", DAKAR), "", "account_number"),
        ("flutterwave", "test", "", bank("MTN", "0551234987"), "GHS", "account_number"),
        # Stored by the release, at an operator that we do not list.
        ("flutterwave", "live", "", bank("TNM", "265880000000"), "MWK", None),
        ("flutterwave", "live", "", bank("FMM", "22670000000"), "XOF", None),
        ("flutterwave", "test", "", MPESA, "", "sender"),
        ("flutterwave", "live", "", MPESA | SENDER, "KES", None),
        ("flutterwave", "test", "", bank("68", "0123456"), "KES", "bank_code"),
        ("flutterwave", "test", "", ACCRA_BANK, "", "branch_code"),
        ("flutterwave", "live", "", ACCRA_BANK | {"branch_code": "GH280103"}, "GHS", None),
        ("flutterwave", "live", "", bank("044", "0690000040"), "", None),
        ("flutterwave", "live", "", bank("044", "0690000040"), "NGN", None),
        ("flutterwave", "test", "", bank("044", "0690000040"), "XOF", None),
        *(
            ("flutterwave", "test", "", bank("130", "0690000040"), currency, "branch_code")
            for currency in ("XAF", "GHS", "MWK", "RWF", "TZS", "UGX")
        ),
    ],
)
def test_an_account_says_whom_it_can_pay(name, key, countries, destination, currency, field):
    try:
        account(name, key, countries).check_payable(destination, currency)
        refused = None
    except BadDestination as error:
        refused = error.field
    assert refused == field


def test_flutterwave_offers_no_payout_that_needs_more_than_a_destination_holds():
    rules = ADAPTERS["flutterwave"].rules
    assert rules.payments.keys() - rules.payouts.keys() == {"EGP", "EUR", "GBP", "USD", "ZAR"}


@pytest.mark.parametrize(
    ("name", "key", "countries", "currency", "served"),
    [
        ("wave", "test", "", "XOF", "BF CI SN"),
        ("wave", "test", "CI", "XOF", "CI"),
        ("wave", "live", "", "XOF", "SN"),
        ("wave", "live", "CI", "XOF", ""),
        ("stripe", "test", "", "XOF", "BF CI GH SN"),
        ("stripe", "test", "SN", "XOF", "SN"),
        ("paystack", "test", "GH", "XOF", ""),
        ("paystack", "test", "GH", "GHS", "GH"),
        ("flutterwave", "live", "CI BF", "XOF", "BF CI"),
    ],
)
def test_an_account_takes_payments_only_in_its_countries(name, key, countries, currency, served):
    methods = account(name, key, countries).methods
    places = [c for c in ("BF", "CI", "GH", "SN") if any(m.serves(currency, [c]) for m in methods)]
    assert places == served.split()
