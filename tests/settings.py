"""The real settings, on an environment of the tests' own. Importing this starts nothing."""

import os

from sandbox.providers.catalogue import FAKES, api_urls
from tests.support import servers
from tests.support.nowhere import NOWHERE

OURS = ("PAYONCE_", *(f"{name.upper()}_" for name in FAKES), "PG", "CELERY_", "EMAIL_URL")
FOR_THE_TESTS = ("PAYONCE_SAMPLES_DIR", "PAYONCE_CHROMIUM")

for name in list(os.environ):
    if name.startswith(OURS) and name not in FOR_THE_TESTS:
        del os.environ[name]

os.environ.update(
    PAYONCE_ENV_FILE=os.devnull,
    DEBUG="0",
    SECRET_KEY="only-for-the-tests-0123456789-abcdefghijklmnopqrstuvwxyz",
    DATABASE_URL=servers.DATABASE_URL,
    REDIS_URL=servers.REDIS_URL,
    PAYONCE_PUBLIC_URL="http://testserver",
    PAYONCE_FALLBACK_EMAIL="payments@example.com",
    PAYONCE_METRICS_TOKEN="metrics-token-for-the-tests",
)
os.environ.update(api_urls(NOWHERE, list(FAKES)))
for name, fake in FAKES.items():
    os.environ.update(fake.keys.made_up(name, lambda name=name: f"{name}_in_the_tests"))

from config.settings import *  # noqa: E402, F403

# The real hasher is slow on purpose, and many tests sign in.
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
# Otherwise every new test client lists all the static files.
WHITENOISE_AUTOREFRESH = True
