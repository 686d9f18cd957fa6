"""The steps of docs/restore.md, with a real dump restored into a new database."""

import subprocess
from urllib.parse import urlsplit

from django.db import connection

from sandbox.launcher.binaries import find_postgres
from sandbox.launcher.servers import database_url
from tests.payments.books.reading import assert_true_books, reconciled, succeeds
from tests.support import servers


class Backup:
    def __init__(self, shop, file):
        self.shop, self.file = shop, file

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


def use_database(name):
    connection.close()
    connection.settings_dict["NAME"] = name
