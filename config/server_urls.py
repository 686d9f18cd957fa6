"""Whether the address of PostgreSQL, Redis or the mail server will be read as it was meant."""

import re
from urllib.parse import unquote, urlsplit

from psycopg import pq

# By scheme. Celery and redis-py would each read any other option in its own way, or fail on it.
REDIS_OPTIONS = {
    "redis+socket": r"virtual_host=[0-9]+",
    "rediss": "ssl_cert_reqs=(required|optional|none|CERT_REQUIRED|CERT_OPTIONAL|CERT_NONE)"
    "|ssl_check_hostname=(?i:true|false)|ssl_(ca_certs|certfile|keyfile)=.+",
}
_PARTS = re.compile(r"(?P<scheme>[\w+]+)://(?P<authority>[^/?#]*)(?P<rest>.*)", re.DOTALL)
# After a whole login, a database's name or a socket's folder may have an "@":
# user:password@host/name@2, or user:password@//run/postgresql@17/name.
_DATABASE = re.compile(r"[^/]*@([^/]*|/(/[^/@]+)(/[^/]+)+)/[^/]*")


def has_whole_password(value: str) -> bool:
    """Whether the password reaches the server as it was written, or as it was encoded.

    A bare "@" or space does, and so does a "%" that starts no escape. Those are left alone.
    """
    url = _PARTS.fullmatch(value)
    if not url or not url["authority"]:
        return True
    login = url["authority"].rpartition("@")[0]
    # Python drops tabs and line breaks, and takes brackets for an IPv6 address. Celery takes ";"
    # for the start of a second server's URL.
    misread = "\t\r\n[]" + (";" if url["scheme"].startswith("redis") else "")
    return (
        not any(character in login for character in misread)
        and "\0" not in unquote(login, errors="strict")
        and not _is_cut_short(url["scheme"], url["authority"], url["rest"])
    )


def _is_cut_short(scheme: str, authority: str, rest: str) -> bool:
    """A bare "/", "?" or "#" ends the host's part early, and leaves the password's "@" behind."""
    before, at, _ = rest.rpartition("@")
    if not at or ":" not in authority + before:
        return False
    path, _, query = rest.partition("?")
    if "@" in path and not (
        scheme.startswith("postgres") and _DATABASE.fullmatch(authority + path)
    ):
        return True
    # A real option's value may have an "@", as in ?sslrootcert=/etc/openssl@3/cert.pem.
    return "#" in before or any(
        "@" in option and not _is_option(scheme, option.partition("=")[0])
        for option in query.split("&")
    )


def _is_option(scheme: str, name: str) -> bool:
    if scheme.startswith("postgres"):
        libpq = [option.keyword.decode() for option in pq.Conninfo.get_defaults()]
        return name in (*libpq, "assume_role")
    if scheme.startswith("smtp"):
        # A sender's address, as other programs take it. It is not used.
        return bool(re.fullmatch(r"\w*(from|sender|email)\w*", name, re.IGNORECASE))
    return scheme == "rediss" and name in ("ssl_ca_certs", "ssl_certfile", "ssl_keyfile")


def is_url(value: str, *schemes: str) -> bool:
    """Raises ValueError if the port is not a number."""
    return value.startswith(schemes) and urlsplit(value).port != 0 and "#" not in value


def is_database_url(value: str) -> bool:
    url = urlsplit(value)
    hosts = url.netloc.rpartition("@")[2].split(",")
    ports = [urlsplit(f"//{host}").port for host in hosts]
    return (
        value.startswith(("postgresql://", "postgres://"))
        and "#" not in value
        and len(url.path) > 1
        and 0 not in ports
        # One port at the end is every host's. Any other gap would give a host its neighbour's.
        and (all(ports) or not any(ports[:-1]))
    )


def libpq_hosts(hosts: str) -> str:
    """django-environ leaves the brackets in a list of hosts, and a socket's folder encoded."""
    return ",".join(
        unquote(host) if host.upper().startswith("%2F") else host.strip("[]")
        for host in hosts.split(",")
    )


def is_redis_url(value: str) -> bool:
    if value.startswith("redis+socket:///"):
        return True
    numbered = re.fullmatch(r"(/\d*)?", urlsplit(value).path)
    return is_url(value, "redis://", "rediss://") and bool(numbered)


def has_known_redis_options(value: str) -> bool:
    url = urlsplit(value)
    known = REDIS_OPTIONS.get(url.scheme, "")
    return not url.query or all(re.fullmatch(known, option) for option in url.query.split("&"))
