import pytest

from tests.payments.books.conftest import backup  # noqa: F401


@pytest.fixture(autouse=True)
def _empty_accounts_that_charge(request):
    if "shop" in request.fixturenames:
        request.getfixturevalue("shop").sandbox.configure(opening_float=0, fee_bps=100)
