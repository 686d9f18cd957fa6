"""The `payonce` command, before anything is running."""

import os
import subprocess

import pytest

from sandbox.launcher.stack import CODE, PAYONCE

BARE = {"PATH": os.defpath, "PYTHONPATH": str(CODE)}


def payonce(*arguments, cwd, env=BARE):
    command = [*PAYONCE, *arguments]
    return subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, timeout=120)


def test_help_lists_the_commands_with_no_configuration(tmp_path):
    result = payonce("--help", cwd=tmp_path)
    listed = {line.split()[0] for line in result.stdout.splitlines() if line.startswith("  ")}
    assert listed >= {"up", "drill", "migrate", "web", "worker", "beat", "doctor", "create_api_key"}
    ours = {path.stem for path in CODE.glob("[a-z]*/**/management/commands/[a-z]*.py")}
    assert ours - listed == {"prepare_sandbox"}


def test_a_command_s_help_needs_no_configuration(tmp_path):
    assert "--bind" in payonce("help", "web", cwd=tmp_path).stdout


def test_missing_settings_are_named_in_one_line(tmp_path):
    (tmp_path / ".env").write_text("REDIS_URL = 'redis://redis.invalid'\r\n")
    result = payonce("migrate", cwd=tmp_path)
    [line] = result.stderr.splitlines()
    assert result.returncode == 1
    assert "Set DATABASE_URL, SECRET_KEY, PAYONCE_PUBLIC_URL" in line


def test_a_database_that_fails_a_command_is_named_in_one_line(tmp_path):
    (tmp_path / ".env").write_text(
        f"DATABASE_URL=postgresql:///payonce?host={tmp_path}\n"
        f"REDIS_URL=redis+socket://{tmp_path}/redis.sock\n"
        "PAYONCE_PUBLIC_URL=https://pay.example.com\n"
        "SECRET_KEY=only-for-the-tests-0123456789-abcdefghijklmnopqrstuvwxyz\n"
    )
    result = payonce("migrate", cwd=tmp_path)
    [line] = result.stderr.splitlines()
    assert (result.returncode, "payonce doctor" in line, str(tmp_path) in line) == (1, True, True)


@pytest.mark.parametrize("command", ["web", "worker", "beat"])
@pytest.mark.slow
def test_no_part_starts_with_unsafe_settings(tmp_path, command):
    unsafe = {
        "DATABASE_URL": f"postgresql:///payonce?host={tmp_path}",
        "REDIS_URL": f"redis+socket://{tmp_path}/redis.sock",
        "PAYONCE_PUBLIC_URL": "https://pay.example.com",
        "SECRET_KEY": "secret",
        "DEBUG": "true",
        "STRIPE_API_URL": os.environ["STRIPE_API_URL"],
        "STRIPE_SECRET_KEY": "sk_test_1",
    }
    result = payonce(command, cwd=tmp_path, env=BARE | unsafe)
    assert result.returncode == 1
    assert all(f"payonce.E00{number}" in result.stderr for number in (1, 2, 3))
    assert "Traceback" not in result.stderr
