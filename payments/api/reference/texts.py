"""The files of this folder. They are read when the schema is first asked for, not at start-up."""

from functools import cache
from importlib.resources import files
from typing import Any

import yaml

Json = dict[str, Any]

# In the order in which they work.
_EXAMPLES = ("orders", "marketplace", "endpoints")


def read(name: str) -> str:
    return files("payments.api.reference").joinpath(name).read_text(encoding="utf-8")


@cache
def texts(name: str) -> dict[Any, Any]:
    return dict(yaml.safe_load(read(f"{name}.yaml")))


def examples() -> dict[str, Json]:
    """By name, the examples of calls and of events."""
    return {name: each for file in _EXAMPLES for name, each in texts(f"examples/{file}").items()}
