import pytest
from django.core.exceptions import ValidationError
from hypothesis import given
from hypothesis import strategies as st

from backoffice.base.amounts import parse_amount
from payments.money import DIGITS, MAX_AMOUNT, format_amount


@pytest.mark.parametrize(
    ("typed", "currency", "amount"),
    [
        *((typed, "XOF", 25_000) for typed in ("25000", " 25 000 ", "25\u202f000", "25.000")),
        *((typed, "XOF", 25_000) for typed in ("25,000", "25 000 FCFA", "25000f", "25000,00")),
        *((typed, "EUR", 1999) for typed in ("19,99", "19.99", "€19.99", "19,99 eur", "１９.９９")),
        *((typed, "EUR", 125_050) for typed in ("1,250.50", "1.250,5", "1 250,50", "1'250.50")),
        ("20", "EUR", 2000),
        ("1,250,000", "NGN", 125_000_000),
    ],
)
def test_an_amount_is_read_as_people_write_it(typed, currency, amount):
    assert parse_amount(typed, currency) == amount


@pytest.mark.parametrize(
    ("typed", "currency", "cause"),
    [
        ("1,250", "EUR", "ambiguous"),
        ("1.250", "EUR", "ambiguous"),
        ("250,5", "XOF", "no decimals"),
        ("25.00", "XOF", "no decimals"),
        ("9" * 13, "XOF", "too large"),
        *((typed, "XOF", "in figures") for typed in ("-5", "25 00", "1e3", "25k", "0.500", "5 €")),
        *((typed, "EUR", "in figures") for typed in ("1.250.50", "19.9999", "$5", "NaN", "1,2,3")),
    ],
)
def test_a_doubtful_amount_is_refused_with_its_cause(typed, currency, cause):
    with pytest.raises(ValidationError, match=cause):
        parse_amount(typed, currency)


@given(st.integers(1, MAX_AMOUNT), st.sampled_from(sorted(DIGITS)), st.sampled_from(["en", "fr"]))
def test_an_amount_copied_from_a_page_is_read_back_exactly(amount, currency, language):
    assert parse_amount(format_amount(amount, currency, language), currency) == amount
