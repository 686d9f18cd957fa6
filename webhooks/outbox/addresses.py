"""Where a delivery may go. An API key must not be a way into the network that we run in."""

import re
import socket
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import httpx
from django.conf import settings

from webhooks import failures

_GLOBAL_UNICAST = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
# Python calls these global, in some versions or in all.
_SPECIAL = [
    ip_network("168.63.129.16/32"),  # Azure's host
    ip_network("192.0.0.0/24"),
    ip_network("192.88.99.0/24"),
    ip_network("2001::/23"),  # Teredo among others
    ip_network("2002::/16"),  # 6to4
    ip_network("3fff::/20"),
]
_LOCAL_NAME = re.compile(r"[^.]+|.*\.(localhost|localdomain|local|internal|lan|home\.arpa)")
_HOST_NAME = re.compile(r"([a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}")


class BadAddress(Exception):
    """The message names the cause, and is safe to show."""


def is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv6Address):
        if address.ipv4_mapped or address in _NAT64:
            return is_public(IPv4Address(address.packed[-4:]))
        if address not in _GLOBAL_UNICAST:
            return False
    is_special = address.is_multicast or any(address in network for network in _SPECIAL)
    return address.is_global and not is_special


def check_url(text: str) -> httpx.URL:
    """Refuse what is plainly wrong. What a name resolves to is judged at each connection."""
    if not text.isprintable() or " " in text:
        raise BadAddress("It holds a space or an invisible character.")
    try:
        url = httpx.URL(text)
        host = url.host and url.raw_host.decode("ascii").removesuffix(".")
    except (httpx.InvalidURL, ValueError) as error:
        raise BadAddress(f"It is not a URL: {error}.") from error
    if url.scheme not in ("http", "https") or not host:
        raise BadAddress("It must be a whole URL that starts with https://.")
    if url.userinfo:
        raise BadAddress("It must hold no user name or password. Check the signature instead.")
    if url.port is not None and not 0 < url.port < 65536:
        raise BadAddress("Its port must be from 1 to 65535.")
    address = _as_address(host)
    if address is None and not _HOST_NAME.fullmatch(host):
        raise BadAddress("Its host is not a valid name.")
    if not settings.PAYONCE_SANDBOX:
        if url.scheme != "https":
            raise BadAddress("It must start with https://.")
        if not is_public(address) if address else _LOCAL_NAME.fullmatch(host):
            raise BadAddress(f"It must be a public address, which {host} is not.")
    return url


def allowed_addresses(url: httpx.URL) -> list[str]:
    """Connect to these, never to the name: a second look-up could give another answer."""
    try:
        found = socket.getaddrinfo(url.raw_host, None, type=socket.SOCK_STREAM)
    except OSError as error:
        raise BadAddress(failures.NOT_RESOLVED) from error
    addresses = [str(place[0]) for *_, place in found]
    allowed = [a for a in addresses if settings.PAYONCE_SANDBOX or is_public(ip_address(a))]
    if not allowed:
        raise BadAddress(failures.NOT_PUBLIC)
    return allowed


def _as_address(host: str) -> IPv4Address | IPv6Address | None:
    try:
        # inet_aton reads all that the resolver would, such as 127.1 and 0x7f000001.
        return IPv6Address(host) if ":" in host else IPv4Address(socket.inet_aton(host))
    except (OSError, ValueError):
        return None
