"""Where the settings come from, and the refusal of values that cannot work.

No message here quotes a value: any of them may be a secret.
"""

import json
import math
import os
import re
from collections.abc import Callable
from io import StringIO
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from zoneinfo import available_timezones

import environ
from django.core.exceptions import ImproperlyConfigured
from dotenv.parser import parse_stream

from config import server_urls
from config.server_urls import is_url
from payments.providers.registry import ADAPTERS

PROVIDER = f"({'|'.join(ADAPTERS).upper()})"
OURS = re.compile(f"(PAYONCE|{PROVIDER})_")
REQUIRED = ("DATABASE_URL", "REDIS_URL", "SECRET_KEY", "PAYONCE_PUBLIC_URL")
NAME = re.compile(r"[A-Za-z_]\w*")
CURLY_QUOTES = tuple("“”‘’«")


class Env(environ.Env):  # type: ignore[misc]
    def database(self, var: str) -> dict[str, Any]:
        config: dict[str, Any] = self.db_url(var)
        return config | {"HOST": server_urls.libpq_hosts(config["HOST"])}

    def str(self, var: str, default: str | None = None) -> str:
        # django-environ would take a secret that starts with "$" for another variable's name.
        return os.environ[var] if default is None else os.environ.get(var, default)


def load_environment() -> Env:
    """The environment over `.env`, or that of the running sandbox in PAYONCE_DATA_DIR."""
    _tidy()
    from_file = read_env_file()
    if folder := os.environ.get("PAYONCE_DATA_DIR") or from_file.get("PAYONCE_DATA_DIR"):
        # Nothing of a production set-up may leak into commands meant for the sandbox.
        replace_settings(_read_sandbox(Path(folder).expanduser()))
    else:
        os.environ.update(from_file | dict(os.environ))
    _tidy()
    _validate()
    os.environ["REDIS_URL"] = _with_certificate_check(os.environ["REDIS_URL"])
    return Env()


def replace_settings(values: dict[str, str]) -> None:
    """Drop every setting that the environment and `.env` give, and use these."""
    for name in list(os.environ):
        if _is_setting(name) or name.startswith(("PG", "CELERY_")):
            del os.environ[name]
    os.environ.update(values, PAYONCE_ENV_FILE=os.devnull)


def read_env_file() -> dict[str, str]:
    """The variables of `.env` in the working folder, or of the file in PAYONCE_ENV_FILE."""
    named = os.environ.get("PAYONCE_ENV_FILE")
    path = Path(named or ".env")
    # A virtual environment is often called .env too.
    if not named and not os.path.isfile(path):
        return {}
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise ImproperlyConfigured(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeError:
        raise ImproperlyConfigured(
            f"Cannot read {path}: it is in UTF-16 or another encoding. Save it as UTF-8."
        ) from None

    values: dict[str, str] = {}
    first_lines: dict[str, int] = {}
    for number, line in enumerate(map(str.strip, text.splitlines()), start=1):
        if not line or line.startswith("#"):
            continue
        setting = _read_line(line)
        if setting is None:
            raise ImproperlyConfigured(
                f"{path}, line {number}: write NAME=value, with straight quotes in pairs or none."
            )
        name, value = setting
        # The template's blank line must not erase a value written above it.
        if not value:
            continue
        first = first_lines.setdefault(name, number)
        if values.setdefault(name, value) != value:
            raise ImproperlyConfigured(
                f"{path}, lines {first} and {number}: {name} has two different values. Keep one."
            )
    return values


def _read_line(line: str) -> tuple[str, str] | None:
    """Lines are parsed one by one, so that an unclosed quote cannot swallow the next ones."""
    written = line.partition("=")[2].lstrip()
    if written.startswith(CURLY_QUOTES) or "\0" in line:
        return None
    # python-dotenv would turn the \n of a quoted secret into a line break. Only \" and \\ are
    # escapes here, and only in double quotes, so every other backslash is doubled for it.
    if written.startswith('"'):
        line = re.sub(r'\\(["\\])?', lambda found: found[0] if found[1] else r"\\", line)
    elif written.startswith("'"):
        line = line.replace("\\", r"\\")
    binding = next(parse_stream(StringIO(line)))
    name, value = binding.key, binding.value
    if name is None or value is None or not NAME.fullmatch(name):
        return None
    return name, value.strip()


def _read_sandbox(folder: Path) -> dict[str, str]:
    try:
        values: dict[str, str] = json.loads((folder / "environment.json").read_text())
    except PermissionError:
        raise ImproperlyConfigured(
            f"The sandbox in {folder} (PAYONCE_DATA_DIR) is another user's. Run this as that user."
        ) from None
    except OSError:
        raise ImproperlyConfigured(
            f"No sandbox is running in {folder}. Start `payonce up`, or unset PAYONCE_DATA_DIR."
        ) from None
    return values


def _with_certificate_check(redis_url: str) -> str:
    """Unless told otherwise, Celery accepts any certificate."""
    if not redis_url.startswith("rediss://") or "ssl_cert_reqs=" in redis_url:
        return redis_url
    return redis_url + ("&" if "?" in redis_url else "?") + "ssl_cert_reqs=required"


def _is_setting(name: str) -> bool:
    return bool(OURS.match(name)) or name in (*REQUIRED, "DEBUG", "EMAIL_URL")


def _tidy() -> None:
    """A pasted secret often ends in a newline, and `NAME=` means "not set"."""
    for name in filter(_is_setting, list(os.environ)):
        if value := os.environ.pop(name).strip():
            os.environ[name] = value


def _validate() -> None:
    if missing := [name for name in REQUIRED if name not in os.environ]:
        raise ImproperlyConfigured(
            f"Set {', '.join(missing)} in the environment or in .env. "
            "To act on a running sandbox, set PAYONCE_DATA_DIR instead."
        )
    for name in filter(_is_setting, os.environ):
        for pattern, is_valid, expected in FORMATS:
            if re.fullmatch(pattern, name) and not _holds(is_valid, os.environ[name]):
                raise ImproperlyConfigured(f"{name} must be {expected}.")


def _holds(is_valid: Callable[[str], object], value: str) -> bool:
    try:
        return bool(is_valid(value))
    except ValueError:
        return False


def _is_web_url(value: str) -> bool:
    plain = not re.search(r"[\s?]", value)
    return plain and is_url(value, "http://", "https://") and bool(urlsplit(value).hostname)


ENCODED = ", with any punctuation in the password percent-encoded"
FORMATS: list[tuple[str, Callable[[str], object], str]] = [
    (
        "(DATABASE|REDIS|EMAIL)_URL",
        server_urls.has_whole_password,
        "written with the punctuation in its password percent-encoded. As it is, the password "
        "would be cut short or misread, and part of it could be taken for the host or the port. "
        "Write / as %2F, ? as %3F, # as %23, % as %25, ; as %3B, [ as %5B and ] as %5D. "
        "Write @ as %40, except the one before the host",
    ),
    (
        "DATABASE_URL",
        server_urls.is_database_url,
        f"like postgresql://user:password@host:5432/name{ENCODED}. "
        "If there are several hosts, give each its port",
    ),
    ("REDIS_URL", server_urls.is_redis_url, f"like redis://:password@host:6379/0{ENCODED}"),
    (
        "REDIS_URL",
        server_urls.has_known_redis_options,
        "free of options, except virtual_host=N on a socket and, on rediss://, ssl_ca_certs, "
        "ssl_certfile, ssl_keyfile, ssl_check_hostname and ssl_cert_reqs=required|optional|none",
    ),
    (
        "EMAIL_URL",
        lambda value: is_url(value, "smtp://", "smtp+tls://", "smtp+ssl://"),
        f"like smtp+tls://user:password@host:587{ENCODED}",
    ),
    (
        "PAYONCE_PUBLIC_URL",
        lambda value: _is_web_url(value) and not urlsplit(value).path.strip("/"),
        "an address with no path, like https://pay.example.com",
    ),
    (rf"{PROVIDER}(_\w+)?_API_URL", _is_web_url, "an http:// or https:// address"),
    (
        rf"{PROVIDER}_\w+_KEY",
        re.compile(r"[\w.-]+", re.ASCII).fullmatch,
        "the provider's key alone, with no quotes or spaces",
    ),
    (
        "PAYONCE_(FALLBACK_EMAIL|EMAIL_FROM)",
        re.compile(r"[^@\s]+@[^@\s]+\.[^@\s]+").fullmatch,
        "an email address",
    ),
    (
        "PAYONCE_(LEASE|SWEEP|LIST_LAG)_SECONDS",
        lambda value: re.fullmatch(r"[\d.]+", value) and 0 < float(value) < math.inf,
        "a number of seconds above zero, like 60 or 0.5",
    ),
    (
        "PAYONCE_DESTINATION_WAIT_HOURS",
        re.compile(r"[0-9]{1,4}(\.[0-9]+)?").fullmatch,
        "a number of hours below 10000, like 24, or 0 for no wait",
    ),
    (
        "PAYONCE_TIME_ZONE",
        lambda value: value in available_timezones(),
        "the name of a time zone, with its capitals, like Africa/Dakar or UTC",
    ),
    (
        "PAYONCE_EMAIL_LANGUAGES",
        re.compile("(?i)en([ ,]+fr)?|fr([ ,]+en)?").fullmatch,
        "en, fr, or both with a comma between them",
    ),
    (r"PAYONCE_\w+_PER_MINUTE", re.compile(r"[1-9][0-9]*").fullmatch, "a whole number above zero"),
    (
        "DEBUG|PAYONCE_SANDBOX",
        re.compile("(?i)true|false|yes|no|on|off|1|0").fullmatch,
        "true or false",
    ),
]
