import pytest


@pytest.fixture
def books(transactional_db, settings):
    """A ledger in Lagos time, with no provider to ask."""
    settings.PAYONCE_PROVIDERS = {}
    settings.PAYONCE_TIME_ZONE = "Africa/Lagos"
