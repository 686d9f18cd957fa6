"""Taking the released commit out of Git, and having it fill a database."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

COMMIT = "093a366"
HERE = Path(__file__).parent
ROOT = HERE.parents[1]


def unpack(folder):
    """The release's files, with today's filling script among its tests."""
    git = ["git", "-C", ROOT]
    found = subprocess.run([*git, "cat-file", "-e", f"{COMMIT}^{{commit}}"], capture_output=True)
    if found.returncode:
        reason = found.stderr.decode().strip()
        pytest.skip(f"needs the released commit {COMMIT}: run `git fetch --unshallow` ({reason})")
    archive = subprocess.run([*git, "archive", COMMIT], stdout=subprocess.PIPE, check=True)
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    shutil.copytree(HERE / "released", folder / "tests/upgrade/released", dirs_exist_ok=True)


def fill(folder, **addresses):
    """Fill the empty database. Returns the release's record of what it made and answered."""
    record = folder / "record.json"
    environment = os.environ | {
        "DJANGO_SETTINGS_MODULE": "tests.upgrade.released.settings",
        "UPGRADE_ADDRESSES": json.dumps(addresses),
        "PYTHONPATH": str(folder),
    }
    command = [sys.executable, "-m", "tests.upgrade.released", record]
    subprocess.run(command, cwd=folder, env=environment, check=True, timeout=300)
    return json.loads(record.read_text())
