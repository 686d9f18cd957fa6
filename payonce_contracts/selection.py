"""Which tests apply to a provider. What its adapter and its fake declare decides, not its name."""

import pytest

from payments.providers.interface import Provider
from payments.providers.registry import ADAPTERS
from sandbox.providers.catalogue import FAKES


class Declared:
    def __init__(self, name):
        for found, group in [(ADAPTERS, "payonce.providers"), (FAKES, "payonce.fakes")]:
            if name not in found:
                pytest.fail(
                    f"No installed package has the entry point {name!r} in {group}.", pytrace=False
                )
        self.name = name
        self.adapter_class, self.rules, self.fake = (
            ADAPTERS[name],
            ADAPTERS[name].rules,
            FAKES[name],
        )
        self.has_balance = self.adapter_class.read_balances is not Provider.read_balances
        self.has_movements = self.adapter_class.list_movements is not Provider.list_movements
        self.money_out = ["refund", *(["payout"] if self.rules.payouts else [])]


def needs(condition):
    """Run a test only for the providers of whose `Declared` this holds."""

    def note(test):
        test.needs = [*getattr(test, "needs", []), condition]
        return test

    return note


def each(argument, values):
    """Run a test with each of `values(declared)` as this argument."""

    def note(test):
        test.each = argument, values
        return test

    return note


with_payouts = needs(lambda provider: provider.rules.payouts)
in_each_currency = each("currency", lambda provider: provider.fake.wire_amounts)


def pytest_generate_tests(metafunc):
    if "counter" not in metafunc.fixturenames:
        return
    names = getattr(metafunc.module, "PROVIDERS", None)
    if not names or isinstance(names, str):
        pytest.fail(
            'List the providers to test in this module: PROVIDERS = ["acme"]', pytrace=False
        )
    test = metafunc.function
    conditions = getattr(test, "needs", [])
    providers = [one for one in map(Declared, names) if all(holds(one) for holds in conditions)]
    if hasattr(test, "each"):
        argument, values = test.each
        cases = [(one.name, value) for one in providers for value in values(one)]
        metafunc.parametrize(("counter", argument), cases, indirect=["counter"])
    else:
        metafunc.parametrize("counter", [one.name for one in providers], indirect=True)
