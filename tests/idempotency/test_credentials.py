"""No caller gets another's answer, and none has its request run twice."""

import base64
import json

import pytest
from django.contrib.auth import login
from django.contrib.auth.models import User
from django.http import HttpResponse, JsonResponse
from django.test import Client

from idempotency.finishers import finish_later
from idempotency.identity import Identity
from idempotency.models import RequestKey
from tests.idempotency.calls import post, refusal, replayed
from tests.idempotency.shop import write, writes
from tests.idempotency.unaware import user_named

pytestmark = pytest.mark.usefixtures("unaware")

PROCESSED = (409, "request_already_processed")


@pytest.fixture(params=["no cookie", "a session", "signed in"])
def client(request, script):
    if request.param == "signed in":
        return request.getfixturevalue("browser")
    client = Client(raise_request_exception=False)
    assert request.param == "no cookie" or client.session.session_key
    return client


def bearing(token, path, **options):
    return post(path, token=f"Bearer {token}", **options)


def assert_each_gets_their_own(send):
    ama, kofi = send("ama"), send("kofi")
    assert (ama.status_code, kofi.status_code, send("bad").status_code) == (201, 201, 401)
    assert (send("ama").content, send("kofi").content) == (ama.content, kofi.content)
    assert (ama.content != kofi.content, replayed(send("ama")), writes()) == (True, True, 2)


@pytest.mark.parametrize("path", ["/ninja/orders", "/by-hand"])
def test_bearer_tokens_under_one_key_get_their_own_answers(client, path):
    assert_each_gets_their_own(lambda token: bearing(token, path, client=client))


@pytest.mark.parametrize("principal", [user_named, lambda name: {"name": name}, lambda name: True])
def test_whatever_ninjas_authentication_returns(script, browser, principal):
    script.principal = principal
    assert_each_gets_their_own(lambda token: bearing(token, "/ninja/orders", client=browser))


@pytest.mark.parametrize("header", ["X-API-Key", "X-Auth-Token", "Apikey"])
def test_api_key_headers_get_their_own_answers(script, client, header):
    script.credential = lambda request: request.headers[header]
    assert_each_gets_their_own(
        lambda token: post("/by-hand", token="", headers={header: token}, client=client)
    )


@pytest.mark.parametrize("path", ["/ninja/orders", "/by-hand"])
@pytest.mark.parametrize("place", ["cookie", "query"])
def test_keys_in_a_cookie_or_the_query_get_their_own_answers(script, path, place):
    script.credential = lambda request: request.COOKIES.get("key") or request.GET["key"]
    if place == "query":
        assert_each_gets_their_own(lambda token: post(f"{path}?key={token}", token=""))
    else:
        assert_each_gets_their_own(
            lambda token: post(path, token="", headers={"Cookie": f"key={token}"})
        )


def test_ninja_tells_callers_apart_by_a_header_of_any_name(client):
    assert_each_gets_their_own(
        lambda token: post("/ninja/orders", token="", headers={"X-Shop": token}, client=client)
    )


@pytest.mark.parametrize(
    "credential",
    [
        lambda request: request.headers["x-shop"],
        lambda request: request.META.get("HTTP_X_SHOP"),
        lambda request: request.COOKIES["shop"],
    ],
)
def test_answer_is_withheld_if_anything_else_that_the_view_read_differs(
    script, browser, credential
):
    def send(token):
        browser.cookies["shop"] = token
        return post("/by-hand", token="", headers={"X-Shop": token}, client=browser)

    script.credential = credential
    first, other = send("ama"), send("kofi")
    assert (refusal(other), "shop" in other.json()["detail"].lower()) == (PROCESSED, True)
    assert (send("ama").content, writes()) == (first.content, 1)


def test_answer_is_withheld_if_a_header_that_it_varies_on_differs(script, browser):
    script.view = lambda request: HttpResponse(headers={"Vary": "Accept-Language, X-Tenant"})

    def send(tenant, language):
        headers = {"X-Tenant": tenant, "Accept-Language": language}
        return post("/plain", headers=headers, client=browser)

    send("a", "fr")
    assert (replayed(send("a", "en")), refusal(send("b", "fr"))) == (True, PROCESSED)


def test_what_changes_by_itself_between_tries_does_not_stop_a_replay(script, browser):
    def view(request):
        logged = [request.headers[name] for name in ("X-Request-Id", "User-Agent", "X-Real-IP")]
        return JsonResponse({"id": write(), "logged": logged})

    def send(value):
        names = ("X-Request-Id", "User-Agent", "X-Real-IP", "X-CSRFToken", "X-Of-Some-Proxy")
        browser.cookies.load({"_ga": value, "csrftoken": value * 32, "chat_token": value})
        return post("/plain", headers=dict.fromkeys(names, value), client=browser)

    script.view = view
    assert (send("a").content, writes()) == (send("b").content, 1)


def test_drf_view_that_checks_a_token_beside_its_session(script, browser):
    working = script.view
    script.view = lambda request: (
        working(request) if script.credential(request) != "bad" else HttpResponse(status=401)
    )
    assert_each_gets_their_own(lambda token: bearing(token, "/drf-session", client=browser))


def test_ninja_replays_to_a_users_refreshed_token_and_refuses_the_revoked_one(script):
    script.principal = user_named
    first = bearing("ama", "/ninja/orders")
    script.tokens = {"refreshed": "ama"}
    assert bearing("ama", "/ninja/orders").status_code == 401
    assert (bearing("refreshed", "/ninja/orders").content, writes()) == (first.content, 1)


def test_ninja_never_runs_twice_for_a_refreshed_token_that_gives_the_same_name(script):
    bearing("ama", "/ninja/orders")
    script.tokens = {"refreshed": "ama"}
    assert (refusal(bearing("refreshed", "/ninja/orders")), writes()) == (PROCESSED, 1)


def jwt(**claims):
    payload = base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip("=")
    return f"eyJhbGciOiJIUzI1NiJ9.{payload}.c2ln"


def test_refreshed_jwt_that_a_view_checks_itself_neither_runs_nor_reads(script):
    old, new, other = jwt(sub="ama", exp=1), jwt(sub="ama", exp=2), jwt(sub="kofi", exp=1)
    script.tokens = dict.fromkeys([old, new, other, jwt(), "eyJ.x.y"])
    first = bearing(old, "/by-hand")
    assert refusal(bearing(new, "/by-hand")) == PROCESSED
    assert (bearing(old, "/by-hand").content, writes()) == (first.content, 1)
    for token in (other, jwt(), "eyJ.x.y"):
        assert bearing(token, "/by-hand").status_code == 201
    assert writes() == 4


def test_refreshed_jwt_in_a_cookie_neither_runs_nor_reads():
    def send(exp):
        return post("/plain", token="", headers={"Cookie": f"token={jwt(sub='ama', exp=exp)}"})

    assert (send(1).content, refusal(send(2)), writes()) == (send(1).content, PROCESSED, 1)


def test_made_up_token_that_spells_a_jwts_subject_reads_nothing():
    post("/plain", token=jwt(sub="ama", iss="shop"))
    assert refusal(post("/plain", token="ama at shop")) == PROCESSED


def test_request_that_is_signed_afresh_for_each_try_runs_once():
    post("/plain", token='Signature keyId="ama",created=1,signature="a"')
    again = post("/plain", token='Signature keyId="ama",created=2,signature="b"')
    assert (refusal(again), writes()) == (PROCESSED, 1)


def token_users(get_response):
    def middleware(request):
        request.user = user_named(request.headers["Authorization"].split(":")[0])
        return get_response(request)

    return middleware


def test_user_that_a_middleware_finds_keeps_its_keys_across_tokens(settings):
    *others, ours = settings.MIDDLEWARE
    settings.MIDDLEWARE = [*others, f"{__name__}.token_users", ours]
    assert post("/plain", token="ama:1").content == post("/plain", token="ama:2").content


def test_ninja_operation_can_have_a_policy(script):
    assert refusal(bearing("ama", "/ninja/money", key=None)) == (400, "idempotency_key_missing")
    script.view = lambda request: write() and HttpResponse(status=409)
    assert (bearing("ama", "/ninja/money").status_code, writes()) == (409, 0)
    bearing("ama", "/ninja/exempt"), bearing("ama", "/ninja/exempt")
    assert writes() == 2


@pytest.mark.parametrize("later", [False, True])
def test_stranger_is_served_once_and_nobody_is_given_the_answer(script, later):
    if later:
        script.view = lambda request: finish_later(request, "test.finish", {"id": write()})
    first, again = post("/plain", token=""), post("/plain", token="")
    assert first.status_code in (200, 201)
    assert (refusal(again), writes()) == (PROCESSED, 1)
    assert again.json()["original_status"] == first.status_code
    assert later or not RequestKey.objects.get().body


@pytest.mark.parametrize("token", ["", "Bearer ama"])
def test_repeat_that_brings_the_session_which_the_view_started_is_not_run(script, token):
    def view(request):
        request.session["cart"] = write()
        return HttpResponse(status=201)

    script.view, client = view, Client()
    statuses = [post("/plain", token=token, client=client).status_code for _ in range(2)]
    assert (statuses, writes()) == ([201, 201 if token else 409], 1)


@pytest.mark.parametrize("token", ["", "Bearer ama"])
@pytest.mark.parametrize("reply", ["lost", "received"])
@pytest.mark.parametrize(
    "change",
    [
        lambda request: login(request, user_named("ama")),
        lambda request: request.session.cycle_key(),
        lambda request: request.session.flush(),
        lambda request: request.session.flush() or request.session.update({"sold": 1}),
    ],
    ids=["sign in", "cycle", "flush", "start another"],
)
def test_repeat_is_not_run_though_the_view_replaced_its_session(script, change, reply, token):
    def view(request):
        change(request)
        return HttpResponse(write(), status=201)

    script.view, client, other = view, Client(), Client()
    cookie, _ = client.session.session_key, other.session
    assert post("/plain", token=token, client=client).status_code == 201
    if reply == "lost":
        client.cookies["sessionid"] = cookie
    assert (refusal(post("/plain", token=token, client=client)), writes()) == (PROCESSED, 1)
    others = post("/plain", '{"amount": 1}', token=token, client=other)
    assert (others.status_code, writes()) == (201, 2)


def test_stranger_who_was_sent_to_sign_in_can_use_the_key_afterwards(script, browser):
    working, script.view = script.view, lambda request: HttpResponse(status=302)
    post("/plain", token="")
    script.view = working
    assert post("/plain", token="", client=browser).status_code == 201


def test_no_credential_is_stored(script, browser):
    script.tokens = {"hush": "ama"}
    script.view = lambda request: HttpResponse(len(request.headers["X-Shop"]))
    bearing("hush", "/by-hand", headers={"X-Shop": "hush"}, client=browser)
    assert "hush" not in str(RequestKey.objects.values().get())


@pytest.mark.parametrize("path", ["/by-hand", "/ninja/orders"])
@pytest.mark.parametrize("pending", [False, True])
def test_key_stored_under_the_user_alone_by_the_last_release_is_not_run_again(
    script, browser, path, pending
):
    if pending:
        script.view = lambda request: finish_later(request, "test.finish", {"id": write()})
    working, script.finisher = script.finisher, lambda *args: HttpResponse(status=503)
    bearing("ama", path, client=browser)
    then = Identity.of("http", f"auth.user:{User.objects.get().pk}", f"POST {path}", "k")
    RequestKey.objects.update(id=then.id, caller=then.caller, inputs=None)
    script.finisher = working
    again = bearing("ama", path, client=browser)
    assert (again.status_code, writes()) == (200 if pending else 201, 1)
    assert bearing("ama", path, client=browser).content == again.content
