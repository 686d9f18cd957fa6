import pytest
from django.db import connection


@pytest.fixture
def backup(shop, tmp_path, request):
    """A real dump in the slow tests."""
    from tests.payments.books.backups import Backup, Copy, use_database

    name = connection.settings_dict["NAME"]
    kind = Backup if request.node.get_closest_marker("slow") else Copy
    yield kind(shop, tmp_path / "payonce.dump")
    use_database(name)
