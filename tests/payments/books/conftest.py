import pytest
from django.db import connection

pytest.register_assert_rewrite("tests.payments.books.reading", "tests.payments.books.backups")


@pytest.fixture
def backup(shop, tmp_path):
    from tests.payments.books.backups import Backup, use_database

    name = connection.settings_dict["NAME"]
    yield Backup(shop, tmp_path / "payonce.dump")
    use_database(name)
