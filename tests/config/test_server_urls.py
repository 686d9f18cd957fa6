"""A password in a URL reaches its server whole, or the URL is refused."""

import os
from unittest import mock
from urllib.parse import quote

import kombu
import pytest
import yaml
from django.core.exceptions import ImproperlyConfigured
from hypothesis import given, settings
from hypothesis import strategies as st
from redis.connection import parse_url

from config.environment import load_environment
from sandbox.launcher.stack import CODE
from tests.config.test_environment import CONFIGURED

URLS = [
    ("DATABASE_URL", "postgresql://payonce:{}@db.invalid:5432/payonce"),
    ("DATABASE_URL", "postgresql://payonce:{}@db.invalid/payonce?sslmode=require"),
    ("DATABASE_URL", "postgresql://payonce:{}@/payonce?host=/run/postgresql"),
    ("REDIS_URL", "redis://:{}@redis.invalid:6379/0"),
    ("REDIS_URL", "rediss://payonce:{}@redis.invalid"),
    ("EMAIL_URL", "smtp+tls://payonce:{}@mail.invalid:587"),
    ("EMAIL_URL", "smtp+ssl://me@example.com:{}@mail.invalid"),
]


def read(name, url):
    """What each library that reads this setting makes of it."""
    values = CONFIGURED | {name: url, "PAYONCE_ENV_FILE": os.devnull}
    with mock.patch.dict(os.environ, values, clear=True):
        env = load_environment()
        if name == "DATABASE_URL":
            return [env.database(name)]
        if name == "EMAIL_URL":
            return [env.email_url_config(url)]
        return [kombu.Connection(env.str(name)).info(), parse_url(url)]


def assert_read_as(name, template, written, password):
    readings = [read(name, template.format(each)) for each in (written, "plain")]
    for got, plain in zip(*readings, strict=True):
        assert got == {key: password if v == "plain" else v for key, v in plain.items()}


@pytest.mark.parametrize(("name", "template"), URLS)
def test_a_password_that_would_be_misread_is_refused_with_the_cause(name, template):
    for password in (
        *("12/ab", "/ab", "ab/12", "12?ab", "12?a=b", "12/ab?c=d", "12#ab", "p@ss/ab", "p@ss?ab"),
        *("12//ab", "p@//ab", "x%cdy", "x%00y", "x[y]z", "x\ty"),
    ):
        with pytest.raises(ImproperlyConfigured, match=f"^{name} .* cut short .* %2F") as error:
            read(name, template.format(password))
        assert password not in str(error.value)


@pytest.mark.parametrize(("name", "template"), URLS)
def test_bare_punctuation_that_is_read_rightly_is_taken(name, template):
    for password in ("p@ss", "two words", "100%", "5%z", "a:b", "a+b=c&d,e!$", "clé"):
        assert_read_as(name, template, password, password)


@settings(max_examples=150)
@given(
    st.sampled_from(URLS), st.lists(st.sampled_from([*"/#?@% :;[]=&,+é", "12", "x"]), min_size=1)
)
def test_any_password_is_read_whole_or_refused_and_works_once_encoded(url, pieces):
    password = "".join(pieces).replace("%12", "%x")
    assert_read_as(*url, quote(password, safe=""), password)
    try:
        assert_read_as(*url, password, password)
    except ImproperlyConfigured as refusal:
        assert "percent-encoded" in str(refusal)  # noqa: PT017


@pytest.mark.parametrize(
    ("url", "host", "port", "name"),
    [
        ("postgres:///pay", "", "", "pay"),
        ("postgresql://u@/pay?host=/run/postgresql@17&port=5432", "", "", "pay"),
        ("postgresql:////run/postgresql@17/pay", "/run/postgresql@17", "", "pay"),
        ("postgresql://u:p@//run/postgresql@17/pay", "/run/postgresql@17", "", "pay"),
        ("postgresql://u:p@//cloudsql/a:b:c/pay", "/cloudsql/a:b:c", "", "pay"),
        ("postgresql://u:p@%2Frun%2FPg/pay", "/run/Pg", "", "pay"),
        ("postgresql://u:p@[::1]:5433/pay", "::1", 5433, "pay"),
        ("postgresql://u:p@a,b/pay", "a,b", "", "pay"),
        ("postgresql://u:p@a,b:5433/pay", "a,b", 5433, "pay"),
        ("postgresql://u:p@a:1,b:2/pay?target_session_attrs=read-write", "a,b", "1,2", "pay"),
        ("postgresql://u:p@[::1]:1,[::2]:2/pay", "::1,::2", "1,2", "pay"),
        ("postgresql://u@azure:p@db:5432/pay@2", "db", 5432, "pay@2"),
        ("postgresql://db:5432/pay?user=me@example.com&password=12/a@b", "db", 5432, "pay"),
        ("postgresql://u:p@db/pay?sslrootcert=/etc/openssl@3/cert.pem", "db", "", "pay"),
    ],
)
def test_each_spelling_of_a_database_is_taken(url, host, port, name):
    (database,) = read("DATABASE_URL", url)
    assert (database["HOST"], database["PORT"], database["NAME"]) == (host, port, name)


def test_a_host_never_gets_its_neighbours_port():
    with pytest.raises(ImproperlyConfigured, match="give each its port"):
        read("DATABASE_URL", "postgresql://u:p@a:5433,b/pay")


def test_the_path_of_redis_s_certificate_may_have_an_at_sign():
    _, ours = read("REDIS_URL", "rediss://[::1]:6380/0?ssl_ca_certs=/etc/openssl@3/cert.pem")
    assert (ours["host"], ours["ssl_ca_certs"]) == ("::1", "/etc/openssl@3/cert.pem")


@pytest.mark.parametrize("login", ["", "me@example.com:secret@"])
@pytest.mark.parametrize("option", ["from", "_default_from_email", "SERVER_EMAIL"])
def test_a_senders_address_may_follow_the_mail_server(login, option):
    (mail,) = read("EMAIL_URL", f"smtp+tls://{login}mail.invalid:587?{option}=pay@example.com")
    assert (mail["EMAIL_HOST"], mail["EMAIL_PORT"]) == ("mail.invalid", 587)


def test_compose_gives_the_password_to_libpq_and_pastes_it_into_no_url():
    services = yaml.safe_load((CODE / "compose.yaml").read_text())["services"]
    password = services["database"]["environment"]["POSTGRES_PASSWORD"]
    for name in ("migrate", "web", "worker", "beat"):
        environment = services[name]["environment"]
        assert environment["PGPASSWORD"] == password
        assert read("DATABASE_URL", environment["DATABASE_URL"])[0]["PASSWORD"] == ""
