import pytest
from django.db import connection


@pytest.fixture
def backup(shop, tmp_path, request):
    """A real dump in the tests that are marked slow."""
    from tests.payments.books.backups import Backup, Copy, use_database

    name = connection.settings_dict["NAME"]
    slow = request.node.get_closest_marker("slow")
    kind = Backup if slow and "deferred" not in slow.args else Copy
    yield kind(shop, tmp_path / "payonce.dump")
    use_database(name)
