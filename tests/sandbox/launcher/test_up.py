import os
import signal

import httpx
import psycopg
import pytest

from sandbox.launcher import ports
from tests.sandbox.launcher.up import descendants, described, payonce, processes, up
from tests.support.stack import data_folder
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow


PARTS = {"web", "worker", "beat", "database", "broker", "providers"}


@pytest.fixture(scope="module")
def production(tmp_path_factory):
    """A working folder with a production .env."""
    cwd = tmp_path_factory.mktemp("production")
    (cwd / ".env").write_text(
        f"DATABASE_URL=postgresql:///production?host={cwd}\n"
        f"REDIS_URL=redis+socket://{cwd}/redis.sock\n"
        "PAYONCE_PUBLIC_URL=https://pay.example.com\n"
        "STRIPE_SECRET_KEY=sk_test_mine\n"
    )
    return cwd


@pytest.fixture(scope="module")
def folder(production):
    with data_folder() as folder, up(folder, cwd=production, PAYONCE_LEASE_SECONDS="17"):
        yield folder


def test_sandbox_json_is_private_and_all_in_it_works(folder):
    sandbox = described(folder)
    assert (folder / "sandbox.json").stat().st_mode & 0o777 == 0o600
    key = {"Authorization": f"Bearer {sandbox['api_key']}"}
    assert httpx.get(f"{sandbox['url']}/api/orders", headers=key).status_code == 200
    assert "movements" in httpx.get(f"{sandbox['providers_url']}/_sandbox/books").json()
    with psycopg.connect(sandbox["database_url"]) as database:
        assert database.execute("SHOW fsync").fetchone() == ("on",)
    with httpx.Client(base_url=sandbox["url"]) as browser:
        token = browser.get("/admin/login/").cookies["csrftoken"]
        form = {"username": sandbox["admin_username"], "password": sandbox["admin_password"]}
        browser.post("/admin/login/", data=form | {"csrfmiddlewaretoken": token})
        assert browser.get("/admin/").status_code == 200


def test_each_part_leads_its_own_process_group(folder):
    pids, table = described(folder)["pids"], processes()
    assert set(pids) == PARTS
    assert [table[pid][1] for pid in pids.values()] == list(pids.values())


def test_other_commands_act_on_the_sandbox_which_took_only_provider_settings_from_env_file(
    folder, production
):
    code = (
        "from django.conf import settings as s; from django.contrib.auth.models import User;"
        "print(User.objects.get(is_superuser=True).username, s.PAYONCE_PUBLIC_URL,"
        "s.PAYONCE_LEASE_SECONDS, *list(s.PAYONCE_PROVIDERS['stripe'].values())[:2])"
    )
    result = payonce("shell", "-v0", "-c", code, cwd=production, PAYONCE_DATA_DIR=str(folder))
    sandbox = described(folder)
    stripe = f"{sandbox['providers_url']}/stripe"
    assert result.stdout.split() == ["admin", sandbox["url"], "17.0", stripe, "sk_test_mine"]


def test_a_second_up_on_the_folder_is_refused_and_harms_nothing(folder):
    before = described(folder)
    result = payonce("up", "--port", ports.find_free(2), PAYONCE_DATA_DIR=str(folder))
    assert (result.returncode, "already running" in result.stderr) == (1, True)
    assert described(folder) == before


def test_parts_that_die_are_started_again_and_leave_no_children(folder):
    before = described(folder)["pids"]
    orphans = descendants(before["web"]) | descendants(before["database"])
    for pid in before.values():
        os.kill(pid, signal.SIGKILL)

    def all_are_back():
        sandbox = described(folder)
        return (
            set(sandbox["pids"].values()) <= processes().keys() - set(before.values())
            and ports.answers(httpx.URL(sandbox["url"]).port, "/readyz")
            and not orphans & processes().keys()
        )

    wait_until(all_are_back, timeout=180, interval=0.2)
