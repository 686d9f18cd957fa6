import os
from unittest import mock

import pytest
from django.core.exceptions import ImproperlyConfigured

from config.accounts import read_accounts


def accounts(**variables):
    with mock.patch.dict(os.environ, variables, clear=True):
        return read_accounts()


@pytest.mark.parametrize("typed", ["wave_ci,paystack_gh", " WAVE_CI, paystack_gh,wave,wave_ci,"])
def test_an_account_has_its_providers_variables_under_its_own_name(typed):
    read = accounts(
        PAYONCE_ACCOUNTS=typed, WAVE_API_KEY="a", WAVE_CI_API_KEY="b", PAYSTACK_GH_SECRET_KEY="c"
    )
    assert list(read) == ["stripe", "paystack", "flutterwave", "wave", "wave_ci", "paystack_gh"]
    assert (read["wave"]["secret_key"], read["wave_ci"]["secret_key"]) == ("a", "b")
    assert read["wave_ci"]["api_url"] == "https://api.wave.com"
    assert (read["paystack_gh"]["webhook_secret"], read["paystack"]["secret_key"]) == ("c", "")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("PAYONCE_ACCOUNTS", value) for value in ("abidjan", "wave-ci", "wave_", "waves_ci")),
        *(("WAVE_COUNTRIES", value) for value in ("Senegal", "SN;CI", "XX")),
    ],
)
def test_a_bad_name_or_country_is_refused_by_its_variable(name, value):
    with pytest.raises(ImproperlyConfigured, match=name):
        accounts(**{name: value})
