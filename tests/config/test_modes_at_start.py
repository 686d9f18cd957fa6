"""No part starts with one mode's keys on the other mode's database."""

import contextlib
import os
import subprocess

import pytest
from django.db import connection

from payments.models import Installation
from sandbox.launcher import ports
from sandbox.launcher.stack import CODE, PAYONCE
from tests.support import servers
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow


PARTS = ["web", "worker", "beat"]


@pytest.fixture
def start(transactional_db, tmp_path):
    """Starts a part. Gives its exit status, or None if it came up, and what it logged."""

    def start(part, key, sockets=servers.FOLDER):
        environment = {
            "PYTHONPATH": str(CODE),
            "DATABASE_URL": f"postgresql://payonce@/{connection.settings_dict['NAME']}"
            f"?host={sockets}/postgres",
            "REDIS_URL": f"{servers.REDIS_URL}?virtual_host=4",
            "PAYONCE_PUBLIC_URL": "https://pay.example.com",
            "PAYSTACK_SECRET_KEY": key,
            **{name: os.environ[name] for name in ("SECRET_KEY", "PAYSTACK_API_URL")},
        }
        port, log = ports.find_free(1), tmp_path / "log"
        options = ["--bind", f"{ports.HOST}:{port}", "--workers", "1"] if part == "web" else []
        with contextlib.ExitStack() as cleanup:
            output = cleanup.enter_context(log.open("w"))
            command = [*PAYONCE, part, *options]
            process = cleanup.enter_context(
                subprocess.Popen(command, env=environment, cwd=tmp_path, stderr=output)
            )
            cleanup.callback(process.terminate)
            signs = ("is ready.", "Booting worker")
            wait_until(lambda: process.poll() or any(sign in log.read_text() for sign in signs))
            return process.poll(), log.read_text()

    return start


@pytest.mark.parametrize(("part", "live"), [("web", False), ("worker", True), ("beat", False)])
def test_a_part_refuses_the_other_mode_s_database(start, part, live):
    Installation.objects.update_or_create(id=1, defaults={"live": live})
    status, log = start(part, "sk_test_1" if live else "sk_live_1")
    assert status == 1
    assert "payments.E002" in log
    assert "Traceback" not in log


def test_the_first_start_fixes_the_mode_as_orders_may_come_before_any_call(start):
    assert start("web", "sk_test_1")[0] is None
    assert start("web", "sk_live_1")[0] == 1


@pytest.mark.parametrize("part", PARTS)
def test_a_part_starts_while_postgresql_is_down(start, tmp_path, part):
    assert start(part, "sk_live_1", sockets=tmp_path)[0] is None
