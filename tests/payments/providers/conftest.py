import json

import pytest

from tests.payments.providers.scripted import ScriptedServer


@pytest.fixture
def server():
    with ScriptedServer() as server:
        yield server
        server.shutdown()


@pytest.fixture
def sample(samples):
    return lambda name: json.loads((samples / f"{name}.json").read_bytes())
