"""Two copies of the migrated database: `upgraded` is only read, and on `finished` workers ran."""

import contextlib
from urllib.parse import urlsplit

import psycopg
import pytest
from django.conf import settings
from django.contrib.contenttypes.models import ContentType
from django.db import connection
from django.test import override_settings

from sandbox.launcher.servers import database_url
from tests.support import servers
from tests.support.nowhere import NOWHERE
from tests.upgrade import release
from tests.upgrade.shop import ReturningShop, command
from tests.upgrade.worker import Worker
from tests.webhooks.servers import Receiver, serving

PUBLIC_URL = "https://pay.example.com"


@pytest.fixture(scope="module")
def release_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    release.unpack(folder)
    return folder


@pytest.fixture(scope="module")
def receiver():
    """The shop's server, which outlives the release."""
    application = Receiver()
    with serving(application) as application.server:
        yield application


@pytest.fixture(scope="module")
def database(create_database):
    name = urlsplit(create_database()).path.lstrip("/")
    yield name
    for copy in (name, f"{name}_finished"):
        _administer(f"DROP DATABASE IF EXISTS {copy} WITH (FORCE)")


@pytest.fixture(scope="module")
def record(release_folder, database, fake_providers, receiver):
    """What the release made and answered: see `released/recording.py`."""
    fake_providers.reset(wipe=True)
    fake_providers.webhooks(copies=0)
    fake_providers.configure(settle_seconds=0)
    return release.fill(
        release_folder,
        database=database_url(servers.FOLDER, database),
        redis=servers.REDIS_URL,
        fakes=fake_providers.url,
        public=PUBLIC_URL,
        receiver=receiver.url,
        nowhere=NOWHERE,
        accounts=settings.PAYONCE_PROVIDERS,
    )


@pytest.fixture(scope="module")
def migrated(record, database, fake_providers, django_db_blocker):
    providers = {
        name: {**account, "api_url": account["api_url"].replace(NOWHERE, fake_providers.url)}
        for name, account in settings.PAYONCE_PROVIDERS.items()
    }
    with (
        django_db_blocker.unblock(),
        override_settings(
            PAYONCE_PROVIDERS=providers,
            PAYONCE_PUBLIC_URL=PUBLIC_URL,
            # Only in its sandbox does the service deliver to a server on loopback.
            PAYONCE_SANDBOX=True,
            # Or each test client would begin by listing every static file.
            WHITENOISE_AUTOREFRESH=True,
        ),
        Worker().taking_messages() as worker,
    ):
        with _using(database):
            command("migrate")
            shop = ReturningShop(fake_providers, record, worker)
        _administer(f"CREATE DATABASE {database}_finished TEMPLATE {database}")
        yield shop


@pytest.fixture(scope="module")
def moved_since(migrated, record, database):
    """Runs the workers, and gives the refunds and payouts that left meanwhile."""
    shop = migrated
    before = {row["id"] for row in shop.sandbox.movements()}
    with _using(f"{database}_finished"):
        # The sweeps come first, since they must find all the work even if Redis was emptied.
        shop.pass_time(seconds=61)
        shop.settle(2, minutes=10)
        shop.worker.run(record["messages"])
        shop.settle(1, hours=2)
    return [row for row in shop.sandbox.movements() if row["id"] not in before]


@pytest.fixture
def upgraded(migrated, database):
    with _using(database):
        yield migrated
    migrated.worker.waiting.clear()


@pytest.fixture
def finished(migrated, moved_since, database):
    with _using(f"{database}_finished"):
        yield migrated


@contextlib.contextmanager
def _using(database):
    def switch(name):
        connection.close()
        connection.settings_dict["NAME"] = name
        ContentType.objects.clear_cache()

    usual = connection.settings_dict["NAME"]
    switch(database)
    try:
        yield
    finally:
        switch(usual)


def _administer(statement):
    with psycopg.connect(database_url(servers.FOLDER, "postgres"), autocommit=True) as postgres:
        postgres.execute(statement)
