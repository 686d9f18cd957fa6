import json
import os
import subprocess
import sys

import httpx
import pytest

from sandbox.providers.catalogue import FAKES
from sandbox.providers.client import SandboxError

from .harness import APIS, PROVIDERS, Fakes, Receiver, eventually

KEY = "3f0e8a52-7c1d-4b7e-9d55-0a4c1e2f6b90"
ADDED = {"PAYONCE_ACCOUNTS": " STRIPE_2, paystack_2,flutterwave_2 wave_2,wave,"}
for name in PROVIDERS:
    ADDED |= FAKES[name].keys.made_up(f"{name}_2", lambda: "second")
each_provider = pytest.mark.parametrize("provider", PROVIDERS)


class Second(Fakes):
    """The same requests, to each provider's added account."""

    def __init__(self, fakes):
        vars(self).update(vars(fakes))

    def api(self, provider):
        path = APIS[provider][0].replace(provider, f"{provider}_2")
        return path, FAKES[provider].keys.test_shape.format("second")


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fakes")
    with Receiver() as receiver, Fakes(folder, receiver, **ADDED, WAVE_COUNTRIES="sn, ml") as fakes:
        yield fakes


@each_provider
def test_an_account_has_its_own_books_keys_and_balance(fakes, box, provider):
    added, second = f"{provider}_2", Second(fakes)
    box.set_balance(provider, "XOF", 22_500)
    for each in (fakes, second):
        assert each.payout(provider, KEY).status_code == 200
    assert fakes.payout(provider, KEY[:-1]).status_code == 400
    assert second.payout(provider, KEY[:-1]).status_code == 200

    moved = [row for row in box.movements() if row["status"] != "failed"]
    assert [row["account"] for row in moved] == [provider, added, added]
    assert all(row["provider"] == row["account"] for row in moved)
    assert {row["account"] for row in box.movements(provider)} == {provider}
    by_account = httpx.get(f"{fakes.url}/_sandbox/books", params={"account": added}).json()
    assert [row["id"] for row in by_account["movements"]] == [row["id"] for row in moved[1:]]


@each_provider
def test_a_key_opens_only_its_own_account(fakes, provider):
    for path, (_, key) in [
        (APIS[provider][0], Second(fakes).api(provider)),
        (Second(fakes).api(provider)[0], APIS[provider]),
    ]:
        reply = httpx.get(f"{fakes.url}{path}/balance", headers={"Authorization": f"Bearer {key}"})
        assert reply.status_code == 401


@each_provider
def test_an_account_has_its_own_page_and_signs_webhooks_to_its_own_address(fakes, box, provider):
    added = f"{provider}_2"
    fakes.receiver.answers[f"/webhooks/{provider}"] = lambda: 500
    Second(fakes).start(provider).raise_for_status()
    [link] = box.links(added)
    assert (f"/pay/{added}/" in link["url"], box.links(provider)) == (True, [])
    assert box.pay(link["url"]).status_code == 303

    row = eventually(lambda: box.deliveries(added, state="delivered"))[0]
    secret = ADDED[f"{added.upper()}_{FAKES[provider].keys.webhook_secret}"]
    signed_at = json.dumps(row["headers"]).partition('"t=')[2].partition(",")[0]
    signature = FAKES[provider].sign(row["body"].encode(), [secret], int(signed_at or 0))
    assert row["headers"].items() >= signature.items()


def test_a_fault_or_a_switch_is_one_accounts_unless_it_names_none(fakes, box):
    second = Second(fakes)
    box.fault("unavailable", "wave", times=None)
    box.configure("wave_2", balance_unauthorized=True)
    assert [each.get("wave", "/balance").status_code for each in (fakes, second)] == [503, 403]
    box.reset()
    box.configure(balance_unauthorized=True)
    assert [each.get("wave", "/balance").status_code for each in (fakes, second)] == [403, 403]
    with pytest.raises(SandboxError, match="wave_2"):
        box.movements("wave_3")


def test_an_intent_of_an_added_account_is_paid_by_its_client_secret(fakes, box):
    intent = Second(fakes).post("stripe", "/payment_intents", {"amount": 25000, "currency": "xof"})
    assert box.pay(intent.json()["client_secret"]).status_code == 200
    assert [row["account"] for row in box.movements()] == ["stripe_2"]


@pytest.mark.parametrize(
    ("mobile", "code"),
    [("+221770000000", None), ("+22370000000", None), ("+2250707070707", "country-mismatch")],
)
def test_wave_pays_only_in_the_accounts_countries(fakes, box, mobile, code):
    body = {"currency": "XOF", "receive_amount": "500", "mobile": mobile}
    assert fakes.post("wave", "/payout", body, KEY).json().get("error_code") == code
    assert len(box.movements()) == (code is None)
    assert Second(fakes).post("wave", "/payout", body, KEY).status_code == 200


@pytest.mark.slow
def test_the_books_of_an_account_wait_while_it_is_not_named(tmp_path):
    with Receiver() as receiver:
        with Fakes(tmp_path, receiver, **ADDED) as fakes:
            Second(fakes).start("wave")
            fakes.sandbox.webhooks(delay_seconds=0.5)
            charge = fakes.sandbox.stray_payment("wave_2", 1000, "XOF")
        with Fakes(tmp_path, receiver) as fakes:
            fakes.sandbox.advance(3600)
            fakes.paid("wave")
            eventually(lambda: fakes.sandbox.deliveries("wave", state="delivered"))
            assert [row["account"] for row in fakes.sandbox.movements()] == ["wave"]
            with pytest.raises(SandboxError, match="no longer names wave_2"):
                fakes.sandbox.dashboard_refund(charge["id"])
        with Fakes(tmp_path, receiver, **ADDED) as fakes:
            assert fakes.sandbox.movements("wave_2") == [charge | {"url": moved(charge, fakes)}]
            eventually(lambda: fakes.sandbox.deliveries("wave_2", state="delivered"))


def moved(charge, fakes):
    """Its page, on the port that the fakes have now."""
    return fakes.url + httpx.URL(charge["url"]).path


def test_a_name_that_no_fake_can_play_is_refused_in_one_line(tmp_path, running):
    options = ["--port=0", f"--data-dir={tmp_path}", f"--service-url={running.receiver.url}"]
    result = subprocess.run(
        [sys.executable, "-m", "sandbox.providers", *options],
        env=os.environ | {"PAYONCE_ACCOUNTS": "abidjan"},
        capture_output=True,
        text=True,
        timeout=60,
    )
    [line] = result.stderr.splitlines()
    assert (result.returncode, line.startswith("PAYONCE_ACCOUNTS must be")) == (1, True)
