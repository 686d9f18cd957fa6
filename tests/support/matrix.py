"""What `make test` leaves to `make test-slow`, besides the tests that are marked slow."""

from collections import defaultdict
from zlib import crc32

import pytest

# These open every page, action and role. The other files go into one page's details.
QUICK_PAGES = ("test_actions.py", "test_french.py", "test_pages.py", "test_roles.py")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    cases = defaultdict(list)
    for item in items:
        if "sandbox" in item.fixturenames and not item.get_closest_marker("slow"):
            cases[item.path, item.originalname].append(item)
    for (path, name), matrix in cases.items():
        # By its name, so that each provider has its share of the quick tests.
        quick = matrix[crc32(name.encode()) % len(matrix)]
        is_a_detail = path.parent.name == "backoffice" and path.name not in QUICK_PAGES
        for item in matrix:
            if is_a_detail or item is not quick:
                item.add_marker(pytest.mark.slow("deferred"))
