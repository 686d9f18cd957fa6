"""The fakes in a process of their own, for a test."""

import contextlib
import os
import subprocess
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

from .client import Sandbox, SandboxError


@contextlib.contextmanager
def running(folder: Path, service_url: str, environment: Mapping[str, str]) -> Iterator[Sandbox]:
    """On a free port, with the code and the fakes that this process can import."""
    options = ["--port=0", f"--data-dir={folder}", f"--service-url={service_url}"]
    with subprocess.Popen(
        [sys.executable, "-P", "-m", "sandbox.providers", *options],
        env={**environment, "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            url = process.stdout and process.stdout.readline().strip()
            if not url:
                raise SandboxError("The fakes did not start: see what they wrote to stderr.")
            with Sandbox(url) as sandbox:
                yield sandbox
        finally:
            process.kill()
