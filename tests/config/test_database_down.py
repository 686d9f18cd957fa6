"""What is answered while PostgreSQL is down behind a PgBouncer that is not."""

import re

import httpx
import pytest

from sandbox.launcher.binaries import find_pgbouncer
from sandbox.launcher.servers import POOL_SETTINGS
from sandbox.launcher.stack import CODE
from tests.support.stack import running_stack
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow


# Far above what it takes, and half of what PgBouncer would wait by default.
PATIENCE_SECONDS = 60


def test_the_manual_gives_the_pool_settings_that_are_tested():
    manual = (CODE / "docs/deployment.md").read_text()
    assert re.findall(r"\[pgbouncer\]\n(.*?)```", manual, re.S) == [POOL_SETTINGS]


@pytest.mark.skipif(not find_pgbouncer(), reason="needs PgBouncer: apt install pgbouncer")
def test_programs_get_a_problem_and_people_a_page_until_it_is_back():
    with (
        running_stack(pgbouncer=True, web_processes=1, workers=0, beat=False) as stack,
        httpx.Client(base_url=stack.url, timeout=PATIENCE_SECONDS) as http,
    ):

        def order():
            body = {"reference": "outage", "amount": 5000, "currency": "XOF"}
            headers = {"Authorization": f"Bearer {stack.api_key}", "Idempotency-Key": "outage"}
            return http.post("/api/orders", json=body, headers=headers)

        assert http.get("/readyz").status_code == 200
        stack.kill("database")

        for answer in (order(), order(), http.get("/readyz")):
            assert (answer.status_code, answer.json()["code"]) == (503, "service_unavailable")
        signed_in = {"Cookie": "sessionid=of0a0member0of0staff"}
        assert http.get("/healthz", headers=signed_in).status_code == 200
        page = http.get("/admin/", headers=signed_in)
        assert (page.status_code, page.headers["Content-Type"]) == (503, "text/html; charset=utf-8")
        assert "database" in page.text

        stack.start("database")
        wait_until(lambda: order().status_code == 201)
