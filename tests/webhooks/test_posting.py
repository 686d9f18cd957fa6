"""The exchange with the shop, against servers of the tests' own on loopback."""

import itertools
import socket
import ssl
import subprocess
import time
from contextlib import suppress

import pytest

from tests.support.shop import in_background
from webhooks.outbox.posting import Message, post

NAME = "shop.example.com"


def send(url):
    return post(Message(url=url, event_id="evt_1", body="{}", secrets=["whsec_c2VjcmV0"]))


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    pem = tmp_path_factory.mktemp("tls") / "shop.pem"
    command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 "
        f"-subj /CN={NAME} -addext subjectAltName=DNS:{NAME} -keyout - -out -"
    )
    pem.write_bytes(subprocess.run(command.split(), check=True, capture_output=True).stdout)
    return pem


@pytest.fixture
def secure(receiver, certificate, settings, monkeypatch):
    """A trusted HTTPS server on loopback, with the service outside its sandbox."""
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate)
    server = receiver(tls)
    settings.PAYONCE_SANDBOX = False
    trust = ssl.create_default_context(cafile=certificate)
    monkeypatch.setattr("payments.providers.transport._ssl_context", lambda: trust)
    return server


@pytest.fixture
def resolve(monkeypatch):
    """Makes every name resolve to these loopback addresses. Returns the names that were asked."""
    real, asked = socket.getaddrinfo, []

    def to(*addresses):
        def getaddrinfo(host, *arguments, **options):
            if host in addresses:
                return real(host, *arguments, **options)
            asked.append(host)
            return [found for a in addresses for found in real(a, *arguments, **options)]

        monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
        return asked

    return to


@pytest.fixture
def loopback_is_public(monkeypatch):
    monkeypatch.setattr("webhooks.outbox.addresses.is_public", lambda address: True)


@pytest.mark.parametrize("address", ["127.0.0.1", "::ffff:127.0.0.1"])
def test_a_name_that_resolves_to_a_private_address_is_never_connected_to(secure, resolve, address):
    resolve(address)

    assert "no public address" in send(secure.url.replace("127.0.0.1", NAME))
    assert secure.server.connections == 0


def test_an_endpoint_from_the_sandbox_is_not_called_outside_it(receiver, settings):
    server = receiver()
    settings.PAYONCE_SANDBOX = False

    assert "https://" in send(server.url)
    assert "public" in send(server.url.replace("http", "https"))
    assert server.server.connections == 0


def test_the_address_that_was_checked_is_the_one_connected_to(secure, resolve, loopback_is_public):
    asked = resolve("127.0.0.1")

    assert send(secure.url.replace("127.0.0.1", NAME)) == ""
    assert asked == [NAME.encode()]
    assert secure.requests[0].headers["host"] == f"{NAME}:{secure.server.server_port}"


def test_a_certificate_for_another_name_is_refused(secure, resolve, loopback_is_public):
    resolve("127.0.0.1")

    assert "certificate was refused" in send(secure.url.replace("127.0.0.1", "other.example.com"))
    assert secure.requests == []


def test_a_hosts_next_address_is_tried_when_one_refuses(receiver, resolve):
    server = receiver()
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.2", server.server.server_port))
        assert "could not be reached" in send(server.url.replace("127.0.0.1", "127.0.0.2"))

        resolve("127.0.0.2", "127.0.0.1")
        assert send(server.url.replace("127.0.0.1", NAME)) == ""


def test_redirects_and_proxy_variables_are_ignored(receiver, monkeypatch):
    server, elsewhere = receiver(), receiver()
    server.status, server.headers = 307, [("Location", elsewhere.url)]
    for name in ("http_proxy", "HTTP_PROXY", "ALL_PROXY"):
        monkeypatch.setenv(name, elsewhere.server.url)
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)

    assert "redirects are not followed" in send(server.url)
    assert (len(server.requests), elsewhere.server.connections) == (1, 0)


def test_an_endless_reply_is_not_read(receiver):
    server = receiver()
    server.body = itertools.repeat(b"x" * 65536)

    assert send(server.url) == ""


def test_a_dripping_reply_does_not_outlive_the_deadline(settings):
    settings.PAYONCE_SANDBOX, settings.PAYONCE_LEASE_SECONDS = True, 1

    def drip():
        with suppress(OSError), listener.accept()[0] as peer:
            peer.sendall(b"HTTP/1.1 200 OK\r\nSlow: ")
            for _ in range(600):
                peer.sendall(b"x")
                time.sleep(0.05)

    with socket.create_server(("127.0.0.1", 0)) as listener, in_background(drip):
        listener.settimeout(30)
        assert "in time" in send(f"http://127.0.0.1:{listener.getsockname()[1]}")
