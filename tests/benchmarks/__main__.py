"""`make bench`. docs/performance.md describes each part."""

import argparse

from tests.benchmarks import (
    closing,
    cost,
    filling,
    finding,
    growth,
    middleware,
    payments,
    purge,
    runs,
    scaling,
    soak,
)

PARTS = {
    "middleware": middleware,
    "cost": cost,
    "payments": payments,
    "scaling": scaling,
    "fill": filling,
    "growth": growth,
    "finding": finding,
    "purge": purge,
    "runs": runs,
    "closing": closing,
    "soak": soak,
}

parser = argparse.ArgumentParser(prog="make bench ARGS=", description="Run it on an idle machine.")
parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)} (default: all)")
parser.add_argument("--scale", type=float, default=1, help="0.1 for a tenth of the rows and time")
options = parser.parse_args()
if unknown := set(options.parts) - set(PARTS):
    parser.error(f"there is no part named {unknown.pop()}. Choose from {', '.join(PARTS)}.")
if not 0.001 <= options.scale <= 1:
    parser.error("--scale goes from 0.001 to 1.")
for name in options.parts or PARTS:
    PARTS[name].run(options.scale)
