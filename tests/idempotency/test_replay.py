import json
from datetime import timedelta

import pytest
from django.db import connection
from django.http import HttpResponse
from rest_framework.response import Response

from idempotency.models import RequestKey
from tests.idempotency.calls import pass_time, post, refusal, replayed
from tests.idempotency.shop import write, writes

pytestmark = pytest.mark.usefixtures("script")


def test_retry_gets_the_same_status_bytes_and_headers_but_no_cookie(script):
    def view(request):
        write()
        response = HttpResponse(b"\x00\xff'%s\\", status=201, content_type="image/png")
        response["Location"] = "/orders/é"
        response.set_cookie("visit", "1")
        return response

    script.view = view
    first, again = post(), post()

    assert (again.status_code, again.content) == (201, b"\x00\xff'%s\\")
    assert list(again.items()) == [*first.items(), ("Idempotent-Replayed", "true")]
    assert (list(first.cookies), list(again.cookies)) == (["visit"], [])
    assert writes() == 1


@pytest.mark.parametrize("path", ["/set", "/function", "/atomic"])
def test_every_kind_of_drf_view_is_protected(path):
    first, again = post(path), post(path)
    assert (first.status_code, first.content, writes()) == (201, again.content, 1)


def test_empty_response_gains_no_content_type(script):
    script.view = lambda request: Response(status=204)
    post()
    assert "Content-Type" not in post()


def test_retry_with_another_accept_gets_the_first_bytes(script):
    script.view = lambda request: Response({"id": write()})
    first, again = post(), post(headers={"Accept": "text/html"})
    assert (again.content, again["Content-Type"]) == (first.content, "application/json")


def test_other_request_under_the_key_is_refused_and_spoils_nothing():
    first = post()
    assert refusal(post(body='{"amount": 5001}')) == (422, "idempotency_key_reused")
    assert refusal(post("/orders?dry=1")) == (422, "idempotency_key_reused")
    assert post(body='{ "amount": 5.0e3 }').content == first.content
    assert writes() == 1


def test_key_is_separate_for_each_method_and_concrete_path():
    long_path = "/orders/" + "".join(map(str, range(3000)))
    for _ in range(2):
        for path in ("/orders/1", "/orders/2", "/orders/%00%ff'", long_path):
            assert post(path).status_code == post(path, method="PATCH").status_code == 201
    assert writes() == 8


def test_only_keyed_posts_and_patches_of_views_that_are_not_exempt_are_touched():
    for _ in range(2):
        post(key=None), post(method="PUT"), post("/exempt"), post("/exempt", key="not valid")
    assert (writes(), RequestKey.objects.count()) == (8, 0)


def test_quoted_key_is_the_bare_key():
    key = "a'%s\\\"{b}" + "x" * 246
    post(key=key)
    assert replayed(post(key=f" {json.dumps(key)} "))
    assert RequestKey.objects.get().key == key


def test_bad_key_is_refused_before_the_view():
    for key in ("", '""', "a b", "clé", "a\x00", "a\n", "x" * 256):
        assert refusal(post(key=key)) == (400, "idempotency_key_invalid")
    assert writes() == 0


def test_required_key_is_asked_for_only_of_a_request_that_could_run():
    for path in ("/money", "/set", "/function"):
        assert refusal(post(path, key=None)) == (400, "idempotency_key_missing")
    assert post("/money", key=None, token="revoked").status_code == 401
    assert post("/read-only", key=None).status_code == 405


def test_replay_writes_nothing():
    def row_version():
        with connection.cursor() as cursor:
            cursor.execute("SELECT ctid::text, xmin::text, xmax::text FROM idempotency_requestkey")
            return cursor.fetchall()

    post()
    before = row_version()
    with connection.cursor() as cursor:
        cursor.execute("SET default_transaction_read_only = on")
        try:
            assert replayed(post())
        finally:
            cursor.execute("RESET default_transaction_read_only")
    assert row_version() == before


def test_large_response_is_stored_compressed(script):
    rows = [{"id": number, "status": "paid", "currency": "XOF"} for number in range(2000)]
    script.view = lambda request: Response(rows)
    first = post()
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_column_size(body), length(body) FROM idempotency_requestkey")
        on_disk, length = cursor.fetchone()
    assert on_disk * 5 < length == len(first.content)
    assert post().content == first.content


def test_key_lives_as_long_as_its_view_says():
    post("/orders"), post("/money")
    lives = {key.endpoint: key.expires_at - key.created_at for key in RequestKey.objects.all()}
    assert lives == {"POST /orders": timedelta(days=7), "POST /money": timedelta(days=30)}


def test_expired_key_that_is_not_purged_yet_is_a_new_key():
    post()
    pass_time(days=6, hours=23)
    assert replayed(post())
    pass_time(hours=1)
    fresh = post(body="{}")
    assert (fresh.status_code, replayed(fresh)) == (201, False)
    assert post(body="{}").content == fresh.content
    assert (writes(), RequestKey.objects.count()) == (2, 1)


def test_observer_hears_once_of_each_keyed_request(script):
    post(), post(), post(body="{}"), post(key=""), post(token="revoked"), post(key=None)
    outcomes, seconds = zip(*script.observed, strict=True)
    assert outcomes == ("first", "replayed", "reused", "invalid", "denied")
    assert min(seconds) > 0


def test_broken_observer_does_not_fail_the_request(script):
    script.observed = None
    assert post().status_code == 201
