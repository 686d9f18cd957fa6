import pytest
from django.contrib.auth.models import User
from django.test import Client
from rest_framework.authentication import SessionAuthentication

from idempotency.models import RequestKey
from tests.idempotency import shop
from tests.idempotency.calls import post, refusal, replayed
from tests.idempotency.shop import writes

pytestmark = pytest.mark.usefixtures("script")


def test_two_callers_with_one_key_and_body_get_their_own_results():
    ama, kofi = post(token="ama"), post(token="kofi")
    assert ama.content != kofi.content
    assert (post(token="ama").content, post(token="kofi").content) == (ama.content, kofi.content)


def test_rotated_token_gets_the_replay_and_the_revoked_one_gets_401(script):
    first = post()
    script.tokens = {"rotated": "ama"}
    assert post().status_code == 401
    assert post(token="rotated").content == first.content


def test_authentication_runs_once_a_request(script):
    post(), post()
    assert script.authentications == 2


def test_lost_permission_bars_the_replay(script):
    post()
    script.allowed = False
    assert post().status_code == 403


@pytest.mark.parametrize("path", ["/guarded", "/decorated"])
def test_checks_of_a_subclass_or_a_decorator_come_before_the_replay(path):
    post("/orders"), post(path)
    assert post(path, headers={"X-Expired": "1"}).status_code == 403
    assert replayed(post(path))


def test_user_keeps_their_keys_across_sessions_and_shares_them_with_nobody(browser):
    first = post("/plain", client=browser)
    again, other = Client(), Client()
    again.force_login(User.objects.get())
    other.force_login(User.objects.create(username="kofi"))
    assert post("/plain", client=again).content == first.content
    assert post("/plain", client=other).content != first.content


def test_anonymous_caller_is_its_session_whose_key_is_not_stored():
    one, other = Client(), Client()
    secrets = [one.session.session_key, other.session.session_key]
    for client in (one, other, one, other):
        post("/plain", client=client)
    assert writes() == 2
    assert not any(secret in key.caller for key in RequestKey.objects.all() for secret in secrets)


def test_view_with_a_policy_refuses_a_caller_with_no_real_session_or_credential():
    stale = Client()
    stale.cookies["sessionid"] = "a" * 32
    for client in (Client(), stale):
        answer = post("/plain", token="", client=client)
        assert refusal(answer) == (403, "idempotency_caller_unknown")
    assert writes() == 0


@pytest.mark.parametrize("path", ["/plain", "/orders"])
def test_csrf_is_checked_before_the_view_and_before_a_replay(browser, monkeypatch, path):
    monkeypatch.setattr(shop.Orders, "authentication_classes", [SessionAuthentication])
    browser.handler.enforce_csrf_checks = True
    browser.cookies["csrftoken"] = "t" * 32
    for _ in range(2):
        assert post(path, client=browser).status_code == 403
        assert post(path, client=browser, headers={"X-CSRFToken": "t" * 32}).status_code == 201
    assert writes() == 1
