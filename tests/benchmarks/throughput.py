"""Orders and webhooks a second, beside the bare view under the same gunicorn settings."""

import statistics
import subprocess
from contextlib import contextmanager
from itertools import product

from sandbox.launcher import ports
from sandbox.launcher.stack import PYTHON
from tests.benchmarks import report
from tests.benchmarks.stacks import bare_environment, process_environment, running_stack
from tests.benchmarks.traffic import flood, new_order, new_webhook
from tests.support.waiting import wait_until

# Short turns, so that a slow spell of the machine falls on all alike.
ROUNDS = 25
CONNECTIONS = 16
IN_SERVICE = "tests.benchmarks.bare.in_service"


def run(scale):
    report.heading("Throughput")
    count = max(CONNECTIONS, round(500 * scale))
    # No worker: following a webhook is its job, and is counted in whole payments.
    with (
        running_stack(workers=0, beat=False) as stack,
        bare_server(stack, bare_environment(stack)) as alone,
        bare_server(stack, process_environment(IN_SERVICE, **stack.environment)) as inside,
    ):
        bare = {
            "the bare view alone": (alone, lambda: _keyless(new_order(stack.api_key))),
            "the bare view in the service": (inside, lambda: _keyless(new_order(stack.api_key))),
        }
        ours = {
            "Orders": (stack.url, lambda: new_order(stack.api_key)),
            "Webhooks": (stack.url, lambda: new_webhook(stack)),
        }
        # The first round only warms up.
        rounds = [_take_turns(bare | ours, count) for _ in range(ROUNDS + 1)][1:]
    for name in bare | ours:
        median = statistics.median(rates[name] for rates in rounds)
        report.figure(name.capitalize(), f"{median:,.0f} a second")
    for name, yardstick in product(ours, bare):
        ratio = statistics.median(rates[name] / rates[yardstick] for rates in rounds)
        report.figure(f"{name} against {yardstick}", f"{ratio:.2f}x")


def _take_turns(loads, count):
    return {
        name: flood(url, [make() for _ in range(count)], CONNECTIONS)
        for name, (url, make) in loads.items()
    }


def _keyless(request):
    del request.headers["Idempotency-Key"]
    return request


@contextmanager
def bare_server(stack, environment):
    port = ports.find_free(1)
    command = [*PYTHON, "tests.benchmarks.bare.server", "--bind", f"{ports.HOST}:{port}"]
    log = stack.folder / "logs" / f"bare-{port}.log"
    with (
        log.open("w") as output,
        subprocess.Popen(command, env=environment, stderr=output) as server,
    ):
        try:
            wait_until(lambda: ports.answers(port, "/healthz") or server.poll())
            assert server.poll() is None, log.read_text()
            yield f"http://{ports.HOST}:{port}"
        finally:
            server.terminate()
