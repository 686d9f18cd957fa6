"""Three ways for a running stack's database to go back in time.

Each is taken when it is made. Inside `restoring()` the service is out, and the database that it
is about to get can be reached. After it the service runs on that database, and was told nothing.
"""

import contextlib
import secrets
import shutil
import subprocess
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from sandbox.launcher import servers
from sandbox.launcher.binaries import find_postgres
from tests.faults.database import Database
from tests.support.waiting import wait_until

SERVICE = ("web", "worker", "beat")


def postgres_tool(program, *arguments):
    subprocess.run([find_postgres() / program, *arguments], check=True)


def sockets_of(stack):
    return Path(parse_qs(urlsplit(stack.database_url).query)["host"][0]).parent


def _data_folder(stack):
    command = stack.parts["database"].command
    return Path(command[command.index("-D") + 1])


def _new_path(stack):
    return stack.folder / f"backup_{secrets.token_hex(3)}"


class Dump:
    """Restored into a new database, which takes the old one's name. Redis stays as it is."""

    def __init__(self, stack, guard):
        self._stack, self._file = stack, _new_path(stack)
        postgres_tool("pg_dump", "--format=custom", f"--file={self._file}", stack.database_url)

    @contextlib.contextmanager
    def restoring(self):
        stack, sockets = self._stack, sockets_of(self._stack)
        stack.stop(*SERVICE)
        Database(servers.database_url(sockets, "postgres")).query("DROP DATABASE payonce (FORCE)")
        url = servers.create_database(sockets, "payonce")
        postgres_tool(
            "pg_restore", "--single-transaction", "--no-owner", f"--dbname={url}", self._file
        )
        yield Database(url)
        stack.start(*SERVICE)


class CopiedFolder:
    """Redis is emptied too, so that only the providers' lists can tell it from a restart."""

    def __init__(self, stack, guard):
        self._stack, self._copy = stack, _new_path(stack)
        stack.stop("database")
        subprocess.run(["cp", "-a", _data_folder(stack), self._copy], check=True)
        stack.start("database")

    @contextlib.contextmanager
    def restoring(self):
        stack = self._stack
        stack.stop(*SERVICE)
        stack.stop("database", "broker")
        shutil.rmtree(_data_folder(stack))
        self._copy.rename(_data_folder(stack))
        stack.start("database", "broker")
        yield Database(stack.database_url)
        stack.start(*SERVICE)


class LaggingReplica:
    """It streams, falls behind, and takes over the dead primary's address. Nothing is restarted."""

    def __init__(self, stack, guard):
        self._stack, self._folder = stack, _new_path(stack)
        data, owner = self._folder / "postgres", _data_folder(stack).stat()
        sockets = self._folder / "sockets"
        sockets.mkdir(parents=True)
        options = ("--write-recovery-conf", "--checkpoint=fast", "--no-sync", "--no-manifest")
        postgres_tool("pg_basebackup", *options, "-D", data, "-d", stack.database_url)
        subprocess.run(["chown", "-R", f"{owner.st_uid}:{owner.st_gid}", self._folder], check=True)
        self._server = servers.database_part(
            guard, folder=self._folder, sockets=sockets, log=stack.log("database"), fsync=False
        )
        self._server.start()
        self._server.wait_until_ready()
        self._replica = replica = Database(servers.database_url(sockets, "payonce"))

        streamed = "SELECT pg_last_wal_replay_lsn() >= %s::pg_lsn FROM pg_stat_wal_receiver"
        position = Database(stack.database_url).value("SELECT pg_current_wal_lsn()::text")
        wait_until(lambda: replica.query(streamed, position) == [(True,)])
        replica.query("ALTER SYSTEM SET primary_conninfo = ''")
        replica.query("SELECT pg_reload_conf()")
        wait_until(lambda: not replica.query("SELECT pid FROM pg_stat_wal_receiver"))

    @contextlib.contextmanager
    def restoring(self):
        self._stack.kill("database")
        self._stack.parts["database"] = self._server
        assert self._replica.value("SELECT pg_promote()")
        yield self._replica
        address = sockets_of(self._stack) / "postgres/.s.PGSQL.5432"
        address.unlink(missing_ok=True)
        address.symlink_to(self._folder / "sockets/postgres" / address.name)
