import socket
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from .harness import APIS, PROVIDERS, eventually

KEY = "3f0e8a52-7c1d-4b7e-9d55-0a4c1e2f6b90"
each_provider = pytest.mark.parametrize("provider", PROVIDERS)


@each_provider
@pytest.mark.parametrize("when", ["before", "after"])
@pytest.mark.parametrize(
    ("kind", "status"),
    [("rate_limit", 429), ("error", 500), ("unavailable", 503), ("garbage", 200), ("drop", 0)],
)
def test_a_fault_moves_money_only_after_the_act(fakes, box, provider, kind, status, when):
    box.fault(kind, provider, "payout", when=when)
    try:
        seen = fakes.payout(provider, KEY).status_code
    except httpx.TransportError:
        seen = 0
    assert seen == status
    assert len(box.movements()) == (when == "after")
    assert [(call["status"], call["fault"]) for call in box.calls(operation="payout")] == [
        (status, kind)
    ]
    assert box.fired() == {kind: 1}


@each_provider
def test_a_refusal_cannot_deny_a_payout_that_exists(fakes, box, provider):
    fakes.payout(provider, KEY)
    box.fault("refuse", provider, "payout")
    fakes.payout(provider, KEY)
    assert box.fired() == {}
    assert fakes.payout(provider, KEY[::-1]).status_code == 400
    assert len(box.movements()) == 1


def test_a_fault_touches_only_the_calls_that_it_names(fakes, box):
    box.fault("error", "wave", "start", contains="unlucky", times=2)
    assert fakes.start("paystack", "unlucky").status_code == 200
    assert fakes.start("wave", "fine").status_code == 200
    assert [fakes.start("wave", "unlucky").status_code for _ in range(3)] == [500, 500, 200]


def test_the_same_seed_faults_the_same_calls(fakes, box):
    def statuses():
        box.fault("error", times=None, probability=0.5, seed=7)
        seen = [fakes.get("wave", "/balance").status_code for _ in range(12)]
        box.heal()
        return seen

    first = statuses()
    assert set(first) == {200, 500}
    assert statuses() == first


def test_a_call_held_before_acts_though_its_caller_has_gone(fakes, box):
    charge = fakes.paid("flutterwave")
    box.fault("hold", operation="refund")
    with socket.create_connection(("127.0.0.1", httpx.URL(fakes.url).port)) as caller:
        caller.sendall(
            f"POST /flutterwave/v3/transactions/{charge['id']}/refund HTTP/1.1\r\n"
            f"Authorization: Bearer {APIS['flutterwave'][1]}\r\n\r\n".encode()
        )
        box.wait_held()
    assert box.movements(kind="refund") == []
    box.release()
    assert len(eventually(lambda: box.movements(kind="refund"))) == 1


def test_a_call_held_after_gets_a_stale_reply(fakes, box):
    box.fault("hold", operation="start", when="after")
    with ThreadPoolExecutor() as pool:
        reply = pool.submit(fakes.start, "wave")
        box.wait_held()
        assert box.pay(box.links()[0]["url"]).status_code == 303
        box.release()
        assert reply.result().json()["checkout_status"] == "open"


def test_a_wipe_leaves_no_held_call_to_act_later(fakes, box):
    box.fault("hold", operation="payout")
    with ThreadPoolExecutor() as pool:
        reply = pool.submit(fakes.payout, "wave", KEY)
        box.wait_held()
        box.reset(wipe=True)
        assert isinstance(reply.exception(), httpx.TransportError)
    assert box.movements() == []


@pytest.mark.parametrize("kind", ["hang", "drip"])
def test_a_slow_reply_arrives_whole(fakes, box, kind):
    box.fault(kind, seconds=0.2)
    reply = fakes.payout("wave", KEY)
    assert reply.json()["status"] == "succeeded"
    assert reply.elapsed.total_seconds() >= 0.2


def test_an_unknown_status_leaves_the_envelope_alone(fakes, box):
    box.fault("unknown_status")
    reply = fakes.payout("flutterwave", KEY).json()
    assert (reply["status"], reply["data"]["status"]) == ("success", "quarantined")


def test_a_mismatch_is_on_the_wire_and_in_the_books(fakes, box):
    box.fault("mismatch", operation="payout", amount=1999, currency="NGN")
    data = fakes.payout("flutterwave", KEY).json()["data"]
    assert (data["amount"], data["currency"]) == (19.99, "NGN")
    assert [(row["amount"], row["currency"]) for row in box.movements()] == [(1999, "NGN")]
