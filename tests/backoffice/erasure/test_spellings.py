import json
import re
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given
from hypothesis import strategies as st

from backoffice.erasure.spellings import Details, rough_pattern

EMAIL, PHONE, NAME = "awa+shop@example.com", "+221771234567", "Awa N'Diayé"
AWA = Details([EMAIL], [PHONE], [NAME], national=True)
EMAILS = [EMAIL.upper(), quote(EMAIL), quote(quote(EMAIL)), "awa+shop\\u0040example.com"]
PHONES = [PHONE, "00221 77 123 45 67", "(+221) 77-123-45-67", "221771234567", quote_plus(PHONE)]
PHONES += ["77 123 45 67", "77.123.45.67", "0771234567", "77\xa0123\u202f45\xa067"]
NAMES = [
    "AWA N’DIAYE",
    "N'Diayé, Awa",
    "Awa N'Diaye\u0301",
    quote_plus(NAME),
    json.dumps(NAME)[1:-1],
]


@pytest.mark.parametrize("spelling", [*EMAILS, *PHONES, *NAMES, "Awa N&#39;Diay&eacute;"])
def test_each_spelling_is_erased_and_the_rest_is_kept(spelling):
    for around in ("{}", "É 100%: {}.", "?to={}&n=1", '"{}"', "'{}'", "a\\n{}\\n"):
        assert AWA.erase(around.format(spelling)) == around.format("[erased]")


def test_the_databases_search_misses_no_spelling():
    for contact, spellings in ((EMAIL, EMAILS), (PHONE, PHONES)):
        assert [s for s in spellings if not re.search(rough_pattern(contact), s, re.I)] == []


@pytest.mark.parametrize(
    "text",
    [
        *("hawa+shop@example.com", "m.awa+shop@example.com", "awa+shop@example.com.ng"),
        *("+225 77 123 45 67", "+225771234567", "7712345678", "1771234567", "771234567.50"),
        *("INV-771234567", "ord_771234567", "0f8fad5b-d9cb-469f-a165-221771234567"),
        *("Hawa N'Diayé", "Awa Sow", "awa.n.diaye@example.org", "sku-awa-n-diaye-2"),
    ],
)
def test_other_people_and_ids_are_left(text):
    assert AWA.erase(text) == text


@given(st.text(), st.text(max_size=30), st.text(max_size=30))
def test_whatever_the_details_text_only_gives_way_to_the_mark(text, name, phone):
    text = f"{text} {name} {phone}"
    kept = Details(phones=[phone], names=[name], national=True).erase(text).split("[erased]")
    assert re.fullmatch(".+".join(map(re.escape, kept)), text, re.DOTALL)
