"""A member of staff's session and language reach the back-office, and nothing else."""

import pytest
from django.contrib.auth.models import User
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from idempotency.models import RequestKey
from tests.payments.page.reading import path_of


@pytest.fixture
def browser(shop):
    """Signed in to the back-office, in French."""
    browser = Client(headers={"Accept-Language": "fr"})
    browser.force_login(User.objects.create(username="ama", is_staff=True))
    return browser


def reads_the_session(queries):
    return any("django_session" in query["sql"] or "auth_user" in query["sql"] for query in queries)


def test_the_api_stays_english_and_takes_no_notice_of_the_session(shop, browser):
    assert browser.get("/admin/login/")["Content-Language"] == "fr"
    headers = {"Authorization": f"Bearer {shop.token}", "Idempotency-Key": "one"}
    order = {"reference": "r", "amount": 5000, "currency": "XOF"}
    with CaptureQueriesContext(connection) as queries:
        answers = [
            browser.post("/api/orders", body, content_type="application/json", headers=headers)
            for body in ({}, order, order)
        ]
        answers += [browser.get(path) for path in ("/api/orders", "/api/nothing", "/readyz")]

    assert [answer.status_code for answer in answers] == [400, 201, 201, 401, 404, 200]
    assert "required" in answers[0].text
    assert not reads_the_session(queries)
    for answer in answers:
        assert not answer.cookies
        assert not {"Vary", "Content-Language"} & set(answer.headers)


def test_the_payment_page_chooses_its_own_language_and_reads_no_session(shop, browser):
    path = path_of(shop.order(1999, "EUR"))
    with CaptureQueriesContext(connection) as queries:
        page = browser.get(f"{path}?lang=en")

    assert (page["Content-Language"], "through Stripe" in page.text) == ("en", True)
    assert (page["Vary"], list(page.cookies)) == ("Accept-Encoding", ["pay_language"])
    assert not reads_the_session(queries)


def test_the_back_office_ignores_a_request_key(browser):
    for language in ("en", "fr"):
        answer = browser.post(
            "/admin/language/", {"language": language}, headers={"Idempotency-Key": "one"}
        )
        assert answer.cookies["django_language"].value == language
    assert not RequestKey.objects.exists()


def test_the_liveness_probe_needs_no_database_even_with_a_session_cookie(client):
    # This test has no database fixture, so any query would fail it.
    answer = client.get("/healthz", headers={"Cookie": "sessionid=of0a0member0of0staff"})
    assert (answer.status_code, list(answer.cookies), answer.get("Vary")) == (200, [], None)
