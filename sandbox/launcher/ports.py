"""The loopback ports that a stack listens on."""

import http.client
import random
import socket
from contextlib import closing, suppress

from sandbox.launcher.errors import LaunchError

HOST = "127.0.0.1"


def require_free(ports: range) -> None:
    for port in ports:
        try:
            socket.create_server((HOST, port)).close()
        except OSError as error:
            cause = (error.strerror or "").partition(" (")[0]
            raise LaunchError(
                f"Cannot listen on port {port}: {cause}. PayOnce needs ports {ports[0]} to "
                f"{ports[-1]}; choose others with --port."
            ) from None


def find_free(count: int) -> int:
    """The first of `count` free ports in a row."""
    for _ in range(100):
        # Below the ports of outgoing connections, one of which could take that of a killed part.
        first = random.SystemRandom().randrange(10_000, 32_000)
        with suppress(LaunchError):
            require_free(range(first, first + count))
            return first
    raise LaunchError(f"Found no {count} free ports in a row on {HOST}.")


def answers(port: int, path: str) -> bool:
    try:
        with closing(http.client.HTTPConnection(HOST, port, timeout=5)) as connection:
            connection.request("GET", path)
            return connection.getresponse().status == 200
    except (OSError, http.client.HTTPException):
        return False
