"""A real Redis or PostgreSQL that is running, and refuses."""

import contextlib
import os
import shutil
import subprocess
from io import StringIO
from pathlib import Path

import psycopg
import pytest
import redis
from celery import Celery
from django.core.management import CommandError, call_command
from django.db import connection

from config import remedies
from config.management.commands import doctor
from payments import broker
from sandbox.launcher import servers
from sandbox.launcher.folder import throwaway_folder
from sandbox.launcher.guard import Guard
from sandbox.launcher.stack import CODE, PAYONCE
from tests.support.nowhere import NOWHERE
from tests.support.waiting import wait_until


def failures():
    output = StringIO()
    with pytest.raises(CommandError, match="To mend"):
        call_command("doctor", stdout=output)
    rows = [line.split(maxsplit=2) for line in output.getvalue().splitlines()]
    return {subject: advice for verdict, subject, advice in rows if verdict == "FAIL"}


@pytest.fixture(autouse=True)
def no_provider(settings, monkeypatch):
    settings.PAYONCE_PROVIDERS = {}
    monkeypatch.setattr(doctor, "WORKER_REPLY_SECONDS", 0.01)


@pytest.fixture
def own_redis(settings):
    with throwaway_folder() as folder, contextlib.closing(Guard()) as guard:
        server = servers.broker_part(guard, sockets=folder, log=folder / "log")
        (folder / "saves").mkdir()
        server.command += ["--dir", str(folder / "saves")]
        server.start()
        server.wait_until_ready()
        settings.REDIS_URL = servers.broker_url(folder)
        with redis.Redis(unix_socket_path=str(folder / "redis.sock")) as client:
            client.ping()
            yield client
        broker.redis_client().connection_pool.disconnect()
        server.ask_to_stop()
        server.wait_until_stopped(10)


def fail_to_save(client):
    shutil.rmtree(client.config_get("dir")["dir"])
    client.config_set("save", "3600 1")
    client.bgsave()
    wait_until(lambda: client.info()["rdb_last_bgsave_status"] == "err")


@pytest.mark.django_db
@pytest.mark.parametrize(
    ("command", "remedy"),
    [
        ("CONFIG SET maxmemory 1", "Raise its maxmemory"),
        pytest.param(
            f"REPLICAOF 127.0.0.1 {NOWHERE.rpartition(':')[2]}", "at the primary", id="REPLICAOF"
        ),
        ("CONFIG SET requirepass hunter2", "password in REDIS_URL"),
        ("ACL SETUSER default resetkeys", "ACL SETUSER"),
        ("CONFIG SET min-replicas-to-write 1", "too few replicas"),
        ("CONFIG SET maxclients 1", "its maxclients"),
        (fail_to_save, "cannot save to its disk"),
    ],
)
def test_doctor_says_what_to_mend_in_redis_and_goes_on(own_redis, command, remedy):
    if callable(command):
        command(own_redis)
    else:
        own_redis.execute_command(*command.split())
    found = failures()
    if callable(command):
        own_redis.config_set("save", "")  # or it would refuse to stop
    assert (list(found), remedy in found["broker"]) == (["broker", "providers"], True), found


@pytest.mark.django_db
@pytest.mark.parametrize(
    ("error", "advice"),
    [
        (redis.BusyLoadingError("Redis is loading the dataset in memory"), "Wait for it"),
        (doctor.OperationalError("No permissions to access a channel"), "ACL SETUSER"),
        (KeyError("queue"), "The check itself failed: KeyError"),
    ],
)
def test_a_refusal_in_a_later_check_stops_no_other(monkeypatch, error, advice):
    def refuse():
        raise error

    monkeypatch.setattr(doctor, "_workers", refuse)
    # Its heartbeat would outlive this test in Redis, and look like a restore to the next.
    monkeypatch.setattr(doctor, "watch_for_restore", lambda: None)
    found = failures()
    assert (list(found), advice in found["workers"]) == (["workers", "beat", "providers"], True)


@pytest.mark.slow
def test_a_worker_that_starts_on_a_full_redis_empties_its_queues(own_redis, settings, tmp_path):
    environment = {
        "PYTHONPATH": str(CODE),
        "DATABASE_URL": f"postgresql://payonce@/payonce?host={tmp_path}",
        "REDIS_URL": settings.REDIS_URL,
        "PAYONCE_PUBLIC_URL": "https://pay.example.com",
        "SECRET_KEY": os.environ["SECRET_KEY"],
    }
    log = tmp_path / "log"
    with contextlib.ExitStack() as cleanup:
        app = cleanup.enter_context(
            Celery(broker=settings.REDIS_URL, set_as_current=False, fixups=[])
        )
        app.send_task("monitoring.ping", queue="deliveries")
        own_redis.config_set("maxmemory", 1)
        output = cleanup.enter_context(log.open("w"))
        worker = subprocess.Popen(
            [*PAYONCE, "worker"], env=environment, cwd=tmp_path, stderr=output
        )
        cleanup.enter_context(worker)
        cleanup.callback(worker.kill)

        wait_until(lambda: not own_redis.llen("deliveries") or "Redis refuses" in log.read_text())
        assert own_redis.llen("deliveries") == 0
        own_redis.config_set("maxmemory", 0)
        # `doctor` finds it, though it could not register.
        wait_until(lambda: app.control.ping(timeout=1, limit=1))


@pytest.fixture
def own_role(transactional_db, monkeypatch):
    """Runs SQL as the owner, then has Django connect as the role `doctor`."""

    def connect_after(statement):
        owner.execute(statement)
        connection.close()
        patch.setitem(connection.settings_dict, "USER", "doctor")
        patch.setitem(connection.settings_dict, "PASSWORD", "hunter2")

    with psycopg.connect(**connection.get_connection_params(), autocommit=True) as owner:
        owner.execute("CREATE ROLE doctor LOGIN PASSWORD 'another'")
        rules = Path(owner.execute("SHOW hba_file").fetchone()[0])
        before = rules.read_text()
        with monkeypatch.context() as patch:
            yield connect_after, rules
            connection.close()
        rules.write_text(before)
        owner.execute("SELECT pg_reload_conf(); DROP ROLE doctor")


@pytest.mark.parametrize(
    ("change", "subject", "remedy"),
    [
        ("SET default_transaction_read_only = on", "database", "at the primary"),
        ("CONNECTION LIMIT 0", "database", "Raise max_connections"),
        ("NOLOGIN", "database", "password in DATABASE_URL"),
        ("NOINHERIT", "migrations", "the role that owns the tables"),
    ],
)
def test_doctor_says_what_to_mend_in_postgresql_and_goes_on(own_role, change, subject, remedy):
    connect_after, _ = own_role
    connect_after(f"ALTER ROLE doctor {change}")
    found = failures()
    assert (list(found), remedy in found[subject]) == ([subject, "workers", "providers"], True)


def test_doctor_names_a_wrong_password_and_never_shows_it(own_role):
    connect_after, rules = own_role
    rules.write_text(f"local all doctor scram-sha-256\n{rules.read_text()}")
    connect_after("SELECT pg_reload_conf()")
    advice = wait_until(lambda: connection.close() or failures().get("database"))
    assert ("password in DATABASE_URL" in advice, "hunter2" in advice) == (True, False)


def test_a_word_in_a_socket_s_path_is_not_taken_for_the_cause():
    error = redis.ConnectionError("Error 2 connecting to /run/cluster/redis.sock. No such file.")
    assert remedies.for_redis(error).startswith("Check REDIS_URL, and that Redis is running.")
