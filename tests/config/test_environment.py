import json
import os
import runpy
import ssl
from unittest import mock

import kombu
import pytest
from django.core.exceptions import ImproperlyConfigured
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from config.environment import load_environment, read_env_file
from sandbox.launcher.stack import CODE

CONFIGURED = {
    "DATABASE_URL": "postgresql://payonce:hunter2@db.invalid:5432/payonce",
    "REDIS_URL": "redis://redis.invalid:6379/0",
    "SECRET_KEY": "hunter2",
    "PAYONCE_PUBLIC_URL": "https://pay.example.com/",
}


@pytest.fixture(autouse=True)
def env_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with mock.patch.dict(os.environ, CONFIGURED, clear=True):
        yield tmp_path / ".env"


@pytest.mark.parametrize(
    "saved",
    [
        b"A=sk_1\nB=x y",
        b"A=sk_1\r\nB=x y\r\n",
        b"\xef\xbb\xbfA=sk_1\nB=x y\n",
        b"  A = sk_1  \nB\t=\tx y\n",
        "A=sk_1\N{NO-BREAK SPACE}\nB=x y".encode(),
        b"A=\"sk_1\"\nB = 'x y'\n",
        b"# keys\n\nexport A=sk_1 # test\nB='x y' # it's quoted\n",
    ],
)
def test_a_file_means_the_same_however_it_was_saved(env_file, saved):
    env_file.write_bytes(saved)
    assert read_env_file() == {"A": "sk_1", "B": "x y"}


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_a_file_in_another_encoding_is_refused_for_that(env_file, encoding):
    env_file.write_text("A=clé\r\n", encoding=encoding)
    with pytest.raises(
        ImproperlyConfigured, match=r"UTF-16 or another encoding\. Save it as UTF-8"
    ):
        read_env_file()


@pytest.mark.parametrize(
    ("written", "value"),
    [
        (r"a\nb\\c", r"a\nb\\c"),
        (r"'a\nb\\c\'", "a\\nb\\\\c\\"),
        (r'"a\nb\\c\"d"', r'a\nb\c"d'),
        ('"${HOME} #1"', "${HOME} #1"),
        ("#1", "#1"),
    ],
)
def test_a_secret_is_neither_unescaped_nor_expanded(env_file, written, value):
    env_file.write_text(f"A={written}")
    assert read_env_file() == {"A": value}


def test_an_unclosed_quote_does_not_swallow_the_next_line(env_file):
    env_file.write_text('\n\nA="1\nB=2"\n')
    with pytest.raises(ImproperlyConfigured, match="line 3"):
        read_env_file()


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text(st.characters(min_codepoint=33, max_codepoint=126), min_size=1))
def test_any_secret_survives_in_double_quotes(env_file, secret):
    env_file.write_text(f"A={json.dumps(secret)}")
    assert read_env_file() == {"A": secret}


def test_a_secret_keeps_its_dollar_and_its_hash(env_file):
    env_file.write_text("STRIPE_WEBHOOK_SECRET=$a#b=c\nWAVE_API_KEY= # not yet")
    env = load_environment()
    assert env.str("STRIPE_WEBHOOK_SECRET") == "$a#b=c"
    assert env.str("WAVE_API_KEY", "off") == "off"


@pytest.mark.parametrize("line", ["hunter2", 'A="hunter2', "A: hunter2", "A=“hunter2”", "A=\0"])
def test_a_broken_line_is_named_by_its_number_and_never_shown(env_file, line):
    env_file.write_text(f"B=1\n{line}\n")
    with pytest.raises(ImproperlyConfigured, match=r"\.env, line 2") as error:
        read_env_file()
    assert "hunter2" not in str(error.value)


@pytest.mark.parametrize("saved", ["A=1\nA=", "A=\nA=1", "A=1\nA='' # later", 'A=1\nA="1"'])
def test_a_blank_or_repeated_line_changes_nothing(env_file, saved):
    env_file.write_text(saved)
    assert read_env_file() == {"A": "1"}


def test_two_values_for_one_name_are_refused_with_their_lines(env_file):
    env_file.write_text("A=hunter2\nA=\nB=1\nA=hunter3\n")
    with pytest.raises(ImproperlyConfigured, match="lines 1 and 4: A has two") as error:
        read_env_file()
    assert "hunter" not in str(error.value)


def test_the_template_gives_no_address_to_send_customers_to(env_file):
    env_file.write_text((CODE / ".env.example").read_text())
    del os.environ["PAYONCE_PUBLIC_URL"]
    with pytest.raises(ImproperlyConfigured, match="Set PAYONCE_PUBLIC_URL"):
        load_environment()


@pytest.mark.parametrize("caller", ["API_KEY", "CLIENT_TOKEN"])
def test_a_rate_limit_is_read_under_its_documented_name(caller):
    name = f"PAYONCE_{caller}_REQUESTS_PER_MINUTE"
    os.environ[name] = "7"
    assert runpy.run_path(CODE / "config/settings.py")[name] == 7


def test_the_time_zone_is_the_businesss_alone():
    assert runpy.run_path(CODE / "config/settings.py")["PAYONCE_TIME_ZONE"] == "UTC"
    os.environ["PAYONCE_TIME_ZONE"] = " Africa/Lagos\n"
    values = runpy.run_path(CODE / "config/settings.py")
    assert (values["PAYONCE_TIME_ZONE"], values["TIME_ZONE"]) == ("Africa/Lagos", "UTC")


@pytest.mark.parametrize("name", ["Dakar", "Africa", "africa/dakar", "+01:00", "../UTC"])
def test_a_time_zone_that_does_not_exist_is_refused(name):
    os.environ["PAYONCE_TIME_ZONE"] = name
    with pytest.raises(ImproperlyConfigured, match=r"PAYONCE_TIME_ZONE must be .* Africa/Dakar"):
        load_environment()


def test_the_environment_wins_over_the_file(env_file):
    env_file.write_text("SECRET_KEY=from-the-file\nPAYONCE_LEASE_SECONDS=7")
    env = load_environment()
    assert (env.str("SECRET_KEY"), env.float("PAYONCE_LEASE_SECONDS")) == ("hunter2", 7)


def test_a_blank_value_gives_the_default_and_a_pasted_newline_is_dropped():
    os.environ.update(PAYONCE_LEASE_SECONDS=" ", STRIPE_SECRET_KEY="sk_test_1\n")
    env = load_environment()
    assert env.float("PAYONCE_LEASE_SECONDS", 60) == 60
    assert env.str("STRIPE_SECRET_KEY") == "sk_test_1"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DATABASE_URL", "sqlite:///hunter2.db"),
        ("DATABASE_URL", "postgresql://payonce:hunter2/x@db/payonce"),
        ("DATABASE_URL", "postgresql://payonce:hunter2#x@db/payonce"),
        ("DATABASE_URL", "postgresql://payonce:hunter2@db"),
        ("REDIS_URL", "localhost:6379"),
        ("REDIS_URL", "redis://:hunter2@redis/zero"),
        ("REDIS_URL", "redis://:hunter2@redis/0?db=1"),
        ("REDIS_URL", "redis://:hunter2@redis/0?ssl_cert_reqs=required"),
        ("REDIS_URL", "rediss://:hunter2@redis/0?ssl_cert_reqs=REQUIRED"),
        ("REDIS_URL", "rediss://:hunter2@redis/0?visibility_timeout=60"),
        ("REDIS_URL", "redis+socket:///redis.sock?virtual_host=one"),
        ("PAYONCE_PUBLIC_URL", "pay.example.com"),
        ("PAYONCE_PUBLIC_URL", "https://example.com/pay"),
        ("STRIPE_API_URL", "https://"),
        ("STRIPE_SECRET_KEY", '"sk_test_hunter2"'),
        ("PAYONCE_FALLBACK_EMAIL", "payments"),
        ("PAYONCE_LEASE_SECONDS", "60s"),
        ("PAYONCE_LEASE_SECONDS", "1,5"),
        ("PAYONCE_SWEEP_SECONDS", "0"),
        ("PAYONCE_API_KEY_REQUESTS_PER_MINUTE", "60,000"),
        ("DEBUG", "maybe"),
    ],
)
def test_a_malformed_setting_is_named_and_never_shown(name, value):
    os.environ[name] = value
    with pytest.raises(ImproperlyConfigured, match=f"^{name} must be") as error:
        load_environment()
    assert "hunter2" not in str(error.value)


def test_redis_over_tls_has_its_certificate_checked():
    os.environ["REDIS_URL"] = "rediss://redis.invalid/0"
    broker = kombu.Connection(load_environment().str("REDIS_URL"))
    assert broker.ssl == {"ssl_cert_reqs": ssl.CERT_REQUIRED}


@pytest.mark.parametrize(
    "url",
    [
        "rediss://redis.invalid/0?ssl_cert_reqs=CERT_REQUIRED&ssl_ca_certs=%2Fetc%2Fca.pem",
        "redis+socket:///run/redis.sock?virtual_host=1",
    ],
)
def test_celery_s_own_spellings_of_a_redis_url_are_taken(url):
    os.environ["REDIS_URL"] = url
    assert load_environment().str("REDIS_URL") == url


def test_a_sandbox_s_settings_replace_all_others(env_file, tmp_path):
    sandbox = CONFIGURED | {"DATABASE_URL": "postgresql:///sandbox"}
    (tmp_path / "environment.json").write_text(json.dumps(sandbox))
    env_file.write_text("WAVE_SIGNING_SECRET=production")
    os.environ.update(PAYONCE_DATA_DIR=str(tmp_path), STRIPE_SECRET_KEY="sk_live_1")
    env = load_environment()
    assert env.str("DATABASE_URL") == "postgresql:///sandbox"
    assert env.str("STRIPE_SECRET_KEY", "") == env.str("WAVE_SIGNING_SECRET", "") == ""


def test_a_command_for_a_stopped_sandbox_never_falls_back_on_production(tmp_path):
    os.environ["PAYONCE_DATA_DIR"] = str(tmp_path)
    with pytest.raises(ImproperlyConfigured, match="No sandbox is running"):
        load_environment()
