"""The tests that every adapter passes against its fake. They need pytest, and no database.

A test module runs them all with two lines:

    from payonce_contracts import *

    PROVIDERS = ["acme"]
"""
# ruff: noqa: E402, F403

import pytest

pytest.register_assert_rewrite(__name__ + ".counter", __name__ + ".promises")

from payonce_contracts.fixtures import *
from payonce_contracts.promises.amounts import *
from payonce_contracts.promises.balances import *
from payonce_contracts.promises.declarations import *
from payonce_contracts.promises.disputes import *
from payonce_contracts.promises.faults import *
from payonce_contracts.promises.links import *
from payonce_contracts.promises.lists import *
from payonce_contracts.promises.money_out import *
from payonce_contracts.promises.movements import *
from payonce_contracts.promises.webhooks import *
from payonce_contracts.selection import pytest_generate_tests as pytest_generate_tests
