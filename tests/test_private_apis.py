"""Each private or undocumented part of a library that we rely on still does what we need.

Most would fail silently if they went: an override never called, an attribute never read.
"""

import ast
import inspect
import io
import re
import sys
import tomllib
from contextlib import ExitStack
from pathlib import Path
from unittest import mock

import httpx
import pytest
from celery import Celery
from celery.apps import worker as celery_worker
from celery.concurrency.thread import TaskPool
from celery.fixups.django import DjangoWorkerFixup
from celery.worker.consumer import Consumer
from celery.worker.request import Request
from django.db import connection, transaction
from django.urls import resolve
from dotenv.parser import parse_stream
from gunicorn.asgi.parser import CallbackRequest
from gunicorn.asgi.protocol import ASGIProtocol
from kombu.transport import redis, virtual
from packaging.requirements import Requirement

from config.celery import app
from config.management.commands.worker import CALLS_NO_PROVIDER, PromptConsumer, SharedPool
from idempotency import ninja
from payments.providers import transport
from tests.support.nowhere import NOWHERE

APP = Path(__file__).parents[1] / "idempotency"


@pytest.mark.parametrize(
    "name",
    ["celery", "django", "djangorestframework", "gunicorn", "httpx", "kombu", "python-dotenv"],
)
def test_the_library_has_an_upper_bound(name):
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
    (bounds,) = [r.specifier for r in map(Requirement, project["dependencies"]) if r.name == name]
    assert "<" in {bound.operator for bound in bounds}


def test_django_builds_no_index_for_like(db):
    with connection.cursor() as cursor:
        cursor.execute("SELECT indexname FROM pg_indexes WHERE indexdef LIKE '%pattern_ops%'")
        assert cursor.fetchall() == []


# Private in all but name: Django documents none of them.
UNDOCUMENTED = {
    *("atomic_blocks", "autocommit", "in_atomic_block", "needs_rollback", "run_on_commit"),
    *("savepoint_ids", "make_view_atomic", "parse_file_upload", "file_to_stream", "accessed"),
}


@pytest.mark.parametrize("path", sorted(APP.glob("**/*.py")), ids=lambda path: path.stem)
def test_the_idempotency_app_names_nothing_private_of_django(path):
    names = set()
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Attribute):
            if getattr(node.value, "id", "") != "self":
                names.add(node.attr)
        elif isinstance(node, ast.alias):
            names.update(node.name.split("."))
        elif isinstance(node, ast.Constant) and str(node.value).isidentifier():
            names.add(str(node.value))
    # `_meta` and a named tuple's `_replace` are documented, and the others are the app's own.
    private = {name for name in names if re.match(r"_(?!_|meta$|replace$|idempotency_)\w", name)}
    assert private | (names & UNDOCUMENTED) == set()


def test_ninjas_view_leads_to_its_operation():
    view = resolve("/ninja/money", "tests.idempotency.unaware").func
    assert ninja.operation_of(view, "POST").view_func.__name__ == "money"


def test_leaving_an_atomic_block_ends_the_innermost(transactional_db):
    outer, inner = transaction.atomic(), transaction.atomic()
    with ExitStack() as later:
        with outer:
            later.enter_context(inner)
        assert not transaction.get_autocommit()
    assert transaction.get_autocommit()


def test_httpx_connects_through_our_network_backend():
    times = transport.CallTimes(send_by=0, allowed_seconds=1)
    # Only our back end knows of the deadline, which has passed.
    with transport.Transport(keep_alive=False) as ours, pytest.raises(httpx.TimeoutException):
        ours.perform(httpx.Request("GET", NOWHERE), times)


@pytest.mark.parametrize("name", ["ensure_connected", "on_connection_error_after_connected"])
def test_celerys_consumer_calls_the_method_that_we_override(name):
    ours, theirs = (inspect.signature(vars(kind)[name]) for kind in (PromptConsumer, Consumer))
    assert list(ours.parameters) == list(theirs.parameters)
    assert f"self.{name}(" in inspect.getsource(Consumer)


def test_kombu_notes_a_broadcast_queue_before_it_writes_the_binding():
    source = inspect.getsource(redis.Channel._queue_bind)
    assert source.index("self._fanout_queues[queue] =") < source.index("conn_or_acquire")
    assert "self.Channel(" in inspect.getsource(redis.Transport.create_channel)


def test_celery_gives_our_pool_the_name_of_each_task():
    app.loader.import_default_modules()
    assert set(app.tasks) >= CALLS_NO_PROVIDER
    ours, theirs = (inspect.signature(kind.on_apply) for kind in (SharedPool, TaskPool))
    assert list(ours.parameters) == list(theirs.parameters)
    assert "args=(self._type," in inspect.getsource(Request.execute_using_pool)
    assert "self.executor.shutdown(" in inspect.getsource(TaskPool.on_stop)


def test_gunicorns_protocol_needs_no_more_of_a_worker_than_ours_has():
    """tests/config/test_web_server.py has the behaviour that rests on these."""
    source = inspect.getsource(ASGIProtocol)
    of_any_worker = {"alive", "cfg", "log", "max_requests", "nr"}
    used = set(re.findall(r"\bworker\.(\w+)", source))
    assert used == {*of_any_worker, "asgi", "loop", "nr_conns", "state"}
    assert "hasattr(self.worker, 'state')" in source
    assert "await self.app(" in source
    assert "self._current_request = None" in source
    assert "if self.must_close:" in inspect.getsource(CallbackRequest.should_close)


def test_celery_can_stop_without_printing_a_line():
    assert "verbose" in inspect.signature(celery_worker.install_worker_term_handler).parameters


def test_celery_keeps_database_connections_between_tasks():
    with Celery(set_as_current=False, fixups=[]) as bare:
        bare.conf["CELERY_DB_REUSE_MAX"] = sys.maxsize
        assert DjangoWorkerFixup(bare).db_reuse_max == sys.maxsize


@pytest.mark.parametrize("do_restore", [True, False])
def test_kombu_hands_tasks_back_only_if_the_channel_says_so(do_restore):
    assert redis.Channel.do_restore
    unstarted = virtual.QoS(mock.Mock(do_restore=do_restore))
    unstarted.append(mock.Mock(), "a task")
    with mock.patch.object(unstarted, "restore_unacked", return_value=[]) as restore:
        unstarted.restore_unacked_once(stderr=io.StringIO())
    assert restore.called == do_restore


def test_dotenv_parses_without_expanding_and_gives_no_name_for_a_broken_line():
    bindings = parse_stream(io.StringIO('A=${B}\nC="'))
    assert [(binding.key, binding.value) for binding in bindings] == [("A", "${B}"), (None, None)]
