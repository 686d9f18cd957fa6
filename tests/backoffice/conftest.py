import pytest

from backoffice.base import totals
from tests.backoffice.staff import Staff


@pytest.fixture(autouse=True)
def password_alone(settings):
    settings.PAYONCE_SECOND_FACTOR = False


@pytest.fixture(autouse=True)
def patient_totals(monkeypatch):
    """A busy machine must not decide whether a page has its totals."""
    monkeypatch.setattr(totals, "PATIENCE_MS", 60_000)


@pytest.fixture
def viewer(shop):
    return Staff("viewer")


@pytest.fixture
def operator(shop):
    return Staff("operator", "awa")


@pytest.fixture
def finance(shop):
    return Staff("finance", "kofi")


@pytest.fixture
def administrator(shop):
    return Staff("administrator")
