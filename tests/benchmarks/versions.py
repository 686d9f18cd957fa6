"""The released commit and today's code side by side, each under its own launcher."""

import json
import os
import re
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path
from subprocess import PIPE, Popen
from types import SimpleNamespace

from sandbox.launcher import ports
from sandbox.launcher.stack import CODE
from tests.benchmarks.traffic import Failed
from tests.support.stack import data_folder
from tests.upgrade import release

LAUNCHING = Path(__file__).with_name("launching.py")
IN_PYTHON = ["web", "worker", "beat", "providers"]
IMPORTED = re.compile(r"# code object from '?(/[^'\s]+)")


@contextmanager
def both_versions():
    """Yields the released stack, then today's."""
    with data_folder() as released, ExitStack() as cleanup:
        release.unpack(released)
        port = ports.find_free(4)
        launchers = {
            code: cleanup.enter_context(_launch(code, port + 2 * index))
            for index, code in enumerate([released, CODE])
        }
        yield [_ready(code, launcher) for code, launcher in launchers.items()]


def require_own_code(stack):
    """Another checkout may be installed beside the libraries, and would answer an import too."""
    for part in IN_PYTHON:
        files = map(Path, IMPORTED.findall(Path(stack.logs[part]).read_text(errors="replace")))
        ours = [file for file in files if not _is_library(file)]
        strays = [file for file in ours if not file.is_relative_to(stack.code)]
        if strays or not ours:
            raise Failed(f"The {part} should run {stack.code}, and imported {strays[:3]}.")


def _is_library(file):
    return file.name.startswith("sitecustomize.") or any(
        file.is_relative_to(Path(prefix, "lib")) for prefix in (sys.prefix, sys.base_prefix)
    )


def _launch(code, port):
    command = [sys.executable, "-P", LAUNCHING, str(port)]
    environment = os.environ | {"PYTHONPATH": str(code)}
    return Popen(command, env=environment, stdin=PIPE, stdout=PIPE, text=True)


def _ready(code, launcher):
    if not (line := launcher.stdout.readline()):
        raise Failed(f"The stack of {code} did not start.")
    return SimpleNamespace(code=code, **json.loads(line))
