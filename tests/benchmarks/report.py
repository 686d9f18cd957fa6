"""Figures, each printed beside its target."""

import statistics


def heading(text):
    print(f"\n{text}\n{'-' * len(text)}", flush=True)


def figure(name, value, target="", met=True):
    verdict = f"{'met' if met else 'MISSED':<7}{target}" if target else ""
    print(f"{name:<50}{value:<40}{verdict}".rstrip(), flush=True)


def at_most(name, ratio, limit, detail=""):
    figure(name, f"{detail}{ratio:.2f}x", f"at most {limit:.2f}x", ratio <= limit)


def at_least(name, ratio, limit, detail=""):
    figure(name, f"{detail}{ratio:.2f}x", f"at least {limit:.2f}x", ratio >= limit)


def p95(values):
    return statistics.quantiles(values, n=20, method="inclusive")[-1]


def ms(seconds):
    return f"{seconds * 1000:.2f} ms"


def spread(seconds):
    return f"median {ms(statistics.median(seconds))}, p95 {ms(p95(seconds))}"
