"""Each private or undocumented part of a library that we rely on still does what we need.

Most would fail silently if they went: an override never called, an attribute never read.
"""

import inspect
import io
import sys
import tomllib
from pathlib import Path
from unittest import mock

import httpx
import pytest
from celery import Celery
from celery.apps import worker as celery_worker
from celery.fixups.django import DjangoWorkerFixup
from celery.worker.consumer import Consumer
from django.db import connection, transaction
from django.http import FileResponse, HttpResponse, QueryDict
from django.utils.datastructures import MultiValueDict
from dotenv.parser import parse_stream
from kombu.transport import redis, virtual
from packaging.requirements import Requirement
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request

from config.management.commands.worker import PromptConsumer
from idempotency import django_internals
from payments.providers import transport
from tests.support.nowhere import NOWHERE


@pytest.mark.parametrize(
    "name", ["celery", "django", "djangorestframework", "httpx", "kombu", "python-dotenv"]
)
def test_the_library_has_an_upper_bound(name):
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
    (bounds,) = [r.specifier for r in map(Requirement, project["dependencies"]) if r.name == name]
    assert "<" in {bound.operator for bound in bounds}


def test_django_builds_no_index_for_like(db):
    with connection.cursor() as cursor:
        cursor.execute("SELECT indexname FROM pg_indexes WHERE indexdef LIKE '%pattern_ops%'")
        assert cursor.fetchall() == []


def test_django_closes_a_file_that_was_handed_to_another_response(transactional_db):
    file, buffered = io.BytesIO(b"%PDF"), HttpResponse()
    django_internals.hand_over_closing(FileResponse(file), buffered)
    assert not file.closed
    buffered.close()
    assert file.closed


def test_django_and_drf_take_a_form_that_we_parsed(rf):
    request = rf.patch("/", b"read by us", content_type="multipart/form-data; boundary=b")
    request.read()
    files = MultiValueDict({"receipt": [io.BytesIO()]})
    django_internals.set_form(request, QueryDict("note=1"), files)
    assert (request.POST["note"], request.FILES) == ("1", files)
    assert set(Request(request, parsers=[MultiPartParser()]).data) == {"note", "receipt"}


def test_django_marks_a_view_that_opts_out_of_atomic_requests():
    view = transaction.non_atomic_requests(lambda request: None)
    assert set(django_internals.non_atomic_databases(view)) == {"default"}


def test_django_tells_whether_an_atomic_block_is_open(transactional_db):
    with transaction.atomic():
        assert django_internals.in_atomic_block("default")
    assert not django_internals.in_atomic_block("default")


def test_drf_keeps_djangos_request(rf):
    request = rf.get("/")
    assert Request(request)._request is request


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


def test_celery_can_stop_without_printing_a_line():
    assert "verbose" in inspect.signature(celery_worker.install_worker_term_handler).parameters


def test_celery_keeps_database_connections_between_tasks():
    with Celery(set_as_current=False, fixups=[]) as app:
        app.conf["CELERY_DB_REUSE_MAX"] = sys.maxsize
        assert DjangoWorkerFixup(app).db_reuse_max == sys.maxsize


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
