"""Functions under names that are stored in rows, and so outlive a release."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

from django.core.exceptions import ImproperlyConfigured

Function = TypeVar("Function", bound=Callable[..., Any])


class Registry(Generic[Function]):
    def __init__(self, kind: str) -> None:
        self._kind = kind
        self._functions: dict[str, Function] = {}

    def register(self, name: str) -> Callable[[Function], Function]:
        def decorate(function: Function) -> Function:
            if self._functions.setdefault(name, function) is not function:
                raise ImproperlyConfigured(f"Two {self._kind}s are named {name!r}.")
            return function

        return decorate

    def find(self, name: str) -> Function:
        if name not in self._functions:
            raise ImproperlyConfigured(
                f"No {self._kind} is named {name!r}. Register it in an app's `finishers` module."
            )
        return self._functions[name]
