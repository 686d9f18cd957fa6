import contextlib
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from payments import counters
from payments.providers.interface import Unavailable
from payments.providers.outcomes import NotSent, Refused, Unknown
from payments.providers.registry import ADAPTERS
from tests.payments.providers.scripted import SECRET_KEY, make_adapter, payout, send
from tests.support.waiting import wait_until

every_provider = pytest.mark.parametrize("name", ADAPTERS)
NO_SESSIONS = {"result": []}


@every_provider
def test_a_refused_connection_is_not_sent(name):
    with socket.socket() as bound_but_deaf:
        bound_but_deaf.bind(("127.0.0.1", 0))
        adapter = make_adapter(name, f"http://127.0.0.1:{bound_but_deaf.getsockname()[1]}")
        assert isinstance(send(adapter, payout()), NotSent)
        with pytest.raises(Unavailable):
            adapter.check_credentials()


def test_a_failed_tls_handshake_is_not_sent(server):
    adapter = make_adapter("wave", server.url.replace("http:", "https:"), timeout_seconds=1)
    assert isinstance(send(adapter, payout()), NotSent)


class LapsesOnceConnected(float):
    """A deadline that is ahead when the connection is opened, and past ever after."""

    looks = 0

    def __sub__(self, now):
        self.looks += 1
        return 30 if self.looks == 1 else -1


@every_provider
def test_no_byte_leaves_if_the_deadline_passes_while_connecting(name):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(30)
        adapter = make_adapter(name, f"http://127.0.0.1:{listener.getsockname()[1]}")
        outcome = adapter.send(payout(), LapsesOnceConnected(time.monotonic()))
        connection, _ = listener.accept()
        with connection:
            assert connection.recv(1) == b""
    assert isinstance(outcome, NotSent)


@pytest.mark.parametrize("name", ["stripe", "wave"])
@pytest.mark.parametrize("opening", [b"X-Slow: ", b"Content-Length: 99999\r\n\r\n"])
@pytest.mark.slow
def test_a_reply_that_drips_for_ever_ends_as_unknown(server, name, opening):
    def drip(handler):
        handler.close_connection = True
        with contextlib.suppress(OSError):
            handler.wfile.write(b"HTTP/1.1 200 OK\r\n" + opening)
            while True:
                handler.wfile.write(b"x")
                time.sleep(0.02)

    server.script.append(drip)
    outcome = send(server.adapter(name, timeout_seconds=2), payout())
    assert isinstance(outcome, Unknown)
    assert "Timeout" in outcome.reason


@every_provider
@pytest.mark.parametrize("status", [401, 403, 429])
def test_a_send_turned_away_at_the_door_is_not_sent(server, name, status):
    server.reply(b"<html>no</html>", status)
    assert isinstance(send(server.adapter(name), payout()), NotSent)


@every_provider
@pytest.mark.parametrize("status", [200, 202, 400, 404, 408, 409, 424, 500, 502])
def test_a_reply_that_is_not_the_providers_word_is_unknown(server, name, status):
    adapter = server.adapter(name)
    for body in [b"", b"<html>", b"[]", b"{}", b'{"data": {}}', b"\xff", b"[" * 5000]:
        server.reply(body, status).reply(body, status).reply(body, status)
        assert isinstance(send(adapter, payout()), Unknown), body
        with pytest.raises(Unavailable):
            adapter.read_payment("1")
        with pytest.raises(Unavailable):
            adapter.read_payouts("marker")


@every_provider
def test_a_redirect_is_not_followed(server, name):
    server.reply(b"", 307, {"Location": f"{server.url}/elsewhere"})
    assert isinstance(send(server.adapter(name), payout()), Unknown)
    assert len(server.received) == 1


@pytest.mark.parametrize("retry_after", ["600", "Fri, 01 Jan 2100 00:00:00 GMT"])
def test_nothing_more_is_sent_until_retry_after(server, retry_after):
    adapter = server.reply(b"", 429, {"Retry-After": retry_after}).adapter("wave")
    first, second = send(adapter, payout()), send(adapter, payout())
    assert 600 <= first.retry_after_seconds <= 900
    assert 0 < second.retry_after_seconds <= first.retry_after_seconds
    assert len(server.received) == 1
    server.reply(NO_SESSIONS)
    assert adapter.read_payouts("marker") == []


def test_reads_share_a_connection_and_each_send_has_its_own(server):
    adapter = server.adapter("wave")
    for _ in range(2):
        server.reply(NO_SESSIONS).reply({}, 500)
        adapter.check_credentials()
        send(adapter, payout())
    first_read, first_send, second_read, second_send = (r.client_port for r in server.received)
    assert first_read == second_read
    assert len({first_read, first_send, second_send}) == 3


@every_provider
def test_the_key_is_in_no_outcome_and_no_log(server, name, caplog):
    caplog.set_level("INFO")
    server.reply({"status": "error", "message": f"Bad {SECRET_KEY}", "code": "bad"}, 400)
    quoted = send(server.adapter(name), payout())
    malformed = send(server.adapter(name, secret_key=f"{SECRET_KEY}\nx"), payout())
    assert isinstance(quoted, Refused | Unknown)
    assert isinstance(malformed, NotSent)
    assert SECRET_KEY not in f"{quoted} {malformed} {caplog.text}"


def test_an_id_stays_one_step_of_the_path(server):
    server.reply({"code": "not-found"}, 404)
    assert server.adapter("wave").read_payouts("", "../balance?x=1") == []
    assert server.received[0].path == "/v1/payout/..%2Fbalance%3Fx%3D1"


def test_a_stuck_provider_holds_four_threads_and_no_other_provider(server):
    stuck, healthy = server.adapter("paystack"), server.adapter("wave")
    release = threading.Event()
    for _ in range(stuck.account.calls_in_flight):
        server.script.append(lambda handler: release.wait(60) and handler.answer({}, 500))
    with ThreadPoolExecutor(16) as threads:
        try:
            calls = [threads.submit(send, stuck, payout()) for _ in range(16)]
            wait_until(lambda: sum(call.done() for call in calls) == 12)
            wait_until(lambda: not server.script)
            server.reply(NO_SESSIONS)
            assert threads.submit(healthy.read_payouts, "marker").result(60) == []
        finally:
            release.set()
    outcomes = [type(call.result()) for call in calls]
    assert (outcomes.count(Unknown), outcomes.count(NotSent)) == (4, 12)


def test_calls_are_counted_and_timed(server):
    counters.take_unsaved()
    send(server.reply({}, 500).adapter("wave"), payout())
    counts = counters.take_unsaved()
    assert counts.pop(("payonce_provider_calls_total", "wave", "error")) == 1
    assert counts.pop(("payonce_provider_call_seconds", "wave", "sum")) > 0
    assert list(counts.values()) == [1]
