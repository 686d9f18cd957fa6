import os

import pytest

from payments.providers.registry import variable_of
from payments.representations import shared
from tests.support.fakes import running_fakes
from tests.support.shop import PROVIDERS


@pytest.fixture(scope="module")
def other_fakes(tmp_path_factory):
    variables = [variable_of(name, "secret_key") for name in PROVIDERS]
    keys = {variable: f"{os.environ[variable]}2" for variable in variables}
    with running_fakes(tmp_path_factory.mktemp("other"), keys) as sandbox:
        yield sandbox


@pytest.fixture
def elsewhere(other_fakes):
    """Other accounts at the four providers, with books of their own."""
    other_fakes.reset(wipe=True)
    other_fakes.webhooks(copies=0)
    other_fakes.configure(settle_seconds=0)
    return other_fakes


@pytest.fixture
def set_account(shop, settings):
    """Give an account the key that opens its provider's account in `books`."""
    settings.PAYONCE_SECOND_FACTOR = False
    first = dict(settings.PAYONCE_PROVIDERS)

    def set_account(name, books, **values):
        like = first[name.partition("_")[0]]
        account = {
            **like,
            "api_url": like["api_url"].replace(shop.sandbox.url, books.url),
            "secret_key": like["secret_key"] + ("" if books is shop.sandbox else "2"),
            **values,
        }
        settings.PAYONCE_PROVIDERS = {**settings.PAYONCE_PROVIDERS, name: account}
        # The API's fields are built once, with the accounts' names.
        shared.cache_clear()

    yield set_account
    shared.cache_clear()
