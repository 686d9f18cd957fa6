import pytest


def mostly_slow(values, quick=1):
    """Parameters of which `make test` runs the first few, and `make test-slow` the rest."""
    values = list(values)
    return [*values[:quick], *(pytest.param(v, marks=pytest.mark.slow) for v in values[quick:])]
