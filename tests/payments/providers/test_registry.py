import pytest

from payments.providers.interface import LookUpNotAllowed, Provider, Unavailable
from payments.providers.registry import ADAPTERS, enabled_providers, get_provider
from tests.payments.providers.scripted import make_adapter
from tests.support.nowhere import NOWHERE


def test_a_provider_without_a_key_is_off(settings):
    wave = {"api_url": f"{NOWHERE}/", "secret_key": "key\n", "webhook_secret": ""}
    settings.PAYONCE_PROVIDERS = {"wave": wave, "stripe": wave | {"secret_key": " "}}
    assert list(enabled_providers()) == ["wave"]
    assert get_provider("wave").account.secret_key == "key"
    for name in ("stripe", "nobody"):
        with pytest.raises(Unavailable, match="is off"):
            get_provider(name)


def test_an_account_has_one_adapter_whose_calls_end_inside_the_lease(settings):
    first = get_provider("stripe")
    assert enabled_providers()["stripe"] is first
    settings.PAYONCE_LEASE_SECONDS = 1000
    assert get_provider("stripe") is not first
    assert get_provider("stripe").account.timeout_seconds == 600


def test_stripe_takes_no_currency_whose_unit_is_in_doubt():
    rules = ADAPTERS["stripe"].rules
    assert "UGX" not in {**rules.payments, **rules.payouts}


@pytest.mark.parametrize(
    ("name", "live_key", "test_key"),
    [
        ("stripe", "rk_live_x", "sk_test_x"),
        ("paystack", "sk_live_x", "sk_test_x"),
        ("flutterwave", "FLWSECK-x", "FLWSECK_TEST-x"),
        ("wave", "wave_ci_prod_x", "wave_sn_test_x"),
    ],
)
def test_a_live_key_is_told_from_a_test_key(name, live_key, test_key):
    assert make_adapter(name, secret_key=live_key).live
    assert not make_adapter(name, secret_key=test_key).live


def test_an_adapter_that_sends_payouts_and_cannot_read_them_never_says_that_there_is_none():
    adapter = make_adapter("wave")
    with pytest.raises(LookUpNotAllowed):
        Provider.read_payouts(adapter, "a marker")
    with pytest.raises(LookUpNotAllowed):
        Provider.list_payouts(adapter, None, None)
