"""JSON into typed objects, by their annotations."""

from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from types import NoneType, UnionType
from typing import Any, Self, dataclass_transform, get_args, get_origin, get_type_hints

Json = dict[str, Any]


@dataclass_transform(kw_only_default=True, frozen_default=True, field_specifiers=(field,))
class _Frozen:
    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, kw_only=True)(cls)


class Object(_Frozen):
    """Each subclass is a frozen dataclass. `raw` is its JSON, with the fields that it lacks."""

    raw: Json = field(repr=False)

    @classmethod
    def read(cls, raw: Json) -> Self:
        shape: type = cls
        # A stored event or replay keeps the shape of its release, so any field may be missing.
        values = {
            name: _convert(kind, raw.get(name.removesuffix("_")))
            for name, kind in fields_of(shape).items()
        }
        return cls(raw=raw, **values)


@cache
def fields_of(shape: type) -> dict[str, Any]:
    return {name: kind for name, kind in get_type_hints(shape).items() if name != "raw"}


def _convert(kind: Any, value: Any) -> Any:
    if value is None:
        return None
    if get_origin(kind) is UnionType:
        (kind,) = set(get_args(kind)) - {NoneType}
    if get_origin(kind) is list:
        return [_convert(get_args(kind)[0], item) for item in value]
    if kind is datetime:
        return datetime.fromisoformat(value)
    return kind.read(value) if hasattr(kind, "read") else value
