"""The data folder of a stack: its layout, its locks and its private files."""

import contextlib
import fcntl
import json
import os
import re
import stat
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sandbox.launcher.errors import LaunchError
from sandbox.launcher.guard import Guard

LOCK = "launcher.lock"
# All that a stack may overwrite or empty.
NAMES = (
    *("credentials.json", "environment.json", "logs", "demo.json"),
    *("postgres", "postgres.new", "programs", "providers", "sockets"),
)


def default_folder() -> Path:
    if os.geteuid() == 0:
        # PostgreSQL then runs as another user, who cannot enter root's home.
        return Path("/var/lib/payonce-sandbox")
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "payonce-sandbox"


@contextlib.contextmanager
def throwaway_folder() -> Iterator[Path]:
    """Removed at the end, even if this process is killed."""
    with contextlib.closing(Guard()) as guard:
        # Not TMPDIR, which PostgreSQL's own user may be unable to enter.
        folder = Path(tempfile.mkdtemp(prefix="payonce-stack-", dir="/tmp"))
        guard.remove_at_end(folder)
        yield folder


@contextlib.contextmanager
def claim(folder: Path) -> Iterator[Guard]:
    """Take the folder for one stack, and give the guard under which its processes run."""
    with contextlib.ExitStack() as cleanup:
        try:
            _make(folder)
            ours = cleanup.enter_context((folder / LOCK).open("a"))
            guards = cleanup.enter_context((folder / "guard.lock").open("a"))
        except OSError as error:
            raise LaunchError(
                f"Cannot keep data in {folder}: {error.strerror}. "
                "Choose another folder with --data-dir."
            ) from None
        try:
            fcntl.flock(ours, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise LaunchError(
                f"PayOnce is already running on {folder}. "
                "Stop it, or choose another folder with --data-dir."
            ) from None
        (folder / "sandbox.json").unlink(missing_ok=True)
        # Just after a launcher was killed, its guard is still ending its processes: wait for it.
        fcntl.flock(guards, fcntl.LOCK_EX)
        guard = cleanup.enter_context(contextlib.closing(Guard(hold=[guards.fileno()])))
        for name in ("logs", "providers"):
            (folder / name).mkdir(mode=0o700, exist_ok=True)
        yield guard


def make_socket_folder(folder: Path, guard: Guard) -> Path:
    sockets = folder / "sockets"
    # A socket's path is at most about 100 bytes long, and here it goes into URLs as it is.
    if re.fullmatch(r"[\w./-]{1,75}", str(sockets), re.ASCII):
        sockets.mkdir(exist_ok=True)
    else:
        sockets = Path(tempfile.mkdtemp(prefix="payonce-", dir="/tmp"))
    guard.remove_at_end(sockets)
    sockets.chmod(0o711)
    return sockets


def write_private(path: Path, content: Any) -> None:
    """Replace a JSON file in one step, so that no reader sees half of it."""
    with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as draft:
        json.dump(content, draft, indent=2)
        draft.flush()
        os.fsync(draft.fileno())
    os.replace(draft.name, path)


def _make(folder: Path) -> None:
    for path in (*reversed(folder.parents), folder):
        if not path.exists():
            path.mkdir(exist_ok=True)
            _let_postgres_pass(path)
    names = {path.name for path in folder.iterdir()}
    if LOCK not in names and (taken := sorted(names.intersection(NAMES))):
        raise LaunchError(
            f"{folder} holds files that PayOnce would overwrite ({', '.join(taken)}). "
            "Choose an empty folder with --data-dir."
        )
    # A folder with someone's own files in it is never opened to other users.
    if names <= {"sandbox.json"}:
        _let_postgres_pass(folder)


def _let_postgres_pass(folder: Path) -> None:
    if os.geteuid() == 0:
        folder.chmod(folder.stat().st_mode | stat.S_IXOTH)
