import json

import pytest

from idempotency.redaction import HIDDEN, redact

NAMES = ["client_token", "client_secret", "secret", "pay_url", "token", "authorization_code"]


@pytest.mark.parametrize("name", NAMES)
def test_secret_is_hidden_at_any_depth_and_the_rest_is_kept(name):
    body = {"amount": 5000, "data": [{"card": {name: "hush", "last4": "4242"}}]}
    expected = {"amount": 5000, "data": [{"card": {name: HIDDEN, "last4": "4242"}}]}
    for form in (body, json.dumps(body), memoryview(json.dumps(body).encode())):
        assert redact(form) == expected
    assert body["data"][0]["card"][name] == "hush"


def test_secret_inside_text_is_hidden():
    body = {"url": "https://shop.example/back?token=hush&order=1", "error": "No pi_1_secret_hush"}
    assert redact(body) == {
        "url": f"https://shop.example/back?token={HIDDEN}&order=1",
        "error": f"No pi_1_secret_{HIDDEN}",
    }


@pytest.mark.parametrize(
    "body", [b"token=hush", b'{"token": "hush', b"\xffhush", b"[" * 500 + b'"hush"' + b"]" * 500]
)
def test_what_cannot_be_read_is_withheld(body):
    assert "hush" not in json.dumps(redact(body))


def test_empty_values_stay_empty():
    assert [redact(None), redact(b""), redact({"token": None})] == [None, "", {"token": None}]
