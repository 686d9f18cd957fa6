"""`python -m tests.simulation`, which docs/simulation.md describes."""

import argparse
import json
import sys
from pathlib import Path

from tests.simulation.plots import PLOTS
from tests.simulation.service.database import running_database


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="make simulate", description="Play the real service through seeded worlds of faults."
    )
    add = parser.add_argument
    add("--seed", type=int, default=1, help="the first seed (default: 1)")
    add("--seeds", type=_positive, default=1, help="how many seeds to play (default: 1)")
    add("--orders", type=_positive, default=30, help="orders for each seed (default: 30)")
    add("--world", type=_positive, help="play only this world of the seed, and tell its story")
    add("--plot", type=_plot, default="", help="draw only plots whose names start with this")
    add("--json", type=Path, metavar="FILE", help="write the results here")
    add("--stop", action="store_true", help="stop at the first world with a violation")
    add("--rule", help="stop for, and shrink, only a violation of this rule")
    add("--shrink", type=int, default=150, metavar="PLAYS", help="0 turns it off (default: 150)")
    options = parser.parse_args()

    with running_database():
        from tests.simulation.running import simulate

        results = simulate(options)
    if options.json:
        options.json.write_text(json.dumps(results, indent=2) + "\n")
    return 1 if results["violations"] else 0


def _plot(text: str) -> str:
    if not any(name.startswith(text) for name in PLOTS):
        raise argparse.ArgumentTypeError(f"the plots are {', '.join(PLOTS)}")
    return text


def _positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("it must be 1 or more")
    return int(text)


if __name__ == "__main__":
    sys.exit(main())
