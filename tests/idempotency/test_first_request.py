"""On a view that has no Policy, the header changes only what a repeat gets."""

import gzip
import io
import json
import zlib

import pytest
from asgiref.sync import async_to_sync
from django.contrib.auth.models import Group, User
from django.contrib.auth.signals import user_login_failed
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.files.uploadhandler import TemporaryFileUploadHandler
from django.db import DataError, IntegrityError, connection, transaction
from django.http import FileResponse, Http404, HttpResponse, JsonResponse, StreamingHttpResponse
from django.test import AsyncClient, Client
from django.test.client import encode_multipart
from rest_framework import exceptions
from rest_framework.response import Response

from idempotency.models import RequestKey
from tests.idempotency.calls import pass_time, post, refusal, replayed
from tests.idempotency.shop import SoldOut, write, writes

pytestmark = pytest.mark.usefixtures("unaware")

PROCESSED = (409, "request_already_processed")


@pytest.mark.parametrize("has_session", [True, False])
def test_keys_do_not_undo_the_record_of_a_wrong_password(request, has_session):
    def record(**_):
        Group.objects.create(name=f"failure {Group.objects.count()}")

    user_login_failed.connect(record)
    request.addfinalizer(lambda: user_login_failed.disconnect(record))
    User.objects.create_user("ama", password="right")
    client = Client()
    assert not has_session or client.session.session_key

    def sign_in(password, key):
        body = json.dumps({"username": "ama", "password": password})
        return post("/sign-in", body, key=key, token="", client=client).status_code

    assert sign_in("right", "before") == 200
    assert [sign_in("wrong", str(number)) for number in range(5)] == [400] * 5
    assert Group.objects.filter(name__startswith="failure").count() == 5


class Conflict(exceptions.APIException):
    status_code = 409


def fail(error):
    raise error


def fail_in_own_transaction():
    with transaction.atomic():
        write()
        raise RuntimeError("a bug")


ENDINGS = [
    *(lambda status=status: HttpResponse(status=status) for status in (201, 400, 409, 500, 503)),
    *(lambda e=e: fail(e) for e in (RuntimeError(), Http404(), Conflict(), SoldOut(200))),
    fail_in_own_transaction,
    lambda: Response({"cannot be rendered": object()}),
    lambda: None,
]


@pytest.mark.parametrize("mode", ["autocommit", "atomic_requests"])
@pytest.mark.parametrize(
    "path", ["/plain", "/drf", "/ninja/orders", "/plain-not-atomic", "/drf-not-atomic"]
)
def test_first_request_answers_writes_and_runs_hooks_as_without_a_key(script, request, mode, path):
    if mode == "atomic_requests":
        request.getfixturevalue(mode)
    script.tokens["Bearer ama"] = "ama"

    def effects(ending, key):
        def view(request):
            write()
            transaction.on_commit(lambda: hooks.append(connection.in_atomic_block))
            return ending()

        script.view, hooks, before = view, [], writes()
        return post(path, key=key, token="Bearer ama").status_code, writes() - before, hooks

    for number, ending in enumerate(ENDINGS):
        assert effects(ending, str(number)) == effects(ending, None), number


def test_first_request_keeps_its_cookies_and_its_session(script):
    def view(request):
        request.session["cart"] = write()
        response = HttpResponse(status=409)
        response.set_cookie("visit", "1")
        return response

    script.view, client = view, Client()
    assert set(post("/plain", client=client).cookies) == {"visit", "sessionid"}
    assert client.session["cart"] == Group.objects.get().name


@pytest.mark.parametrize("path", ["/plain", "/drf"])
def test_failure_that_left_writes_is_not_run_again(script, path):
    script.view = lambda request: write() and 1 / 0
    first, again = post(path), post(path)
    assert (first.status_code, again.status_code, replayed(again), writes()) == (500, 500, True, 1)


@pytest.mark.parametrize("path", ["/plain", "/drf", "/drf-atomic"])
def test_failure_that_left_nothing_or_asks_for_a_retry_uses_up_no_key(script, path):
    working = script.view
    for script.view in (
        lambda request: writes() / 0,
        lambda request: fail_in_own_transaction(),
        lambda request: write() and HttpResponse(status=503),
        lambda request: write() and HttpResponse(status=502, headers={"Retry-After": "1"}),
        lambda request: write() and HttpResponse(status=401),
    ):
        assert post(path).status_code >= 400
    script.view = working
    assert (post(path).status_code, replayed(post(path))) == (201, True)


def test_decision_keeps_its_writes_once(script):
    script.view = lambda request: write() and HttpResponse(status=402)
    post("/plain")
    assert (replayed(post("/plain")), writes()) == (True, 1)


@pytest.mark.parametrize("path", ["/plain", "/drf"])
@pytest.mark.parametrize("goes_on", [True, False])
def test_view_survives_a_database_error_that_it_catches_before_it_has_written(
    script, path, goes_on
):
    def view(request):
        taken = Group.objects.get().name
        with pytest.raises(DataError), connection.cursor() as cursor:
            cursor.execute("SELECT 1 / 0")
        with pytest.raises(IntegrityError):
            Group.objects.create(name=taken)
        return JsonResponse({"id": goes_on and write()})

    write()
    script.view = view
    assert (post(path).status_code, replayed(post(path)), writes()) == (200, True, 1 + goes_on)


def test_success_is_never_claimed_for_writes_that_a_database_error_took(script):
    def view(request):
        transaction.on_commit(write)
        with pytest.raises(IntegrityError):
            Group.objects.create(name=write())
        return HttpResponse(status=201)

    script.view = view
    assert (post("/plain").status_code, writes(), RequestKey.objects.count()) == (500, 0, 0)


def test_stream_is_sent_as_it_is_made_and_then_replayed(script, settings):
    settings.IDEMPOTENCY_WAIT_SECONDS = 0
    script.view = lambda request: StreamingHttpResponse(write() for _ in range(3))
    chunks = post("/plain").streaming_content
    start = next(chunks)
    assert (writes(), refusal(post("/plain"))) == (1, (409, "request_in_progress"))
    assert (start + b"".join(chunks), writes()) == (post("/plain").content, 3)


def test_asynchronous_stream_is_sent_as_it_is_made_and_then_replayed(script):
    async def chunks():
        yield "a"
        yield "b"

    async def send():
        headers = {"Idempotency-Key": "k", "Authorization": "ama"}
        first = await AsyncClient().post("/plain", headers=headers)
        sent = [chunk async for chunk in first.streaming_content]
        return sent, (await AsyncClient().post("/plain", headers=headers)).content

    script.view = lambda request: StreamingHttpResponse(chunks())
    assert async_to_sync(send)() == ([b"a", b"b"], b"ab")


def test_stream_too_long_to_keep_is_sent_whole_and_never_run_again(script):
    script.view = lambda request: write() and StreamingHttpResponse([b"x" * 2**20] * 17)
    assert len(post("/plain").getvalue()) == 17 * 2**20
    again = post("/plain")
    assert (refusal(again), again.json()["original_status"], writes()) == (PROCESSED, 200, 1)


def test_stream_that_was_cut_is_never_run_again(script):
    script.view = lambda request: write() and StreamingHttpResponse(["a", "b"])
    next(post("/plain").streaming_content)
    pass_time(seconds=61)
    assert (refusal(post("/plain")), writes()) == (PROCESSED, 1)


def test_file_is_replayed_though_its_download_was_cut(script):
    script.view = lambda request: FileResponse(io.BytesIO(b"%PDF"))
    post("/plain")
    assert post("/plain").content == b"%PDF"


def test_body_too_large_to_compare_reaches_the_view_once(script, settings):
    settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 100
    script.view = lambda request: write() and HttpResponse(request.read())
    assert post("/plain", b"x" * 101).content == b"x" * 101
    assert (refusal(post("/plain", b"y" * 101)), writes()) == (PROCESSED, 1)


def test_malformed_form_is_for_the_view_to_judge():
    assert post("/plain", method="PATCH", content_type="multipart/form-data").status_code == 201


def test_view_can_still_choose_its_upload_handlers(script):
    def view(request):
        request.upload_handlers = [TemporaryFileUploadHandler(request)]
        return HttpResponse(type(request.FILES["file"]).__name__)

    script.view = view
    body = encode_multipart("b", {"file": SimpleUploadedFile("a.pdf", b"%PDF")})
    first = post("/plain", body, content_type="multipart/form-data; boundary=b")
    assert first.content == b"TemporaryUploadedFile"


@pytest.mark.parametrize("path", ["/gzip", "/drf-gzip"])
def test_compressed_answer_is_replayed_in_a_coding_that_the_client_reads(script, path):
    script.view = lambda request: JsonResponse([write()] * 50, safe=False)
    first = post(path, headers={"Accept-Encoding": "gzip"})
    for accepted in ("identity", "", "br", "gzip;q=0", "*, GZIP ; q=0.0"):
        again = post(path, headers={"Accept-Encoding": accepted})
        assert (again.content, replayed(again)) == (gzip.decompress(first.content), True)
        assert "Content-Encoding" not in again
        assert int(again["Content-Length"]) == len(again.content)
    for accepted in ("br, gzip;q=0.5", "*"):
        assert post(path, headers={"Accept-Encoding": accepted}).content == first.content
    assert writes() == 1


def test_other_codings_are_undone_or_withheld(script):
    def coded(coding, body):
        script.view = lambda request: HttpResponse(body, headers={"Content-Encoding": coding})
        post("/plain", key=coding[:2], headers={"Accept-Encoding": coding})
        return post("/plain", key=coding[:2], headers={"Accept-Encoding": "identity"})

    assert coded("deflate, gzip", gzip.compress(zlib.compress(b"paid"))).content == b"paid"
    assert refusal(coded("gzip", b"not gzip")) == refusal(coded("br", b"?")) == PROCESSED
    assert post("/plain", key="br", headers={"Accept-Encoding": "br"}).content == b"?"


def test_durable_block_fails_whole_and_names_the_header(script, caplog):
    def view(request):
        write()
        with transaction.atomic(durable=True):
            return HttpResponse(write())

    working, script.view = script.view, view
    assert (post("/plain").status_code, writes()) == (500, 0)
    assert "Policy(exempt=True)" in caplog.text
    script.view = working
    assert post("/plain").status_code == 201


@pytest.mark.parametrize("ending", ["refuses", "goes on", "is answered by a middleware"])
def test_writes_that_a_database_error_took_are_reported(script, caplog, ending):
    def view(request):
        with pytest.raises(IntegrityError):
            Group.objects.create(name=write())
        if ending == "is answered by a middleware":
            raise SoldOut(409)
        return HttpResponse(writes() if ending == "goes on" else "", status=409)

    script.view = view
    assert (post("/plain").status_code >= 400, writes(), RequestKey.objects.count()) == (True, 0, 0)
    assert "undid what this view had written" in caplog.text


def test_success_that_went_round_the_key_is_reported(caplog):
    assert post("/drf", token="revoked").status_code == 401
    assert "not protected" not in caplog.text
    assert post("/drf-own-dispatch").status_code == 201
    assert "POST /drf-own-dispatch was not protected" in caplog.text


def test_header_that_a_decorator_sets_reaches_the_view(script):
    def view(request):
        request.META["HTTP_X_SHOP"] = "set by a decorator"
        return HttpResponse(request.headers.get("X-Shop"))

    script.view = view
    assert post("/plain").content == post("/plain", key=None).content == b"set by a decorator"
