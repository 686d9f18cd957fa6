"""Orders and webhooks a second, beside the bare view under the same gunicorn settings."""

import statistics
import subprocess
from contextlib import contextmanager

from sandbox.launcher import ports
from sandbox.launcher.stack import PYTHON
from tests.benchmarks import report
from tests.benchmarks.stacks import bare_environment, running_stack
from tests.benchmarks.traffic import flood, new_order, new_webhook
from tests.support.waiting import wait_until

ROUNDS = 7
CONNECTIONS = 16


def run(scale):
    report.heading("Throughput")
    count = max(CONNECTIONS, round(2000 * scale))
    # No worker: following a webhook is its job, and is counted in whole payments.
    with running_stack(workers=0, beat=False) as stack, bare_server(stack) as bare_url:
        loads = {
            "The bare view": (bare_url, lambda: new_order(stack.api_key)),
            "Orders created": (stack.url, lambda: new_order(stack.api_key)),
            "Webhooks taken in": (stack.url, lambda: new_webhook(stack)),
        }
        # The first round only warms up.
        rounds = [
            [
                flood(url, [make() for _ in range(count)], CONNECTIONS)
                for url, make in loads.values()
            ]
            for _ in range(ROUNDS + 1)
        ][1:]
    for index, name in enumerate(loads):
        rate = f"{statistics.median(rates[index] for rates in rounds):,.0f} a second"
        ratio = statistics.median(rates[index] / rates[0] for rates in rounds)
        if index:
            report.at_least(name, ratio, 0.5, f"{rate}, ")
        else:
            report.figure(name, rate)


@contextmanager
def bare_server(stack):
    port = ports.find_free(1)
    command = [*PYTHON, "tests.benchmarks.bare.server", "--bind", f"{ports.HOST}:{port}"]
    log = stack.folder / "logs" / "bare.log"
    with (
        log.open("w") as output,
        subprocess.Popen(command, env=bare_environment(stack), stderr=output) as server,
    ):
        try:
            wait_until(lambda: "Booting worker" in log.read_text() or server.poll())
            assert server.poll() is None, log.read_text()
            yield f"http://{ports.HOST}:{port}"
        finally:
            server.terminate()
