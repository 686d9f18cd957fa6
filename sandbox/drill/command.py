"""`payonce drill`."""

import argparse
import contextlib
import json
import os
import shutil
import signal
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from sandbox.drill import report
from sandbox.drill.api import Unexpected
from sandbox.drill.clock import Stalled
from sandbox.drill.planning import DEFAULT_ORDERS, SCENARIOS, make_plan
from sandbox.drill.run import run_drill
from sandbox.launcher.errors import LaunchError
from sandbox.launcher.folder import throwaway_folder

MAX_ORDERS = 100_000
DEFAULT_SEED = 1
PATIENCE_SECONDS = 180


def main(argv: list[str]) -> int:
    options = _parser().parse_args(argv)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    try:
        with throwaway_folder() as folder:
            return _drill(options, folder)
    except KeyboardInterrupt:
        print("payonce drill: interrupted, with no verdict.", file=sys.stderr)
        return 130


def _drill(options: argparse.Namespace, folder: Path) -> int:
    plan = make_plan(options.seed, options.orders, options.only)
    began = time.monotonic()

    def say(text: str) -> None:
        print(f"{time.monotonic() - began:5.0f} s  {text}", file=sys.stderr, flush=True)

    say(f"Starting a throwaway stack. Orders: {len(plan.orders)}. Seed: {plan.seed}.")
    try:
        findings = report.as_json(run_drill(plan, folder, options.patience, say, options.pgbouncer))
        findings["seconds"] = round(time.monotonic() - began, 1)
        print(f"\n{report.as_text(findings)}", flush=True)
        if options.json:
            options.json.write_text(json.dumps(findings, indent=2) + "\n")
    except (LaunchError, OSError, Stalled, Unexpected) as error:
        print(f"payonce drill: {error}", file=sys.stderr)
        _keep_logs(folder)
        return 2
    if findings["violations"]:
        _keep_logs(folder)
    return 1 if findings["violations"] else 0


def _keep_logs(folder: Path) -> None:
    if (folder / "logs").exists():
        kept = tempfile.mkdtemp(prefix="payonce-drill-logs-")
        shutil.copytree(folder / "logs", kept, dirs_exist_ok=True)
        print(f"\nThe stack's logs are kept in {kept}", file=sys.stderr)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="payonce drill",
        description="Try to make PayOnce pay twice, on a throwaway stack with fake providers. "
        "Exits with 1 on a violation, and with 2 if the drill could not run.",
        epilog=f"Scenarios: {', '.join(SCENARIOS)}.",
    )
    parser.add_argument(
        "--orders",
        metavar="N",
        type=_whole_number(1, MAX_ORDERS),
        help=f"how many; the faults grow with them (default: {DEFAULT_ORDERS})",
    )
    parser.add_argument(
        "--seed",
        metavar="S",
        type=_whole_number(0, 2**64),
        default=DEFAULT_SEED,
        help="the same seed gives the same plan (default: %(default)s)",
    )
    parser.add_argument("--json", metavar="FILE", type=_writable, help="write the report here too")
    parser.add_argument(
        "--only",
        metavar="SCENARIO",
        type=_scenarios,
        action="extend",
        default=[],
        help="run these, separated by commas, with no faults but their own",
    )
    parser.add_argument(
        "--patience",
        metavar="SECONDS",
        type=_whole_number(1, 86_400),
        default=PATIENCE_SECONDS,
        help="how long nothing may happen before that is a violation (default: %(default)s)",
    )
    parser.add_argument(
        "--pgbouncer",
        action="store_true",
        help="reach PostgreSQL through PgBouncer in transaction mode",
    )
    return parser


def _whole_number(least: int, most: int) -> Callable[[str], int]:
    def read(text: str) -> int:
        with contextlib.suppress(ValueError):
            if least <= int(text) <= most:
                return int(text)
        raise argparse.ArgumentTypeError(f"give a whole number from {least} to {most}")

    return read


def _scenarios(text: str) -> list[str]:
    names = text.lower().replace("-", "_").replace(",", " ").split()
    if not names or not SCENARIOS.keys() >= set(names):
        raise argparse.ArgumentTypeError(f"choose from {', '.join(SCENARIOS)}")
    return names


def _writable(text: str) -> Path:
    """Checked at once, so that a long run does not end with nowhere to go."""
    path = Path(text).expanduser()
    can_make = path.parent.is_dir() and os.access(path.parent, os.W_OK)
    if path.is_dir() or not (os.access(path, os.W_OK) if path.exists() else can_make):
        raise argparse.ArgumentTypeError(f"cannot write a file at {path}")
    return path
