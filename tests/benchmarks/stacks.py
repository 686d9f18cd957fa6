"""Stacks as they are deployed: fsync on, and the default lease, sweep and limits."""

import json
import os
from contextlib import contextmanager
from subprocess import PIPE, Popen

import psycopg

from sandbox.launcher.stack import CODE, PYTHON, Stack
from tests.support.stack import data_folder


@contextmanager
def running_stack(**options):
    with data_folder() as folder, Stack(folder, fsync=True, restart=False, **options) as stack:
        yield stack


def connect(stack):
    return psycopg.connect(stack.database_url, autocommit=True, cursor_factory=psycopg.ClientCursor)


def process_environment(settings, **variables):
    """Nothing else is inherited, so nothing can point the process away from the stack."""
    paths = {"PATH": os.defpath, "PYTHONPATH": str(CODE), "PAYONCE_ENV_FILE": os.devnull}
    return paths | {"DJANGO_SETTINGS_MODULE": settings} | variables


def bare_environment(stack):
    """Makes the bare project a database of its own on the stack's PostgreSQL."""
    with connect(stack) as database:
        database.execute("CREATE DATABASE bare")
    return process_environment(
        "tests.benchmarks.bare.settings",
        DATABASE_URL=stack.database_url.replace("/payonce?", "/bare?"),
        REDIS_URL=stack.redis_url,
    )


@contextmanager
def probing(stack):
    """Yields a function that has a process of the service do a chore: see `probe`."""
    environment = process_environment("config.settings", **stack.environment)
    command = [*PYTHON, "tests.benchmarks.probe"]
    with Popen(command, env=environment, stdin=PIPE, stdout=PIPE, text=True) as probe:

        def do(chore, *arguments):
            print(json.dumps([chore, *arguments]), file=probe.stdin, flush=True)
            return json.loads(probe.stdout.readline())

        yield do
