"""A send ends as unknown only if the provider may have the whole request, and gave no verdict.

The sockets are real. The transport's clock jumps, as it does for a process that was frozen.
"""

import contextlib
import re
import select
import socket
import ssl
import struct
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpcore
import pytest

from payments.providers import transport
from payments.providers.outcomes import NotSent, Unknown
from payments.providers.registry import ADAPTERS
from tests.payments.providers.scripted import make_adapter, payout, send
from tests.support.waiting import wait_until

every_provider = pytest.mark.parametrize("name", ADAPTERS)


class JumpingClock:
    skipped_seconds = 0

    def monotonic(self):
        return time.monotonic() + self.skipped_seconds

    def skip(self, seconds):
        self.skipped_seconds += seconds


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr(transport, "time", clock := JumpingClock())
    return clock


@pytest.fixture
def after(monkeypatch):
    """Runs a step each time that a function returns, with the function's result and arguments."""

    def add(owner, name, step):
        real = getattr(owner, name)

        def followed(*arguments, **options):
            result = real(*arguments, **options)
            step(result, *arguments)
            return result

        monkeypatch.setattr(owner, name, followed)

    return add


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(30)
        yield listener


def adapter_at(listener, name, scheme="http"):
    return make_adapter(name, f"{scheme}://127.0.0.1:{listener.getsockname()[1]}")


def received_by(listener):
    with listener.accept()[0] as peer, peer.makefile("rb") as stream:
        return stream.read()


def wait_until_readable(connection):
    assert select.select([connection], [], [], 30)[0]


@every_provider
def test_no_deadline_falls_between_the_headers_and_the_body(name, listener, clock, after):
    after(socket.socket, "send", lambda *_: clock.skip(100))

    outcome = send(adapter_at(listener, name), payout())

    head, _, body = received_by(listener).partition(b"\r\n\r\n")
    assert len(body) == int(re.search(rb"Content-Length: (\d+)", head)[1]) > 0
    assert isinstance(outcome, Unknown)


@pytest.mark.parametrize("provider", ["flutterwave", "paystack"])
def test_a_refund_whose_deadline_passes_as_it_leaves_needs_no_person(shop, provider, clock, after):
    def freeze(_, connection, data):
        if data.startswith(f"POST /{provider}".encode()):
            clock.skip(3600)

    order = shop.paid_order(provider)
    after(socket.socket, "send", freeze)
    shop.refund(order)
    shop.work()
    assert clock.skipped_seconds
    clock.skipped_seconds = 0

    wait_until(lambda: shop.sandbox.movements(provider, "refund", "succeeded"))
    shop.settle()
    assert (shop.read(order)["status"], shop.cases()) == ("refunded", [])
    assert len(shop.sandbox.calls(provider, "refund")) == 1


@every_provider
def test_a_send_with_little_time_left_for_its_reply_does_not_leave(name, listener, clock, after):
    after(socket, "create_connection", lambda *_: clock.skip(59.8))

    outcome = send(adapter_at(listener, name), payout())

    assert isinstance(outcome, NotSent)
    assert received_by(listener) == b""


def test_a_look_up_may_use_all_its_time(server, clock, after):
    after(socket, "create_connection", lambda *_: clock.skip(35))

    assert server.reply({"result": []}).adapter("wave").read_payouts("marker") == []


@every_provider
@pytest.mark.parametrize("resets", [False, True])
def test_a_connection_that_is_closed_before_the_request_is_not_sent(name, resets, listener, after):
    def hang_up(connection, *_):
        with listener.accept()[0] as peer:
            peer.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", resets, 0))
        wait_until_readable(connection)

    after(socket, "create_connection", hang_up)

    assert isinstance(send(adapter_at(listener, name), payout()), NotSent)


@every_provider
@pytest.mark.parametrize("status", [408, 429])
def test_a_send_does_not_leave_on_a_connection_that_has_already_answered(
    name, status, listener, after
):
    """That answer is no verdict on it: a 429 would have it sent again, whatever became of it."""
    peers = []

    def speak_first(connection, *_):
        peers.append(listener.accept()[0])
        peers[0].sendall(f"HTTP/1.1 {status} No\r\nContent-Length: 0\r\n\r\n".encode())
        wait_until_readable(connection)

    after(socket, "create_connection", speak_first)

    outcome = send(adapter_at(listener, name), payout())

    with peers[0] as peer:
        assert (type(outcome), peer.recv(4)) == (NotSent, b"")


def test_any_other_request_takes_an_answer_that_came_first(listener, after):
    """A developer may try a webhook endpoint with `nc`, which answers before it reads."""
    peers = []

    def speak_first(connection, *_):
        peers.append(listener.accept()[0])
        peers[0].sendall(b"HTTP/1.1 204 Fine\r\n\r\n")
        wait_until_readable(connection)

    after(socket, "create_connection", speak_first)

    response = transport.open_page("POST", f"http://127.0.0.1:{listener.getsockname()[1]}", 30)

    with peers[0] as peer:
        assert (response.status_code, peer.recv(4)) == (204, b"POST")


@pytest.mark.parametrize(("hangs_up_first", "expected"), [(True, NotSent), (False, Unknown)])
def test_tls_session_tickets_neither_hide_a_hang_up_nor_pass_for_one(
    hangs_up_first, expected, listener, after, tmp_path, monkeypatch
):
    command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 "
        "-subj /CN=provider -addext subjectAltName=IP:127.0.0.1 -keyout - -out -"
    )
    pem = tmp_path / "provider.pem"
    pem.write_bytes(subprocess.run(command.split(), check=True, capture_output=True).stdout)
    theirs, ours = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ssl.create_default_context(cafile=pem)
    theirs.load_cert_chain(pem)
    monkeypatch.setattr(transport, "_ssl_context", lambda: ours)

    def serve():
        with theirs.wrap_socket(listener.accept()[0], server_side=True) as peer:
            return b"" if hangs_up_first else peer.recv(4)

    def let_the_provider_go_first(connection, *_):
        wait_until_readable(connection)
        if hangs_up_first:
            served.result(30)

    after(ours, "wrap_socket", let_the_provider_go_first)
    with ThreadPoolExecutor(1) as threads:
        served = threads.submit(serve)
        outcome = send(adapter_at(listener, "wave", "https"), payout())

    assert isinstance(outcome, expected)
    assert served.result() == (b"" if hangs_up_first else b"POST")


@every_provider
def test_a_connection_that_is_closed_after_the_request_is_unknown(server, name):
    server.script.append(lambda handler: setattr(handler, "close_connection", True))

    assert isinstance(send(server.adapter(name), payout()), Unknown)
    assert len(server.received) == 1


def test_a_send_never_takes_over_the_connection_of_one_that_is_ending(server, monkeypatch):
    """A pool that keeps no connection still hands one on, if it falls idle at the right moment."""
    second_has_begun = threading.Event()
    is_available = httpcore.HTTPConnection.is_available

    def once_it_is_idle(connection):
        second_has_begun.set()
        wait_until(connection.is_idle)
        return is_available(connection)

    def answer_and_hang_up(handler):
        second_has_begun.wait(30)
        handler.close_connection = True
        handler.answer(b"", 401)

    monkeypatch.setattr(httpcore.HTTPConnection, "is_available", once_it_is_idle)
    server.script.append(answer_and_hang_up)
    adapter = server.reply(b"", 401).adapter("wave")
    with ThreadPoolExecutor(1) as threads:
        first = threads.submit(send, adapter, payout())
        wait_until(lambda: len(server.script) == 1)
        second = send(adapter, payout())
        second_has_begun.set()

    assert (type(first.result()), type(second), len(server.received)) == (NotSent, NotSent, 2)


@every_provider
def test_a_verdict_that_came_while_the_process_was_frozen_counts(server, name, clock, after):
    def freeze(_, connection, data):
        if not data.endswith(b"\r\n\r\n"):
            wait_until_readable(connection)
            clock.skip(100)

    after(socket.socket, "send", freeze)

    assert isinstance(send(server.reply(b"", 429).adapter(name), payout()), NotSent)


def test_a_reply_that_never_pauses_still_ends_with_the_deadline(server, clock, after):
    def flood(handler):
        with contextlib.suppress(OSError):
            handler.answer(b"x" * 10_000_000)
        handler.close_connection = True

    def wait_for_more(_, connection, size):
        wait_until_readable(connection)
        clock.skip(100)

    after(socket.socket, "recv", wait_for_more)
    server.script.append(flood)

    assert "Timeout" in send(server.adapter("wave"), payout()).reason
