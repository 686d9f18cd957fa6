import pickle
from datetime import UTC, datetime

import httpx
import pytest
from payonce_client import (
    ApiError,
    Conflict,
    InvalidRequest,
    NotAllowed,
    NotFound,
    OutcomeUnknown,
    PayOnce,
    Unavailable,
)

from tests.support.nowhere import NOWHERE

DONE = httpx.Response(202, json={"id": "ref_1"})


def problem(status, code, retry_after=None):
    headers = {"Retry-After": retry_after} if retry_after else {}
    return httpx.Response(status, json={"code": code, "detail": "Why.", "new": 1}, headers=headers)


def refund(payonce, **fields):
    return payonce.refunds.create(order="cart-1", reference="return-1", **fields)


@pytest.mark.parametrize(
    "setback",
    [
        httpx.ConnectError("refused"),
        httpx.ReadTimeout("silence"),
        httpx.RemoteProtocolError("cut short"),
        httpx.DecodingError("bad gzip"),
        httpx.Response(200, text="<html>Sign in to this network</html>"),
        httpx.Response(408),
        httpx.Response(429),
        httpx.Response(502, text="Bad gateway"),
        problem(500, "internal_error"),
        problem(503, "provider_unavailable", "2"),
        problem(409, "request_in_progress", "1"),
        problem(409, "a_code_of_tomorrow", "soon"),
    ],
    ids=repr,
)
def test_a_setback_is_retried_with_the_same_key_and_bytes(scripted, setback):
    payonce, requests = scripted(setback, setback, DONE)
    assert refund(payonce).id == "ref_1"
    assert len(requests) == 3
    assert len({(sent.headers["Idempotency-Key"], sent.content) for sent in requests}) == 1
    refund(payonce)
    assert requests[3].headers["Idempotency-Key"] != requests[0].headers["Idempotency-Key"]


@pytest.mark.parametrize(
    ("status", "code", "kind"),
    [
        (400, "invalid_request", InvalidRequest),
        (401, "unauthenticated", NotAllowed),
        (403, "forbidden", NotAllowed),
        (404, "not_found", NotFound),
        (409, "amount_exceeds_refundable", Conflict),
        (409, "a_code_of_tomorrow", Conflict),
        (413, "request_too_large", ApiError),
        (422, "idempotency_key_reused", Conflict),
    ],
)
def test_a_final_answer_is_raised_at_once(scripted, status, code, kind):
    payonce, requests = scripted(problem(status, code))
    with pytest.raises(ApiError) as raised:
        refund(payonce)
    error = pickle.loads(pickle.dumps(raised.value))
    assert (type(error), error.status, error.code, error.raw["new"]) == (kind, status, code, 1)
    assert len(requests) == 1


@pytest.mark.parametrize("retry_after", ["7", "Thu, 01 Jan 1970 00:00:07 GMT"])
def test_retry_after_is_obeyed(scripted, clock, retry_after):
    payonce, _ = scripted(problem(429, "rate_limited", retry_after), DONE)
    refund(payonce)
    assert clock.pauses == [7]


def test_the_wait_is_bounded_and_the_error_says_how_to_ask_again(scripted, clock):
    payonce, requests = scripted(httpx.ReadTimeout("silence"), max_wait_seconds=20)
    with pytest.raises(OutcomeUnknown, match="may have taken effect") as raised:
        refund(payonce)
    key = requests[0].headers["Idempotency-Key"]
    assert f"idempotency_key='{key}'" in str(raised.value)
    assert pickle.loads(pickle.dumps(raised.value)).idempotency_key == key
    assert 12 <= sum(clock.pauses) < 20
    assert requests[-1].extensions["timeout"]["read"] == pytest.approx(20 - sum(clock.pauses))


def test_a_retry_after_beyond_the_bound_is_not_waited_for(scripted, clock):
    payonce, _ = scripted(problem(409, "payment_in_progress", "3600"))
    with pytest.raises(OutcomeUnknown, match="payment_in_progress"):
        refund(payonce)
    assert clock.pauses == []


def test_a_trickling_answer_does_not_outlast_the_bound(clock):
    def trickle():
        while True:
            clock.sleep(1)
            yield b" "

    transport = httpx.MockTransport(lambda request: httpx.Response(200, content=trickle()))
    with PayOnce(NOWHERE, "key", transport=transport) as payonce, pytest.raises(OutcomeUnknown):
        refund(payonce)
    assert sum(clock.pauses) == 61


@pytest.mark.parametrize("then", [problem(401, "unauthenticated"), httpx.Response(404, text="No")])
def test_being_turned_away_after_a_lost_reply_is_no_refusal(scripted, then):
    payonce, _ = scripted(httpx.ReadTimeout("silence"), then)
    with pytest.raises(OutcomeUnknown):
        refund(payonce)


def test_a_read_that_gets_no_answer_is_only_unavailable(clock):
    with PayOnce(NOWHERE, "key") as payonce, pytest.raises(Unavailable, match="ConnectError"):
        payonce.orders.get("ord_1")


def test_the_api_key_follows_neither_a_redirect_nor_next_to_another_host(scripted):
    elsewhere = "https://elsewhere.example.com/x?cursor=ord_1"
    payonce, requests = scripted(
        httpx.Response(200, json={"results": [{"id": "ord_1"}], "next": elsewhere}),
        httpx.Response(307, headers={"Location": elsewhere}),
    )
    with pytest.raises(ApiError, match="307 unexpected_answer"):
        list(payonce.orders.list())
    assert [str(sent.url) for sent in requests] == [
        "https://pay.example.com/api/orders",
        "https://pay.example.com/api/orders?cursor=ord_1",
    ]


@pytest.mark.parametrize("url", ["https://api", "https://api/", " https://api/api/\n"])
def test_addresses_ids_and_times_are_sent_as_meant(scripted, url):
    payonce, requests = scripted(DONE, url=url)
    payonce.orders.cancel("../a?b")
    assert str(requests[0].url) == "https://api/api/orders/%2E%2E%2Fa%3Fb/cancel"
    assert requests[0].headers["Authorization"] == "Bearer key"
    payonce.orders.create(expires_at=datetime(2030, 1, 2, tzinfo=UTC), idempotency_key="mine")
    assert requests[1].content == b'{"expires_at": "2030-01-02T00:00:00+00:00"}'
    assert requests[1].headers["Idempotency-Key"] == "mine"


@pytest.mark.parametrize("key", ["", "clé", "a\nb", "k" * 256, 7])
def test_a_key_that_cannot_be_sent_is_refused_before_any_try(scripted, key):
    payonce, requests = scripted(DONE)
    with pytest.raises(ValueError, match="idempotency_key"):
        refund(payonce, idempotency_key=key)
    assert requests == []


@pytest.mark.parametrize(
    ("url", "key", "cause"),
    [("pay.example.com", "key", "https://"), (NOWHERE, " ", "API key")],
    ids=["address", "key"],
)
def test_bad_settings_are_refused_at_once(url, key, cause):
    with pytest.raises(ValueError, match=cause):
        PayOnce(url, key)
