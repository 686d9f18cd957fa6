"""The service's own settings, middleware and database back end, serving only the bare view."""

from config.settings import *  # noqa: F403
from config.settings import INSTALLED_APPS

INSTALLED_APPS += ["tests.benchmarks.bare"]
ROOT_URLCONF = "tests.benchmarks.bare.urls"
