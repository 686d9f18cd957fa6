"""The saved exchanges show amounts and statuses, and nothing secret, payable or personal."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from config.provider_check.transcript import Transcript
from payments.providers.recording import Exchange
from tests.provider_check.checking import check

slow = pytest.mark.slow
NAME, EMAIL = "Zephyrine Quillfeather", "zquill@example.org"
DESTINATIONS = {
    "stripe": {"account": "acct_9zPrivateOne"},
    "paystack": {"type": "mobile_money", "bank_code": "MTN", "account_number": "0708091011"},
    "flutterwave": {"bank_code": "WAVE", "account_number": "2250708091011"},
    "wave": {"mobile": "+221778091011"},
}


@pytest.mark.parametrize(
    "account",
    ["paystack", *(pytest.param(name, marks=slow) for name in ("stripe", "flutterwave", "wave"))],
)
def test_the_file_has_no_secret_no_link_and_nobodys_data(running, settings, tmp_path, account):
    keys = settings.PAYONCE_PROVIDERS[account]
    keys["signing_secret"] = "a-secret-that-signs-requests"
    customer = {"email": "bystander@example.net", "name": "Ottoline Bystander"}
    order = running.order(customer=customer | {"phone": "+221775550199"})
    running.sandbox.pay(running.link(order, account))
    path, destination = tmp_path / "exchanges.json", json.dumps(DESTINATIONS[account])
    check(account, "--save", path, "--name", NAME, "--email", EMAIL, "--destination", destination)

    private = [value for name, value in keys.items() if "secret" in name]
    private += [*NAME.split(), "zquill", "bystander", "Ottoline", "5550199", "8091011", "9zPrivate"]
    private += ["Bearer", "v1=", "://", "@", "AUTH_", "flw-t", "_secret_", "ord_"]
    for row in running.sandbox.objects(account):
        token = row.get("url", "").rpartition("/")[2]
        private += [row["id"], row["marker"], row.get("client_secret"), token]
    text = path.read_text()
    assert [value for value in private if value and value.lower() in text.lower()] == []
    assert path.stat().st_mode & 0o077 == 0

    saved = json.loads(text)
    sent = [each["body"] for each in saved["exchanges"] if each["method"] == "POST"]
    assert (
        len(sent) == len([call for call in running.sandbox.calls() if call["method"] == "POST"]) - 1
    )
    on_wire = "10000" if account == "paystack" else "100"
    assert on_wire in [
        str(body.get("amount") or body.get("receive_amount")) for body in sent if body
    ]
    assert saved["webhooks"]
    assert "holds" in saved["verdicts"].values()


@given(
    name=st.sampled_from(["status", "code", "amount", "message", "created", "phone", "new_field"]),
    value=st.sampled_from([EMAIL, NAME, "+221778091011", "sk_live_4eC39Hq", "https://x.test/8091"]),
)
def test_a_private_value_is_hidden_under_any_name_and_as_a_name(name, value):
    body = json.dumps({name: value, value: [{name: value}], "metadata": {"type": "Zephyrine"}})
    transcript, url = Transcript(), "https://user:password@api.test/v1/things/cos-8091?q=8091"
    transcript.add(Exchange("POST", url, {name: value}, body.encode(), 400, {}, value.encode()))
    text = json.dumps(transcript.exchanges)
    assert [part for part in ("quill", "Zeph", "8091", "4eC39", "password") if part in text] == []
