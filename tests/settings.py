"""The real settings, on an environment of the tests' own. Importing this starts nothing."""

import os

from tests.support import servers
from tests.support.nowhere import NOWHERE

OURS = ("PAYONCE_", "STRIPE_", "PAYSTACK_", "FLUTTERWAVE_", "WAVE_", "PG", "CELERY_", "EMAIL_URL")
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
    STRIPE_API_URL=f"{NOWHERE}/stripe",
    STRIPE_SECRET_KEY="sk_test_stripe",
    STRIPE_WEBHOOK_SECRET="whsec_stripe",
    PAYSTACK_API_URL=f"{NOWHERE}/paystack",
    PAYSTACK_SECRET_KEY="sk_test_paystack",
    FLUTTERWAVE_API_URL=f"{NOWHERE}/flutterwave/v3",
    FLUTTERWAVE_SECRET_KEY="FLWSECK_TEST-flutterwave-X",
    FLUTTERWAVE_WEBHOOK_SECRET="flutterwave-webhook-secret",
    WAVE_API_URL=f"{NOWHERE}/wave",
    WAVE_API_KEY="wave_sn_test_key",
    WAVE_WEBHOOK_SECRET="wave_sn_WHS_secret",
)

from config.settings import *  # noqa: E402, F403

# The real hasher is slow on purpose, and many tests sign in.
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
# Otherwise every new test client lists all the static files.
WHITENOISE_AUTOREFRESH = True
