import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from idempotency.models import RequestKey
from tests.support.shop import expect

ORDER = {"reference": "r", "amount": 5000, "currency": "XOF"}


def raw(**members):
    """An order's body, with these members spelt exactly as given."""
    spelt = {name: json.dumps(value) for name, value in ORDER.items()} | members
    return "{" + ",".join(f'"{name}":{value}' for name, value in spelt.items()) + "}"


BAD_ORDERS = [
    (b'{"reference": ', "body", "not valid JSON"),
    ('{"reference": "é"}'.encode("latin-1"), "body", "not UTF-8"),
    (json.dumps(ORDER).encode("utf-16"), "body", "not UTF-8"),
    (b"[]", "body", "JSON object"),
    (b"null", "body", "JSON object"),
    (b"[" * 100_000, "body", "32 levels"),
    (raw(metadata='{"a":' * 32 + "1" + "}" * 32), "metadata", "32 levels"),
    (raw(description=r'"a\u0000b"'), "description", "NUL"),
    (raw(metadata=r'{"a\u0000": 1}'), "metadata", "NUL"),
    (raw(metadata=r'{"a": ["\ud800"]}'), "metadata.a.0", "surrogate"),
    (raw(metadata='{"a": 1e999}'), "metadata", "too large"),
    (raw(amount='1,"amount":2'), "amount", "twice"),
    (raw(ammount="1"), "ammount", "Did you mean `amount`?"),
    (raw(customer='{"mail": "a@example.com"}'), "customer.mail", "`email`"),
    (raw(customer='"Awa"'), "customer", "JSON object"),
    (raw(country='"Senegal"'), "country", "two-letter"),
    (raw(amount="0"), "amount", "above zero"),
    (raw(amount="-5"), "amount", "above zero"),
    (raw(amount="19.99"), "amount", "whole number"),
    (raw(amount="5000.0000000000000001"), "amount", "whole number"),
    (raw(amount="1e999999"), "amount", "less than"),
    (raw(amount=str(2**63)), "amount", "less than"),
    (raw(amount="9" * 5000), "body", "too large"),
    (raw(amount="NaN"), "body", "not a JSON number"),
    (raw(amount="true"), "amount", "JSON number"),
    (raw(amount='"5000"'), "amount", "without quotes"),
    (raw(amount="null"), "amount", "null"),
    (raw(currency='"CFA"'), "currency", "XOF"),
    (raw(reference='"PayOnce:share"'), "reference", "ours"),
    (raw(reference=r'"a\u200bb"'), "reference", "U+200B"),
    (raw(reference='" "'), "reference", "blank"),
    (raw(return_url='"javascript:alert(1)"'), "return_url", "https://"),
    (raw(expires_at='"2099-01-01T10:00:00"'), "expires_at", "zone"),
    (raw(expires_at='"2001-01-01T10:00:00Z"'), "expires_at", "past"),
    (raw(hold='"yes"'), "hold", "true or false"),
    (raw(splits='[{"seller": "nobody", "amount": 1}]'), "splits.0.seller", "no seller"),
    (raw(splits='[{"seller": "a", "amount": 0}]'), "splits.0.amount", "above zero"),
]


def test_a_bad_order_names_its_field_and_cause_and_uses_up_no_key(shop):
    for body, field, cause in BAD_ORDERS:
        answer = shop.post("orders", body, key="one")
        (fault,) = expect(answer, 400, "invalid_request")["errors"]
        assert (fault["field"], cause in fault["cause"]) == (field, True), fault
        assert answer["Content-Type"] == "application/problem+json"
    assert not RequestKey.objects.exists()
    expect(shop.post("orders", ORDER, key="one"), 201)


def test_a_body_just_within_the_limits_is_taken_whole(shop):
    deep = json.loads('{"a":' * 30 + "1.5" + "}" * 30)
    metadata = {"deep": deep, "long": "x" * 255 * 1024}
    assert shop.read(shop.order(metadata=metadata))["metadata"] == metadata


def test_other_content_types_and_large_bodies_are_refused(shop):
    form = shop.post("orders", "amount=5", content_type="application/x-www-form-urlencoded")
    assert "application/json" in expect(form, 415, "unsupported_media_type")["detail"]
    expect(shop.post("orders", raw() + " " * 256 * 1024), 413, "request_too_large")
    assert not RequestKey.objects.exists()


@pytest.mark.parametrize(
    "body",
    [
        raw(amount="5000.0"),
        raw(amount="5e3"),
        raw(currency='" xof"'),
        raw(reference='" r "'),
        raw(description="null", customer='{"email": "", "phone": null}', metadata="{}"),
        "\ufeff" + raw() + "\r\n",
    ],
)
def test_another_spelling_is_the_same_order(shop, body):
    first = expect(shop.post("orders", ORDER), 201)
    assert expect(shop.post("orders", body.encode()), 200) == first


def test_an_accent_names_one_order_however_it_is_composed(shop):
    order = shop.order(reference="caf\u00e9")
    answer = shop.post("checkout", {"order": "cafe\u0301", "provider": "STRIPE"})
    assert expect(answer, 200)["order"]["id"] == order["id"]


def test_a_mistaken_amount_never_becomes_a_full_refund(shop):
    order = shop.paid_order()
    for fields in ({"amonut": 1000}, {"amount": None}, {"amount": 0}, {"amount": ""}):
        expect(shop.refund(order, **fields), 400, "invalid_request")
    expect(shop.post("refunds?amount=1000", {"order": order["id"], "reference": "r"}), 400)
    shop.settle()
    assert shop.moved("refund") == []


@pytest.mark.parametrize(
    "query", [{"refrence": "r"}, {"reference": "a\x00"}, {"cursor": "x"}, {"limit": "0"}]
)
def test_a_bad_filter_is_refused_rather_than_ignored(shop, query):
    expect(shop.get("orders", **query), 400, "invalid_request")


def test_a_wrong_path_or_method_is_a_problem_too(shop):
    expect(shop.get("orders/"), 404, "not_found")
    expect(shop.get("orders/ord_0"), 404, "not_found")
    expect(shop.get("checkout"), 405, "method_not_allowed")


ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=8),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=4), inner, max_size=2)
    ),
    max_leaves=4,
)
FIELDS = [*ORDER, "customer", "capture", "return_url", "expires_at", "metadata", "splits", "hold"]


@settings(max_examples=150, suppress_health_check=list(HealthCheck))
@given(field=st.sampled_from(FIELDS), value=ANYTHING)
def test_no_value_in_any_field_is_our_fault(shop, field, value):
    assert shop.post("orders", ORDER | {field: value}).status_code in (200, 201, 400, 409)
