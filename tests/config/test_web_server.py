"""The web server on the wire, with 4 threads and room for 40 connections."""

import hashlib
import http.client
import json
import os
import re
import select
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress

import pytest

from sandbox.launcher.stack import CODE
from tests.support.wire import Clients, answer_to, head, is_closed

pytestmark = pytest.mark.slow

LIMIT = 2**20
CHUNKED = "Transfer-Encoding: chunked"


@contextmanager
def small_site(*limits, **options):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = [sys.executable, "-m", "tests.config.small_site", f"fd://{listener.fileno()}"]
        environment = os.environ | {"DJANGO_SETTINGS_MODULE": "config.settings"}
        with subprocess.Popen(
            [*command, *limits], cwd=CODE, env=environment, pass_fds=[listener.fileno()], **options
        ) as server:
            server.port = listener.getsockname()[1]
            try:
                yield server
            finally:
                server.terminate()


@pytest.fixture(scope="module")
def server():
    with small_site("LAST_TRANSFER_SECONDS=1") as server:
        yield server


@pytest.fixture
def clients(server):
    with Clients(server.port) as clients:
        yield clients


def seen_by_the_view(client):
    status, _, body = answer_to(client)
    assert status == 200
    return json.loads(body)


def chunk(data):
    return b"%x\r\n%b\r\n" % (len(data), data)


def test_a_view_gets_the_request_as_wsgi_defines_it(clients):
    headers = ["Cookie: a=1", "Cookie: b=2", "X-A: 1", "X-A: 2", "X_Forwarded_Proto: https"]
    client = clients.open(head("GET http://localhost/caf%C3%A9%2F%FF?q=%C3%A9", *headers))
    seen = seen_by_the_view(client)
    assert seen["PATH_INFO"].encode("latin-1") == "/café/".encode() + b"\xff"
    assert (seen["QUERY_STRING"], seen["REMOTE_ADDR"]) == ("q=%C3%A9", "127.0.0.1")
    assert (seen["HTTP_COOKIE"], seen["HTTP_X_A"]) == ("a=1; b=2", "1,2")
    assert "HTTP_X_FORWARDED_PROTO" not in seen


@pytest.mark.parametrize("framing", [f"Content-Length: {LIMIT}", CHUNKED])
def test_the_largest_body_arrives_whole_and_its_connection_serves_again(clients, framing):
    body = bytes(range(256)) * (LIMIT // 256)
    client = clients.open(head("POST /", framing, "Expect: 100-continue"))
    assert client.recv(100).startswith(b"HTTP/1.1 100 ")
    client.sendall(chunk(body[:7]) + chunk(body[7:]) + chunk(b"") if framing == CHUNKED else body)
    seen = seen_by_the_view(client)
    assert (seen["body"], seen["CONTENT_LENGTH"]) == (hashlib.sha256(body).hexdigest(), str(LIMIT))
    client.sendall(head("GET /again"))
    assert seen_by_the_view(client)["PATH_INFO"] == "/again"


@pytest.mark.parametrize(
    ("headers", "sent"),
    [
        ([f"Content-Length: {LIMIT + 1}"], lambda: b""),
        ([f"Content-Length: {LIMIT + 1}", "Expect: 100-continue"], lambda: b""),
        ([CHUNKED], lambda: chunk(b"x" * (LIMIT + 1))),
        ([f"Content-Length: {20 * LIMIT}"], lambda: b"x" * 20 * LIMIT),
    ],
    ids=["withheld", "announced", "never ended", "sent before reading"],
)
def test_a_larger_body_is_refused_without_waiting_for_its_end(clients, headers, sent):
    client = clients.open(head("POST /", *headers) + sent())
    assert client.recv(12, socket.MSG_PEEK) == b"HTTP/1.1 413"
    assert answer_to(client)[1]["Connection"] == "close"


def test_headers_cannot_fill_the_memory(clients):
    client = clients.open(head("GET /", *[f"X-{n}: {'x' * 8000}" for n in range(9)])[:-2])
    assert client.recv(100).startswith(b"HTTP/1.1 431 ")


def test_a_client_that_closes_its_side_is_answered(clients):
    client = clients.open(head("POST /", "Content-Length: 2") + b"{}")
    client.shutdown(socket.SHUT_WR)
    assert seen_by_the_view(client)["CONTENT_LENGTH"] == "2"
    assert is_closed(client)


def test_requests_sent_together_are_all_answered_though_the_client_closes_its_side(clients):
    client = clients.open(head("HEAD /") + head("GET /") + head("POST /", CHUNKED) + chunk(b""))
    client.shutdown(socket.SHUT_WR)
    with client.makefile("rb") as answers:
        read = answers.read()
    assert read.count(b"200 OK") == 3
    assert re.findall(rb'METHOD": "(\w+)', read) == [b"GET", b"POST"]


def test_an_answer_in_http_1_0_ends_with_its_connection(clients):
    """It has no chunks, so nothing else would tell the client where an export ends."""
    client = clients.open(b"GET /large HTTP/1.0\r\nConnection: keep-alive\r\n\r\n")
    _, headers, body = answer_to(client)
    assert (headers["Connection"], len(body)) == ("close", 8 * 2**20)


def test_a_body_that_is_cut_short_reaches_no_view(clients):
    client = clients.open(head("POST /", CHUNKED) + chunk(b"{}"))
    client.shutdown(socket.SHUT_WR)
    assert client.recv(100) == b""


def test_a_stream_is_sent_as_it_is_made(clients):
    with http.client.HTTPResponse(clients.open(head("GET /parts"))) as response:
        response.begin()
        assert response.read(5) == b"first"
        answer_to(clients.open(head("GET /healthz")))
        assert response.read() == b"second"


def test_a_stream_that_fails_does_not_pass_for_a_whole_one(clients):
    with pytest.raises(http.client.IncompleteRead):
        answer_to(clients.open(head("GET /failing")))


def test_answers_that_nobody_reads_hold_no_thread_and_are_kept_whole(clients):
    readers = [clients.open(head("GET /large")) for _ in range(8)]
    assert seen_by_the_view(clients.open(head("GET /")))
    assert answer_to(readers[0])[2] == b"x" * 8 * 2**20


def test_past_the_most_connections_the_longest_waited_for_makes_room(clients):
    first, *_, last = (clients.open(head("POST /", "Content-Length: 1")) for _ in range(60))
    assert seen_by_the_view(clients.open(head("GET /")))
    assert is_closed(first)
    last.sendall(b"x")
    assert seen_by_the_view(last)


def test_each_wait_for_a_client_ends_however_it_trickles():
    with small_site("HEAD_SECONDS=1", "TRANSFER_SECONDS=1") as site, Clients(site.port) as clients:
        reader, idle = clients.open(head("GET /large")), clients.open(head("GET /"))
        answer_to(idle)
        for start in (b"GET / HTTP/1.1\r\nX: ", head("POST /", "Content-Length: 9999")):
            client = clients.open(start)
            with suppress(ConnectionError):
                for _ in range(400):
                    if select.select([client], [], [], 0.05)[0]:
                        break
                    client.sendall(b"x")
                else:
                    pytest.fail("It is still open.")
            assert is_closed(client)
        assert is_closed(idle)
        with pytest.raises((http.client.IncompleteRead, ConnectionError)):
            answer_to(reader)


def test_clients_that_hold_back_do_not_hold_up_a_stop():
    with (
        small_site("LAST_TRANSFER_SECONDS=0.1", stderr=subprocess.PIPE) as site,
        Clients(site.port) as clients,
    ):
        for data in (b"", b"GET /", head("POST /", "Content-Length: 1"), head("GET /large")):
            clients.open(data)
        answer_to(clients.open(head("GET /")))
        site.terminate()
        assert b"error" not in site.communicate(timeout=25)[1].lower()
        assert site.returncode == 0
