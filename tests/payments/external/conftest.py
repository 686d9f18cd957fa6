import pytest

from tests.payments.books.conftest import backup  # noqa: F401
from tests.payments.external.steps import Bookkeeper


@pytest.fixture
def shop(transactional_db, sandbox):
    return Bookkeeper(sandbox)
