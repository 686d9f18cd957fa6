import pytest

from tests.payments.providers.scripted import make_adapter


def bank(code, number, **more):
    return {"bank_code": code, "account_number": number, **more}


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
    ],
)
def test_a_bad_destination_is_refused_with_its_field_and_cause(name, typed, message):
    with pytest.raises(ValueError, match=message):
        make_adapter(name).clean_destination(typed)
