"""Reading a request's JSON, strictly: what could be misread is refused."""

import json
import re
from collections.abc import Mapping
from decimal import Decimal
from typing import IO, Any

from rest_framework.exceptions import APIException
from rest_framework.parsers import BaseParser

from payments.services.base.errors import Invalid

MAX_BODY_BYTES = 256 * 1024
MAX_DEPTH = 32

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_TOO_DEEP = f"It is nested more than {MAX_DEPTH} levels deep."


class TooLarge(APIException):
    status_code = 413
    default_code = "request_too_large"
    default_detail = "body: It is larger than 256 KiB."


class StrictJsonParser(BaseParser):
    media_type = "application/json"

    def parse(
        self,
        stream: IO[Any],
        media_type: str | None = None,
        parser_context: Mapping[str, Any] | None = None,
    ) -> Any:
        try:
            # Decimal, because as a float 5000.0000000000001 would pass for a whole amount.
            data = json.loads(
                stream.read().decode("utf-8-sig"),
                parse_float=Decimal,
                parse_constant=_refuse_constant,
                object_pairs_hook=_without_repeats,
            )
        except UnicodeDecodeError as error:
            raise Invalid("body", f"It is not UTF-8 (byte {error.start}).") from error
        except json.JSONDecodeError as error:
            raise Invalid("body", f"It is not valid JSON: {error}.") from error
        except (ValueError, ArithmeticError) as error:
            raise Invalid("body", "It holds a number that is far too large.") from error
        except RecursionError as error:
            raise Invalid("body", _TOO_DEEP) from error
        if not isinstance(data, dict):
            raise Invalid("body", "It must be a JSON object.")
        _check(data, ())
        return data


def _refuse_constant(name: str) -> None:
    raise Invalid("body", f"{name} is not a JSON number.")


def _without_repeats(members: list[tuple[str, Any]]) -> dict[str, Any]:
    unique: dict[str, Any] = {}
    for name, value in members:
        if name in unique:
            raise Invalid(name[:100], "It is given twice.")
        unique[name] = value
    return unique


def _check(value: object, path: tuple[str, ...]) -> None:
    if isinstance(value, str) and _UNSTORABLE.search(value):
        raise Invalid(".".join(path) or "body", "It holds a NUL or half a surrogate pair.")
    if isinstance(value, dict | list):
        if len(path) >= MAX_DEPTH:
            raise Invalid(path[0], _TOO_DEEP)
        for name, inner in value.items() if isinstance(value, dict) else enumerate(value):
            _check(name, path)
            _check(inner, (*path, str(name)))
