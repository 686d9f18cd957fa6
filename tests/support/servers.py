"""This test process's own throwaway PostgreSQL and Redis."""

import contextlib
import secrets
from pathlib import Path

from sandbox.launcher import servers
from sandbox.launcher.guard import Guard

# Named now, so that the settings can point at it, and made only if a test needs it. Not under
# TMPDIR: a socket's path must be short, and PostgreSQL's own user must be able to reach it.
FOLDER = Path("/tmp") / f"payonce-tests-{secrets.token_hex(6)}"
DATABASE_URL = servers.database_url(FOLDER, "payonce")
REDIS_URL = servers.broker_url(FOLDER)


@contextlib.contextmanager
def running_servers():
    with contextlib.ExitStack() as cleanup:
        guard = cleanup.enter_context(contextlib.closing(Guard()))
        guard.remove_at_end(FOLDER)
        FOLDER.mkdir()
        FOLDER.chmod(0o711)
        broker = servers.broker_part(guard, sockets=FOLDER, log=FOLDER / "broker.log")
        data = FOLDER / "data"
        data.mkdir()
        data.chmod(0o711)
        database = servers.database_part(
            guard, folder=data, sockets=FOLDER, log=FOLDER / "database.log", fsync=False
        )
        for part in (database, broker):
            part.start()
            cleanup.callback(part.wait_until_stopped, 10)
            cleanup.callback(part.ask_to_stop)
        for part in (database, broker):
            part.wait_until_ready()
        yield


def create_database():
    return servers.create_database(FOLDER, f"db_{secrets.token_hex(6)}")
