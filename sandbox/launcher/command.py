"""`payonce up`."""

import argparse
import os
import shlex
import signal
import sys
from pathlib import Path

from sandbox.launcher.demo import demo_page
from sandbox.launcher.errors import LaunchError
from sandbox.launcher.folder import default_folder, write_private
from sandbox.launcher.stack import OUR_VARIABLES, Stack

FOR_THE_LAUNCHER = ("PAYONCE_DATA_DIR", "PAYONCE_ENV_FILE", "PAYONCE_SANDBOX")


def main(argv: list[str]) -> int:
    options = _parser().parse_args(argv)
    environment = {
        name: value.strip()
        for name, value in os.environ.items()
        if name.startswith(OUR_VARIABLES) or name == "DEBUG"
        if value.strip() and name not in FOR_THE_LAUNCHER
    }
    stack = Stack(options.data_dir.expanduser(), port=options.port, environment=environment)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    try:
        print(f"Starting PayOnce in {stack.folder} ...", flush=True)
        with stack:
            demo = demo_page(stack)
            stack.on_restart = lambda name: _report_restart(stack, name)
            _publish(stack)
            print(_welcome(stack, demo), flush=True)
            while True:
                signal.pause()
    except KeyboardInterrupt:
        return 0
    except (LaunchError, OSError) as error:
        print(f"payonce up: {error}", file=sys.stderr)
        return 1


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="payonce up",
        description="Run a sandbox: the whole service, its own database, and fake providers.",
    )
    parser.add_argument(
        "--data-dir",
        metavar="DIR",
        type=Path,
        default=os.environ.get("PAYONCE_DATA_DIR") or default_folder(),
        help="where data and logs are kept (default: PAYONCE_DATA_DIR, or %(default)s)",
    )
    parser.add_argument(
        "--port",
        metavar="N",
        type=_port,
        default=8000,
        help="the service's port; the fake providers take the next (default: %(default)s)",
    )
    return parser


def _port(text: str) -> int:
    if not (text.strip().isdecimal() and 0 < int(text) < 65535):
        raise argparse.ArgumentTypeError("give a number from 1 to 65534")
    return int(text)


def _publish(stack: Stack) -> None:
    write_private(
        stack.folder / "sandbox.json",
        {
            "url": stack.url,
            "providers_url": stack.providers_url,
            "database_url": stack.database_url,
            "api_key": stack.api_key,
            "admin_username": stack.admin_username,
            "admin_password": stack.admin_password,
            "metrics_token": stack.metrics_token,
            "pids": {name: stack.pid(name) for name in stack.parts},
        },
    )


def _report_restart(stack: Stack, name: str) -> None:
    _publish(stack)
    print(f"The {name} died and was started again. Its log is {stack.log(name)}", flush=True)


def _welcome(stack: Stack, demo: str) -> str:
    return f"""
PayOnce is running. Ctrl-C stops it, and the data stays.

  Demo payment    {demo}
  API reference   {stack.url}/api/docs
  Back-office     {stack.url}/admin/  ({stack.admin_username} / {stack.admin_password})
  Fake providers  {stack.providers_url}
  Accounts        {", ".join(stack.accounts)}
  Logs            {stack.folder / "logs"}

To use it from another terminal:

  export PAYONCE_URL={stack.url}
  export PAYONCE_API_KEY={stack.api_key}
  export PAYONCE_DATA_DIR={shlex.quote(str(stack.folder))}
"""
