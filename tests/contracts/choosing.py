"""The tests here are of what is particular to a provider. `test_suite.py` runs the rest."""

import pytest


def only(*names):
    return pytest.mark.parametrize("counter", names, indirect=True)


the_four = only("stripe", "paystack", "flutterwave", "wave")
