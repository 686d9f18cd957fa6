import io
import itertools

import pytest
from asgiref.sync import async_to_sync
from django.db import transaction
from django.http import FileResponse, JsonResponse, StreamingHttpResponse
from django.template import engines
from django.template.response import TemplateResponse
from django.test import AsyncClient

from idempotency.models import RequestKey
from tests.idempotency.calls import post, replayed
from tests.idempotency.shop import write, writes


def test_template_is_rendered_inside_the_transaction(script, browser):
    template = engines["django"].from_string("{{ write }} {{ then }}")
    script.view = lambda request: TemplateResponse(
        request, template, {"write": write, "then": lambda: 1 / 0}
    )
    assert (post("/plain", client=browser).status_code, writes()) == (500, 0)
    script.view = lambda request: TemplateResponse(request, template, {"write": write})
    assert post("/plain", client=browser).content == post("/plain", client=browser).content
    assert writes() == 1


def test_stream_is_read_inside_the_transaction_and_replayed(script):
    script.view = lambda request: StreamingHttpResponse(write() for _ in range(3))
    first = post()
    assert writes() == 3
    assert (first.getvalue(), len(post().content), writes()) == (post().content, 96, 3)


def test_asynchronous_stream_is_replayed(script):
    async def chunks():
        yield "a"
        yield "b"

    script.view = lambda request: StreamingHttpResponse(chunks())

    async def read(response):
        return [chunk async for chunk in response.streaming_content]

    assert async_to_sync(read)(post()) == [post().content] == [b"ab"]


def test_file_is_replayed_and_closed(script):
    receipt = io.BytesIO(b"%PDF")
    script.view = lambda request: FileResponse(receipt, filename="receipt.pdf")
    assert post().getvalue() == b"%PDF"
    assert receipt.closed
    assert (post().content, post()["Content-Type"]) == (b"%PDF", "application/pdf")


def test_endless_stream_fails_and_commits_nothing(script):
    script.view = lambda request: write() and StreamingHttpResponse(itertools.repeat(b"x" * 2**20))
    assert (post().status_code, writes()) == (500, 0)


@pytest.mark.parametrize("server", ["wsgi", "asgi"])
def test_async_views_writes_are_in_the_keys_transaction(browser, server):
    client = browser
    if server == "asgi":
        client = AsyncClient()
        client.cookies = browser.cookies

    def send(status):
        call = async_to_sync(client.post) if server == "asgi" else client.post
        return call(f"/async?status={status}", headers={"Idempotency-Key": str(status)})

    assert (send(409).status_code, writes()) == (409, 0)
    assert (send(201).content, writes()) == (send(201).content, 1)
    assert replayed(send(409))


def test_plain_view_that_returns_nothing_runs_once(script, browser):
    script.view = lambda request: None
    assert (post("/plain", client=browser).status_code, len(script.view_runs)) == (500, 1)


def test_dry_run_under_atomic_requests_answers_and_keeps_nothing(script, atomic_requests):
    script.view = lambda request: JsonResponse(
        [write(), transaction.set_rollback(True)], safe=False
    )
    assert (post().status_code, writes(), RequestKey.objects.count()) == (200, 0, 0)
