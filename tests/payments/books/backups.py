"""The steps of docs/restore.md, with a real dump restored into a new database."""

import secrets
import subprocess
from urllib.parse import urlsplit

import psycopg
from django.db import connection

from sandbox.launcher.binaries import find_postgres
from sandbox.launcher.servers import database_url
from tests.payments.books.reading import assert_true_books, reconciled, succeeds
from tests.support import servers


class Backup:
    def __init__(self, shop, file):
        self.shop, self.file = shop, file
        shop.may_be_restored = True
        shop.work()

    def take(self):
        url = database_url(servers.FOLDER, connection.settings_dict["NAME"])
        self._run("pg_dump", "--format=custom", f"--file={self.file}", url)

    def restore(self):
        """Lose all since the backup: rows, webhooks already answered, and Stripe's keys."""
        self.shop.webhooks()
        self.shop.sandbox.forget_keys()
        url = servers.create_database()
        self._run("pg_restore", "--single-transaction", "--no-owner", f"--dbname={url}", self.file)
        use_database(urlsplit(url).path.lstrip("/"))

    def recover(self, *, unmatched=False, then_the_shop=lambda: None):
        self.restore()
        succeeds("pause")
        self.shop.settle(rounds=1)
        assert "not checked: 0" in reconciled(status=1) if unmatched else reconciled()
        result = then_the_shop()
        succeeds("verify_books")
        succeeds("resume")
        self.shop.settle()
        reconciled()
        assert_true_books(self.shop.sandbox)
        assert self.shop.cases() == []
        return result

    def _run(self, program, *arguments):
        subprocess.run([find_postgres() / program, *arguments], check=True)


class Copy(Backup):
    """A copy made by the server, which is far quicker than a dump, and as much another database."""

    def take(self):
        self.name, original = f"db_{secrets.token_hex(6)}", connection.settings_dict["NAME"]
        connection.close()
        with psycopg.connect(database_url(servers.FOLDER, "postgres"), autocommit=True) as server:
            # A thread of an earlier test's live server can leave its connection open.
            server.execute(
                "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = %s",
                [original],
            )
            server.execute(f"CREATE DATABASE {self.name} TEMPLATE {original}")

    def restore(self):
        self.shop.webhooks()
        self.shop.sandbox.forget_keys()
        use_database(self.name)


def use_database(name):
    connection.close()
    connection.settings_dict["NAME"] = name
