"""The suite that ships with PayOnce, run on every adapter as another package runs it on its own."""

import pytest

from payments.providers.registry import ADAPTERS
from payonce_contracts import *  # noqa: F403
from payonce_contracts.promises import faults

PROVIDERS = list(ADAPTERS)

pytest.mark.slow(faults.test_a_call_that_outlasts_its_time_is_unknown)
