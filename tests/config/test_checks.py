import secrets

import pytest
from django.core import checks


def refusals():
    found = checks.run_checks(tags=[checks.Tags.security])
    return [(error.id, error.hint) for error in found if error.id.startswith("payonce.")]


def change(settings, provider, **values):
    providers = settings.PAYONCE_PROVIDERS
    settings.PAYONCE_PROVIDERS = providers | {provider: providers[provider] | values}


@pytest.mark.parametrize("key", [secrets.token_hex, secrets.token_urlsafe])
def test_a_random_secret_key_passes(settings, key):
    settings.SECRET_KEY = key(32)
    assert refusals() == []


def test_debug_is_refused_except_in_the_sandbox(settings):
    settings.DEBUG = True
    assert [code for code, _ in refusals()] == ["payonce.E001"]
    settings.PAYONCE_SANDBOX = True
    assert refusals() == []


@pytest.mark.parametrize(
    "key",
    ["secret", "ab" * 40, "django-insecure-0123456789abcdefghijklmnop", "please-change-me" * 4],
)
def test_a_weak_secret_key_is_refused(settings, key):
    settings.SECRET_KEY = key
    assert [code for code, _ in refusals()] == ["payonce.E002"]


@pytest.mark.parametrize("provider", ["stripe", "flutterwave", "wave"])
@pytest.mark.parametrize("secret", ["", ", "])
def test_a_provider_needs_a_webhook_secret_unless_it_is_off(settings, provider, secret):
    change(settings, provider, webhook_secret=secret)
    [(code, hint)] = refusals()
    assert code == "payonce.E003"
    assert f"{provider.upper()}_WEBHOOK_SECRET" in hint
    change(settings, provider, secret_key="")
    assert refusals() == []


def test_sandbox_mode_cannot_be_put_on_a_live_key(settings):
    change(settings, "stripe", secret_key="sk_live_1")
    assert refusals() == []
    settings.PAYONCE_SANDBOX = True
    assert [code for code, _ in refusals()] == ["payonce.E004"]
