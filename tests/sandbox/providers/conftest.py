import pytest

from .harness import Fakes, Receiver


@pytest.fixture(scope="package")
def running(tmp_path_factory):
    with Receiver() as receiver, Fakes(tmp_path_factory.mktemp("fakes"), receiver) as fakes:
        yield fakes


@pytest.fixture
def fakes(running):
    running.sandbox.reset(wipe=True)
    running.receiver.answers.clear()
    return running


@pytest.fixture
def box(fakes):
    return fakes.sandbox
