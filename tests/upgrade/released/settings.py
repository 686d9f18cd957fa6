"""The release's test settings, pointed at servers that the calling test holds."""

import json
import os

import environ

from tests.settings import *  # noqa: F403
from tests.settings import DATABASES, PAYONCE_PROVIDERS

ADDRESSES = json.loads(os.environ["UPGRADE_ADDRESSES"])

DATABASES["default"] |= environ.Env.db_url_config(ADDRESSES["database"], "config.postgres")
REDIS_URL = ADDRESSES["redis"]
PAYONCE_PUBLIC_URL = ADDRESSES["public"]
PAYONCE_SANDBOX = True
# Or each test client would begin by listing every static file.
WHITENOISE_AUTOREFRESH = True
for name, account in PAYONCE_PROVIDERS.items():
    account |= ADDRESSES["accounts"][name]
    account["api_url"] = account["api_url"].replace(ADDRESSES["nowhere"], ADDRESSES["fakes"])
