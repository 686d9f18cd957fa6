"""Two shared stacks. Each test gets every part running, and fakes with no fault armed."""

import contextlib

import pytest

from tests.faults.service import Service
from tests.support.stack import running_stack


@pytest.fixture(scope="package")
def stack_with_long_lease():
    with running_stack({"PAYONCE_LEASE_SECONDS": "300"}, webs=2) as stack:
        yield stack


@pytest.fixture(scope="package")
def stack_with_short_lease():
    with running_stack(webs=2, web_processes=1, workers=2) as stack:
        yield stack


@pytest.fixture
def service(stack_with_long_lease):
    """No deadline passes during a test: a held call stays in flight, and nothing is taken over."""
    with contextlib.closing(Service(stack_with_long_lease)) as service:
        yield service


@pytest.fixture
def brisk(stack_with_short_lease):
    """What a dead process leaves behind is taken over after five seconds."""
    with contextlib.closing(Service(stack_with_short_lease)) as service:
        yield service
