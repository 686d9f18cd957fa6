import json
from decimal import Decimal

import pytest
import rfc8785
from django.core.files.uploadedfile import SimpleUploadedFile
from django.http import JsonResponse
from django.test import RequestFactory
from django.test.client import encode_multipart
from hypothesis import example, given
from hypothesis import strategies as st
from rest_framework.parsers import MultiPartParser

from idempotency.canonical import canonical
from idempotency.fingerprint import fingerprint
from tests.idempotency import shop
from tests.idempotency.calls import post, refusal, replayed

FORM = "application/x-www-form-urlencoded"
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(1 - 2**53, 2**53 - 1) | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=8,
)
ODD_BODIES = [
    b"",
    b"\xff\xfe{\x00}\x00",
    b'{"name": "Ren\xe9"}',
    b'{"name": "Ren\xe8"}',
    b'{"a": "\x00"}',
    b'{"a": "\\u0000"}',
    b'{"a": "\\ud800"}',
    b'{"\\udc00": 1}',
    b'{"a": NaN}',
    b'{"a": -Infinity}',
    b'{"a": 1e999}',
    b'{"a": 1e99999999999999999999}',
    b'{"a": 1, "a": 2}',
    b'{"a": 2}',
    b"9" * 5000,
    b"[" * 100_000,
    b"[" * 100_000 + b"]" * 100_000,
    b'{"a":' * 500 + b"1" + b"}" * 500,
]


def digest(body, query="", content_type="application/json"):
    return fingerprint(RequestFactory().generic("POST", f"/?{query}", body, content_type))


@pytest.mark.parametrize("name", ["arrays", "french", "structures", "unicode", "values", "weird"])
def test_rfc_8785_vectors(samples, name):
    given, expected = (
        (samples / "rfc8785" / side / f"{name}.json").read_bytes() for side in ("input", "output")
    )
    assert canonical(given) == expected
    assert digest(given) == digest(expected)


@given(VALUES, st.booleans(), st.sampled_from([None, 0, 2]), st.sampled_from(["", "\ufeff"]))
def test_spelling_of_json_does_not_matter(value, ascii_only, indent, mark):
    respelt = mark + json.dumps(value, ensure_ascii=ascii_only, indent=indent, sort_keys=True)
    assert digest(respelt) == digest(json.dumps(value))


ODD_CHARACTERS = st.sampled_from('\x00\x1f\x7f"\\/\u2028\uffff😀\ud800')
NAMES = st.text(st.characters() | ODD_CHARACTERS, max_size=2)
NUMBERS = st.floats() | st.integers() | st.integers(2**53 - 2, 2**53 + 2) | st.just(-(2**53))


@given(
    st.dictionaries(NAMES, VALUES | NAMES | NUMBERS | st.lists(NUMBERS, max_size=2), max_size=3),
    st.booleans(),
    st.sampled_from([None, 1]),
)
@example({"\uffff": 1, "😀": 2}, True, None)
@example({"\uffff": 1, "😀": 2}, False, None)
def test_form_is_always_the_librarys_which_stored_keys_were_made_with(value, ascii_only, indent):
    text = json.dumps(value, ensure_ascii=ascii_only, indent=indent)
    try:
        expected = rfc8785.dumps(value)
    except ValueError:
        expected = None
    assert canonical(text.encode(errors="surrogatepass")) == expected


@given(VALUES, VALUES)
def test_different_values_differ(one, other):
    same = json.dumps(one, sort_keys=True) == json.dumps(other, sort_keys=True)
    assert (digest(json.dumps(one)) == digest(json.dumps(other))) == same


@given(st.integers(0, 25).flatmap(lambda n: st.integers(10**n, 10 ** (n + 1))), st.integers(0, 7))
def test_neighbouring_amounts_differ_however_large(units, decimals):
    one, other = (str(Decimal(units + step).scaleb(-decimals)) for step in (0, 1))
    assert digest(one) != digest(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("9007199254740992", "9007199254740993"),
        ("9007199254740992.0", "9007199254740993.0"),
        ("0.1", "0.10000000000000000000001"),
        ("0", "1e-400"),
        ("1e400", "2e400"),
        ("1", "true"),
    ],
)
def test_numbers_that_round_to_one_double_differ(one, other):
    assert digest(one) != digest(other)


@given(st.binary(max_size=40), st.sampled_from(["application/json", FORM, "text/plain"]))
def test_any_bytes_have_a_fingerprint_of_their_own(body, content_type):
    assert digest(body, "", content_type) != digest(body + b"x", "", content_type)


def test_query_and_form_count_by_their_fields():
    assert digest("", "a=1&b=x+y") == digest("", "b=x%20y&a=1")
    assert len({digest("", q) for q in ("", "a=", "a=1&a=2", "a=2&a=1", "a=%e9", "a=%e8")}) == 6
    assert digest("a=1&csrfmiddlewaretoken=x", "", FORM) == digest("a=1", "", FORM)
    assert digest('{"a": "x+y"}', "", FORM) != digest('{"a": "x y"}', "", FORM)


def test_odd_body_is_replayed_and_mistaken_for_no_other(script):
    for number, body in enumerate(ODD_BODIES):
        assert post(body=body, key=str(number)).status_code == 201
        assert replayed(post(body=body, key=str(number)))
    assert len(set(map(digest, ODD_BODIES))) == len(ODD_BODIES)


def test_body_past_djangos_limit_is_refused_after_authentication(script, settings):
    settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 100
    assert refusal(post(body="1" * 101)) == (413, "request_too_large")
    assert post(body="1" * 101, token="revoked").status_code == 401
    assert post().status_code == 201


@pytest.mark.parametrize("size", [10, 5000])
@pytest.mark.parametrize("call", ["POST /plain", "POST /orders", "PATCH /orders"])
def test_upload_is_replayed_under_a_fresh_boundary(
    script, browser, settings, monkeypatch, call, size
):
    def upload(boundary, content):
        parts = {"note": "é", "file": SimpleUploadedFile("a.pdf", content * size)}
        method, path = call.split()
        return post(
            path,
            encode_multipart(boundary, parts),
            content_type=f"multipart/form-data; boundary={boundary}",
            method=method,
            client=browser,
        )

    settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 1000
    monkeypatch.setattr(shop.Orders, "parser_classes", [MultiPartParser])
    browser.handler.enforce_csrf_checks = True
    browser.cookies["csrftoken"] = browser.defaults["HTTP_X_CSRFTOKEN"] = "t" * 32
    script.view = lambda request: JsonResponse(
        {"note": request.POST["note"], "size": len(request.FILES["file"].read())}
    )
    assert upload("first", b"x").json() == {"note": "é", "size": size}
    assert replayed(upload("second", b"x"))
    assert upload("third", b"y").status_code == 422


def test_multipart_without_a_boundary_is_a_400(script):
    assert refusal(post(content_type="multipart/form-data")) == (400, "invalid_request")
