import pytest
from hypothesis import given
from hypothesis import strategies as st

from payments.phones import clean_phone


@pytest.mark.parametrize(
    "typed",
    [
        "+221770000000",
        "+221 77 000 00 00",
        "00221770000000",
        "00 221 77 000 00 00",
        "+221.77.000.00.00",
        "+221-77-000-00-00",
        "(+221) 77 000 00 00",
        " +221\u00a077\u202f000\u201100\u201300\n",
        "\u202a+221 77 000 00 00\u202c\u200e",
        "\uff0b\uff12\uff12\uff11770000000",
    ],
)
def test_a_number_is_taken_as_people_type_or_paste_it(typed):
    assert clean_phone(typed) == "+221770000000"


def test_a_trunk_zero_goes_and_a_significant_zero_stays():
    assert clean_phone("+33 (0)6 12 34 56 78") == "+33612345678"
    assert clean_phone("+234 0803 123 4567") == "+2348031234567"
    assert clean_phone("+225 07 00 00 00 00") == "+2250700000000"


def test_a_range_that_the_library_does_not_know_is_taken():
    assert clean_phone("+221 55 511 02 19") == "+221555110219"


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("77 000 00 00", "ambiguous without a country code"),
        ("221770000000", "ambiguous without a country code"),
        ("07 00 00 00 00", "ambiguous without a country code"),
        (" ", "empty"),
        ("+221 77 000", "too short"),
        ("+221 77 000 00 00 00", "too long"),
        ("+221" + "7" * 300, "too long"),
        ("+999 77 000 00 00", "unknown country code"),
        ("+221 77 OOO 00 00", "only digits"),
        ("+221770000000 ext 2", "only digits"),
        ("+221770000000\x00", "only digits"),
    ],
)
def test_a_bad_number_is_refused_with_its_cause(typed, cause):
    with pytest.raises(ValueError, match=cause):
        clean_phone(typed)


@given(st.text() | st.from_regex(r"(\+|00)(221|225|33|1)[0-9 ]{6,14}", fullmatch=True))
def test_any_text_is_refused_or_has_one_spelling(text):
    try:
        clean = clean_phone(text)
    except ValueError:
        return
    assert clean_phone(clean) == clean
