"""Clients that speak HTTP byte by byte, to a server that the test has started."""

import http.client
import socket
from contextlib import ExitStack

PATIENCE_SECONDS = 20


def head(line, *headers):
    return "\r\n".join([f"{line} HTTP/1.1", "Host: localhost", *headers, "", ""]).encode()


def answer_to(client):
    """The status, headers and body of the next answer."""
    with http.client.HTTPResponse(client) as response:
        response.begin()
        return response.status, response.headers, response.read()


def is_closed(client):
    """Waits for that, and drops whatever comes before."""
    try:
        while client.recv(1 << 20):
            pass
    except ConnectionResetError:
        pass
    return True


class Clients(ExitStack):
    def __init__(self, port):
        super().__init__()
        self.port = port

    def open(self, data=b""):
        client = self.enter_context(socket.socket())
        # Or the kernel would read a large answer on the client's behalf.
        client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 16 * 1024)
        client.settimeout(PATIENCE_SECONDS)
        client.connect(("127.0.0.1", self.port))
        client.sendall(data)
        return client
