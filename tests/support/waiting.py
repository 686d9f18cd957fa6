import time


def wait_until(condition, timeout=60, interval=0.05):
    """Return the first true value of `condition()`; fail the test if none comes in time."""
    __tracebackhide__ = True
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            name = getattr(condition, "__name__", "the condition")
            raise AssertionError(f"After {timeout} s, {name} still gave {value!r}")
        time.sleep(interval)
    return value
