"""The drill takes a call that is not in the log for one that never arrived whole."""

import signal
import socket

import httpx

from .harness import APIS, eventually


def refund_of(charge):
    return (
        f"POST /flutterwave/v3/transactions/{charge['id']}/refund HTTP/1.1\r\n"
        f"Authorization: Bearer {APIS['flutterwave'][1]}\r\n"
        'Content-Length: 15\r\n\r\n{"amount": 100}'
    ).encode()


def connect(fakes):
    return socket.create_connection(("127.0.0.1", httpx.URL(fakes.url).port), timeout=60)


def test_headers_without_their_body_are_no_call(fakes, box):
    charge = fakes.paid("flutterwave")
    with connect(fakes) as caller:
        caller.sendall(refund_of(charge)[:-15])
        caller.shutdown(socket.SHUT_WR)
        assert caller.recv(1) == b""
    assert (box.calls(operation="refund"), box.movements(kind="refund")) == ([], [])


def test_calls_are_logged_though_their_callers_left_before_they_were_accepted(fakes, box):
    charge = fakes.paid("flutterwave")
    fakes.process.send_signal(signal.SIGSTOP)
    try:
        for _ in range(100):
            with connect(fakes) as caller:
                caller.sendall(refund_of(charge))
    finally:
        fakes.process.send_signal(signal.SIGCONT)
    assert eventually(lambda: len(box.calls(operation="refund")) == 100)


def test_a_call_on_which_the_fake_itself_fails_is_logged(fakes, box):
    assert fakes.start("flutterwave", "odd", customizations="no object").status_code == 500
    assert [(call["body"]["tx_ref"], call["status"]) for call in box.calls()] == [("odd", 500)]
    assert box.links() == []
