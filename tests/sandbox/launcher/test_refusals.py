import os
import socket

import pytest

from sandbox.launcher import ports
from sandbox.launcher.errors import LaunchError
from sandbox.launcher.stack import Stack
from tests.sandbox.launcher.up import payonce
from tests.support.stack import data_folder


def refusal(folder, **options):
    with pytest.raises(LaunchError) as error, Stack(folder, **options):
        pass
    return str(error.value)


@pytest.mark.parametrize(
    ("name", "key"),
    [
        ("STRIPE_SECRET_KEY", "sk_live_1"),
        ("STRIPE_SECRET_KEY", "rk_live_1"),
        ("PAYSTACK_SECRET_KEY", "sk_live_1"),
        ("FLUTTERWAVE_SECRET_KEY", "FLWSECK-1-X"),
        ("WAVE_API_KEY", "wave_sn_prod_1"),
        ("WAVE_CI_API_KEY", "wave_ci_prod_1"),
        ("PAYSTACK_GH_SECRET_KEY", "sk_live_1"),
    ],
)
def test_a_live_key_is_refused_before_anything_is_made(tmp_path, name, key):
    message = refusal(tmp_path / "data", environment={"PAYONCE_ACCOUNTS": "wave_ci", name: key})
    assert f"{name} is a live key" in message
    assert key not in message
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("name", ["abidjan", "wave-ci", "wave_", "waves_ci"])
def test_an_account_that_no_fake_can_play_is_refused_before_anything_is_made(tmp_path, name):
    assert "PAYONCE_ACCOUNTS" in refusal(tmp_path / "data", environment={"PAYONCE_ACCOUNTS": name})
    assert list(tmp_path.iterdir()) == []


def test_a_live_key_in_env_file_is_refused_in_one_line(tmp_path):
    (tmp_path / ".env").write_text('STRIPE_SECRET_KEY = "sk_live_1"\r\n')
    result = payonce("up", "--data-dir", tmp_path / "data", cwd=tmp_path)
    [line] = result.stderr.splitlines()
    assert (result.returncode, "live key" in line) == (1, True)


@pytest.mark.parametrize("offset", [0, 1])
def test_a_busy_port_is_named_and_no_stale_sandbox_json_is_left(tmp_path, offset):
    (tmp_path / "sandbox.json").write_text("{}")
    port = ports.find_free(2)
    with socket.create_server((ports.HOST, port + offset)):
        assert f"Cannot listen on port {port + offset}" in refusal(tmp_path, port=port)
    assert not (tmp_path / "sandbox.json").exists()


def test_a_file_is_no_data_folder(tmp_path):
    (tmp_path / "file").touch()
    assert "Cannot keep data in" in refusal(tmp_path / "file")


def test_someone_s_own_files_are_never_overwritten(tmp_path):
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs/mine.csv").touch()
    assert "would overwrite (logs)" in refusal(tmp_path)
    assert (tmp_path / "logs/mine.csv").exists()


def test_a_closed_parent_is_reported_and_never_opened():
    with data_folder() as parent:
        closed = 0o700 if os.geteuid() == 0 else 0o500
        parent.chmod(closed)
        assert "Choose a" in refusal(parent / "data")
        assert parent.stat().st_mode & 0o777 == closed


def test_data_of_a_postgresql_version_that_is_not_here_is_left_alone():
    with data_folder() as folder:
        folder.chmod(0o711)
        (folder / "launcher.lock").touch()
        (folder / "postgres").mkdir()
        (folder / "postgres/PG_VERSION").write_text("99\n")
        assert "written by PostgreSQL 99" in refusal(folder)
