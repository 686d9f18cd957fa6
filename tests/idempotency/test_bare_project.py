"""Real processes of a project with no setting, no DRF, no Celery and no other part of PayOnce."""

import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import httpx
import psycopg
import pytest

from tests.idempotency.calls import PATIENCE_SECONDS, replayed

PROJECT = [sys.executable, str(Path(__file__).with_name("bare_project.py"))]


class Project:
    def __init__(self, database_url):
        self.database_url = database_url
        self.environment = {**os.environ, "DATABASE_URL": database_url}
        self.environment.pop("DJANGO_SETTINGS_MODULE", None)

    def manage(self, *arguments):
        return subprocess.check_output([*PROJECT, *arguments], env=self.environment, text=True)

    def sql(self, statement):
        with psycopg.connect(self.database_url) as connection:
            return connection.execute(statement).rowcount

    def writes(self):
        return self.sql("SELECT FROM auth_group")

    @contextmanager
    def serve(self, die_in=""):
        environment = {**self.environment, "DIE_IN": die_in}
        with subprocess.Popen([*PROJECT, "serve"], env=environment, stdout=subprocess.PIPE) as web:
            try:
                url = f"http://127.0.0.1:{int(web.stdout.readline())}"
                with httpx.Client(base_url=url, timeout=PATIENCE_SECONDS, trust_env=False) as http:
                    web.post = lambda path, key: http.post(path, headers={"Idempotency-Key": key})
                    yield web
            finally:
                web.kill()


@pytest.fixture(scope="module")
def migrated(create_database):
    project = Project(create_database())
    project.manage("migrate")
    return project


@pytest.fixture
def project(migrated):
    migrated.sql("DELETE FROM auth_group")
    return migrated


@pytest.fixture(scope="module")
def web(migrated):
    with migrated.serve() as web:
        yield web


def test_duplicates_across_processes_write_once(project, web):
    with project.serve() as other, ThreadPoolExecutor(8) as pool:
        responses = list(pool.map(lambda one: one.post("/orders", "race"), [web, other] * 4))
    assert sum(r.status_code == 201 and not replayed(r) for r in responses) == 1
    assert {response.status_code for response in responses} <= {201, 409}
    assert project.writes() == 1
    assert web.post("/orders", "race").json()["idle_limit"] == "10min"


@pytest.mark.slow
def test_project_whose_tests_turn_migrations_off_is_protected(create_database):
    project = Project(create_database())
    project.environment["WITHOUT_MIGRATIONS"] = "auth contenttypes idempotency"
    project.manage("migrate", "--run-syncdb")
    with project.serve() as web:
        first, again = web.post("/orders", "k"), web.post("/orders", "k")
    assert (first.status_code, replayed(again), project.writes()) == (201, True, 1)


def test_kill_in_mid_view_leaves_nothing_and_the_retry_has_the_same_derived_key(project, web):
    with project.serve(die_in="view") as doomed:
        with pytest.raises(httpx.TransportError):
            doomed.post("/orders", "killed")
        outside = doomed.stdout.readline().decode().strip()
        assert doomed.wait() == -signal.SIGKILL
    assert project.writes() == 0
    retry = web.post("/orders", "killed")
    assert (retry.status_code, retry.json()["outside"], project.writes()) == (201, outside, 1)


def test_kill_in_mid_finisher_leaves_a_stuck_key_that_the_command_finishes(project, web):
    with project.serve(die_in="finisher") as doomed, pytest.raises(httpx.TransportError):
        doomed.post("/orders?later", "stuck")
    project.sql(
        "UPDATE idempotency_requestkey SET created_at = created_at - interval '61s', "
        "due_at = due_at - interval '61s', running_until = running_until - interval '61s'"
    )
    assert [key["key"] for key in json.loads(project.manage("keys", "stuck", "--json"))] == [
        "stuck"
    ]
    assert project.manage("keys", "sweep") == "Finishers run: 1.\n"
    retry = web.post("/orders?later", "stuck")
    assert (retry.status_code, replayed(retry), project.writes()) == (200, True, 1)
