import psycopg
import pytest
import redis
from django.db import connection

from tests.support import servers


@pytest.mark.django_db
def test_django_uses_this_process_s_own_postgresql():
    with connection.cursor() as cursor:
        cursor.execute("SHOW data_directory")
        assert cursor.fetchone()[0].endswith(f"{servers.FOLDER.name}/data/postgres")


def test_a_fresh_database_is_empty(create_database):
    with psycopg.connect(create_database()) as fresh:
        assert fresh.execute("SELECT count(*) FROM pg_stat_user_tables").fetchone() == (0,)


def test_redis_listens_on_no_port(redis_url):
    with redis.Redis.from_url(redis_url) as client:
        assert client.config_get("port") == {"port": "0"}
