"""What the middleware adds to a request, beside its peers."""

import os
import secrets
import socket
import subprocess
import sys
from pathlib import Path

from sandbox.launcher.stack import CODE, PYTHON
from tests.benchmarks import report
from tests.benchmarks.stacks import bare_environment, connect, running_stack

PINS = Path(__file__).with_name("peers.txt")
# Only the contest has this folder on its path.
PEERS = CODE / ".bench" / "peers"


def run(scale):
    _install_peers()
    contest = [*PYTHON, "tests.benchmarks.bare.contest", str(max(1, round(30 * scale)))]
    with running_stack(webs=0, workers=0, beat=False) as stack:
        environment = bare_environment(stack) | {"PYTHONPATH": f"{CODE}{os.pathsep}{PEERS}"}
        report.heading("The middleware, with PostgreSQL on a Unix socket")
        subprocess.run(contest, env=environment, check=True)
        environment["DATABASE_URL"] = _database_over_tcp(stack)
        report.heading("The middleware, with PostgreSQL over TCP")
        subprocess.run(contest, env=environment, check=True)


def _database_over_tcp(stack):
    """Starts the stack's PostgreSQL again on a free port of the loopback, behind a password."""
    password, part = secrets.token_hex(), stack.parts["database"]
    with connect(stack) as database:
        database.execute("CREATE DATABASE tcp")
        database.execute("ALTER ROLE payonce PASSWORD %s", [password])
        [(rules,)] = database.execute("SHOW hba_file")
    part.ask_to_stop()
    part.wait_until_stopped(10)
    Path(rules).write_text("host all all 127.0.0.1/32 scram-sha-256\n")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    part.command = [*part.command, "--listen_addresses=127.0.0.1", f"--port={port}"]
    # PostgreSQL says so in its own file, and only once it holds the port.
    status = Path(rules).with_name("postmaster.pid")
    part.answers = lambda _: status.exists() and "ready" in status.read_text().split()
    part.start()
    part.wait_until_ready()
    return f"postgresql://payonce:{password}@127.0.0.1:{port}/tcp"


def _install_peers():
    if PEERS.exists() and PEERS.stat().st_mtime > PINS.stat().st_mtime:
        return
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    subprocess.run([*pip, "--no-deps", "--upgrade", "--target", PEERS, "-r", PINS], check=True)
