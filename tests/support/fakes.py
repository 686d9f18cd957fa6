"""The fake providers in a process of their own. Their webhooks go nowhere until told where."""

import os

from sandbox.providers.process import running
from tests.support.nowhere import NOWHERE


def running_fakes(folder, environment=None):
    return running(folder, NOWHERE, os.environ | (environment or {}))
