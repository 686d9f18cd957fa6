import pytest

from tests.sandbox.drill.running import Mutant


@pytest.fixture
def mutant(tmp_path):
    return Mutant(tmp_path)
