"""Checks a control's JSON against the signature that takes it, so that a typo is never ignored."""

import inspect
import math
from collections.abc import Callable
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin

from .wire import ErrorReply, Json


def bad_control(message: str, status: int = 400) -> ErrorReply:
    return ErrorReply(status, {"error": message})


def check(target: Callable[..., Any], fields: Json) -> Json:
    signature = inspect.signature(target)
    try:
        signature.bind(**fields)
    except TypeError as error:
        names = ", ".join(signature.parameters) or "none"
        raise bad_control(f"{error}. The fields are: {names}.") from None
    for name, value in fields.items():
        parameter = signature.parameters.get(name)
        if parameter and not _fits(value, parameter.annotation):
            raise bad_control(
                f"{name} cannot be {value!r}: it takes {parameter.annotation}, never negative."
            )
    return fields


def _fits(value: Any, hint: Any) -> bool:
    origin = get_origin(hint)
    if hint is Any:
        return True
    if origin in (Union, UnionType):
        return any(_fits(value, option) for option in get_args(hint))
    if origin is Literal:
        return value in get_args(hint)
    if origin is list:
        return isinstance(value, list) and all(_fits(item, get_args(hint)[0]) for item in value)
    if hint is float:
        return type(value) in (int, float) and 0 <= value < math.inf
    return type(value) is hint and not (hint is int and not 0 <= value < 2**63)
