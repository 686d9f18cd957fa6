"""Runs a stack with the launcher of the version on PYTHONPATH, until its input ends.

`versions` starts this file by its path. It may use only what the released commit has too.
"""

import json
import os
import sys

from sandbox.launcher import servers
from sandbox.launcher.folder import claim, make_socket_folder, throwaway_folder
from sandbox.launcher.stack import Stack

# Loading it takes a restart, which would start a recovery. So it is there from the start, and off.
COUNTER = """
shared_preload_libraries = pg_stat_statements
pg_stat_statements.track = none
compute_query_id = off
"""
SHOWN = ("url", "providers_url", "api_key", "database_url", "redis_url")


def main(port):
    with throwaway_folder() as folder:
        _make_cluster(folder)
        # Each process then logs the files that it imports.
        os.environ["PYTHONVERBOSE"] = "1"
        with Stack(folder, port=port, restart=False) as stack:
            shown = {name: getattr(stack, name) for name in SHOWN}
            shown["pids"] = {name: stack.pid(name) for name in stack.parts}
            shown["logs"] = {name: str(stack.log(name)) for name in stack.parts}
            print(json.dumps(shown), flush=True)
            sys.stdin.read()


def _make_cluster(folder):
    with claim(folder) as guard:
        sockets = make_socket_folder(folder, guard)
        servers.database_part(guard, folder=folder, sockets=sockets, log=os.devnull, fsync=False)
    with (folder / "postgres/postgresql.conf").open("a") as settings:
        settings.write(COUNTER)


if __name__ == "__main__":
    main(int(sys.argv[1]))
