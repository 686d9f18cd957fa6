import gc
import os
import shutil
from pathlib import Path

import pytest
from django.db import connection
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

from tests.support import servers

pytest_plugins = ["tests.support.matrix", "tests.support.shop"]
# Here, because tests in other folders import these first.
pytest.register_assert_rewrite(
    "tests.payments.books.reading", "tests.payments.books.backups", "tests.payments.balances.steps"
)

IN_CI = bool(os.environ.get("CI"))
_FILLED_BY_MIGRATE = {
    "django_content_type",
    "auth_permission",
}

# Seeded, and with no limit on time: a result must not depend on luck or on the machine's load.
hypothesis_settings.register_profile(
    "payonce", deadline=None, derandomize=True, suppress_health_check=[HealthCheck.too_slow]
)
hypothesis_settings.load_profile("payonce")


def pytest_collection_finish():
    # The collector need not look again and again at all that has been imported.
    gc.freeze()
    gc.set_threshold(100_000)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_if_skipped_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_if_skipped_in_ci((yield))


def _fail_if_skipped_in_ci(report):
    if IN_CI and report.skipped:
        report.outcome = "failed"
        report.longrepr = f"Every test must run in CI, but this one was skipped: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def throwaway_servers():
    with servers.running_servers():
        yield


@pytest.fixture(scope="session")
def django_db_modify_db_settings(throwaway_servers):
    """pytest-django asks for this before it makes its database, so the servers start only then."""


@pytest.fixture(scope="session")
def django_db_setup(django_db_setup, django_db_blocker):
    # The books refuse TRUNCATE, which is how Django clears up after a transactional test.
    with django_db_blocker.unblock(), connection.cursor() as cursor:
        cursor.execute(
            "SELECT tgrelid::regclass, tgname FROM pg_trigger WHERE tgname LIKE '%never_emptied%'"
        )
        for table, trigger in cursor.fetchall():
            cursor.execute(f'ALTER TABLE {table} DISABLE TRIGGER "{trigger}"')
    yield
    # A thread of the live server can leave its connection open, which would stop the DROP.
    with django_db_blocker.unblock(), connection.cursor() as cursor:
        cursor.execute(
            "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity "
            "WHERE datname = current_database() AND pid <> pg_backend_pid()"
        )


@pytest.fixture
def transactional_db(django_db_setup, django_db_blocker):
    """As pytest-django's, whose flush takes a tenth of a second to make the permissions again."""
    with django_db_blocker.unblock():
        yield
        tables = sorted(set(connection.introspection.django_table_names()) - _FILLED_BY_MIGRATE)
        with connection.cursor() as cursor:
            # This role fires no trigger, so the books and the foreign keys allow it.
            deletions = "".join(f"DELETE FROM {table};" for table in tables)
            cursor.execute(f"SET LOCAL session_replication_role = replica; {deletions}")


@pytest.fixture(scope="session")
def redis_url(throwaway_servers):
    """The broker that the settings point at, spelt for `redis.Redis.from_url`."""
    return servers.REDIS_URL.replace("redis+socket://", "unix://")


@pytest.fixture(scope="session")
def create_database(throwaway_servers):
    """A function that makes an empty database and returns its URL."""
    return servers.create_database


@pytest.fixture(scope="session")
def samples():
    folder = os.environ.get("PAYONCE_SAMPLES_DIR")
    if not folder:
        pytest.skip("needs the public sample payloads: set PAYONCE_SAMPLES_DIR to their folder")
    assert Path(folder).is_dir(), f"PAYONCE_SAMPLES_DIR is not a folder: {folder}"
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def chromium_path():
    names = (os.environ.get("PAYONCE_CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    for path in filter(None, map(shutil.which, names)):
        return path
    pytest.skip("needs a browser: install Chromium, or set PAYONCE_CHROMIUM to its path")
