"""Where a request that creates an order spends its time, waits included."""

import cProfile
import pstats
import subprocess
import sys

from django.core.wsgi import get_wsgi_application

from sandbox.launcher.stack import PYTHON
from tests.benchmarks import report
from tests.benchmarks.stacks import process_environment, running_stack
from tests.benchmarks.traffic import new_order, post

# None of these calls another.
STEPS = {
    "The request key: lock, look-up, row, commit": ["exchange.py:admit", "exchange.py:conclude"],
    "Writing the order": ["orders.py:create_order"],
    "Parsing and validating the body": ["api/base.py:body"],
    "Finding the API key": ["access.py:authenticate"],
    "Writing the answer": ["representations.py:show", "answers.py:json_answer"],
    "The rate limit": ["access.py:allow_request"],
}


def run(scale):
    report.heading("An order's profile")
    with running_stack(webs=0, workers=0, beat=False) as stack:
        environment = process_environment("config.settings", **stack.environment)
        command = [*PYTHON, __name__, str(max(1, round(500 * scale)))]
        subprocess.run(command, env=environment, input=stack.api_key, text=True, check=True)


def main(api_key, count):
    handler = get_wsgi_application()
    post(handler, "/api/orders", new_order(api_key))
    requests = [new_order(api_key) for _ in range(count)]
    with cProfile.Profile() as profile:
        total = sum(post(handler, "/api/orders", request)[0] for request in requests)
    functions = pstats.Stats(profile).stats
    shares = {
        step: sum(
            cumulative / total
            for (file, _, name), (_, _, _, cumulative, _) in functions.items()
            if f"{file}:{name}".endswith(tuple(names))
        )
        for step, names in STEPS.items()
    }
    shares["Django, DRF and the other middleware"] = 1 - sum(shares.values())
    for step, share in shares.items():
        report.figure(step, f"{share:.0%}")


if __name__ == "__main__":
    main(sys.stdin.read(), int(sys.argv[1]))
