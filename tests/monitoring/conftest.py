import pytest

from payments import counters


@pytest.fixture(autouse=True)
def _nothing_counted_yet():
    counters.take_unsaved()
