"""Where the client and an OpenAPI schema differ, as the edits that would mend the client."""

import inspect
import keyword
import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, datetime
from types import NoneType, UnionType
from typing import Union, get_args, get_origin, get_type_hints, is_typeddict

import httpx
from payonce_client import PayOnce, events
from payonce_client.client import Calls
from payonce_client.reading import fields_of

SCALARS = {"string": str, "integer": int, "boolean": bool, "number": float}
FORMATS = {"date-time": datetime, "date": date}


def calls_of_the_client():
    """{(method, path): function}, found by making every call."""
    sent, calls = [], {}

    def answer(request):
        sent.append((request.method, request.url.path.replace("ID", "{}")))
        return httpx.Response(200, json={"results": [], "next": None})

    with PayOnce("https://pay.example.com", "key", transport=httpx.MockTransport(answer)) as client:
        for group in [client, *(each for each in vars(client).values() if isinstance(each, Calls))]:
            for name, call in inspect.getmembers(group, inspect.ismethod):
                if not name.startswith("_") and name != "close":
                    parameters = inspect.signature(call).parameters.values()
                    result = call(*("ID" for p in parameters if p.kind != p.VAR_KEYWORD))
                    if isinstance(result, Iterator):
                        list(result)
                    calls[sent.pop()] = call
    return calls


def python_name(name):
    return f"{name}_" if keyword.iskeyword(name) else name


def class_name(schema):
    reference = schema.get("allOf", [schema])[0].get("$ref", "")
    return reference.rpartition("/")[2].removesuffix("Request")


def options_of(hint):
    return set(get_args(hint)) if get_origin(hint) in (Union, UnionType) else {hint}


class Comparison:
    def __init__(self, schema):
        self.schema = schema

    def edits(self):
        return list(dict.fromkeys([*self.calls(), *self.event_types()]))

    def calls(self):
        ours = calls_of_the_client()
        for path, operations in self.schema["paths"].items():
            for method, operation in operations.items():
                key = method.upper(), re.sub(r"\{\w+\}", "{}", path)
                if call := ours.pop(key, None):
                    yield from self.call(call, operation)
                else:
                    yield self.new_call(*key, operation)
        for (method, path), call in ours.items():
            yield f"client.py: remove {call.__qualname__}: the API has no {method} {path}"

    def call(self, call, operation):
        hints = get_type_hints(call)
        if keywords := hints.get("fields") or hints.get("query"):
            yield from self.fields(get_args(keywords)[0], self.input_of(operation))
        elif self.input_of(operation)["properties"]:
            yield f"client.py: give {call.__qualname__} `**query: Unpack[inputs.…]`"
        returned = hints["return"]
        for answer in self.answers_of(operation):
            if get_origin(returned) is Iterator:
                page = self.resolved(answer)["properties"]
                for name in page.keys() - {"results", "next"}:
                    yield f"client.py: {call.__qualname__} drops the page's `{name}`"
                yield from self.answer(get_args(returned)[0], page["results"]["items"])
            else:
                yield from self.answer(returned, answer)

    def answer(self, shape, schema):
        if shape == events.Event:
            return  # `event_types` compares each
        options = self.named(schema).get("oneOf", [schema])
        ours = {each.__name__: each for each in options_of(shape)}
        for option in options:
            if found := ours.get(class_name(option)) if len(options) > 1 else shape:
                yield from self.fields(found, option)
            else:
                wanted = f"{class_name(option)}` beside `{'`, `'.join(sorted(ours))}"
                yield f"client.py: return `{wanted}`{self.new_class(option, False)}"

    def fields(self, shape, schema):
        schema, is_input = self.resolved(schema), is_typeddict(shape)
        ours = {n: hint for n, hint in fields_of(shape).items() if n != "idempotency_key"}
        where = f"{shape.__module__.rpartition('.')[2]}.py, class {shape.__name__}"
        for api_name, field in schema["properties"].items():
            name, is_required = python_name(api_name), api_name in schema.get("required", ())
            line = self.line(api_name, field, is_input, is_required)
            if name not in ours:
                yield f"{where}: add `{line}`{self.new_class(field, is_input)}"
                continue
            fits = yield from self.fits(ours.pop(name), field, is_input)
            if not fits or (is_input and is_required != (name in shape.__required_keys__)):
                yield f"{where}: change `{name}` to `{line}`"
        for name in ours:
            yield f"{where}: remove `{name}`, which the API does not have"

    def fits(self, hint, schema, is_input):
        """Whether the annotation suits the field. Yields the edits of the classes within it."""
        kinds = options_of(hint)
        if schema.get("nullable") and not is_input and NoneType not in kinds:
            return False
        kinds, schema = kinds - {NoneType}, self.resolved(schema)
        kind = next(iter(kinds))
        if "properties" in schema:
            is_class = is_typeddict(kind) or hasattr(kind, "read")
            yield from self.fields(kind, schema) if is_class else ()
            return is_class
        if schema.get("type") == "array":
            is_list = get_origin(kind) in (list, Sequence)
            return is_list and (yield from self.fits(get_args(kind)[0], schema["items"], is_input))
        if schema.get("type") == "object":
            return get_origin(kind) in (dict, Mapping)
        return set(self.scalars(schema)) <= kinds

    def event_types(self):
        parameters = self.schema["paths"]["/api/events"]["get"]["parameters"]
        (types,) = [each["schema"]["enum"] for each in parameters if each["name"] == "type"]
        for name in sorted(set(types) - set(events.EVENTS)):
            yield f'events.py, EVENTS: add `"{name}": {name.partition(".")[0].title()}Event,`'
        for name in sorted(set(events.EVENTS) - set(types)):
            yield f"events.py, EVENTS: remove `{name}`, which the API does not have"
        shapes = self.schema["components"]["schemas"]["Event"]["discriminator"]["mapping"]
        for name in sorted(shapes.keys() & events.EVENTS.keys()):
            data = class_name(self.resolved({"$ref": shapes[name]})["properties"]["data"])
            if fields_of(events.EVENTS[name])["data"].__name__ == data:
                yield from self.fields(events.EVENTS[name], {"$ref": shapes[name]})
            else:
                yield f'events.py, EVENTS: change to `"{name}": {data}Event,`'

    # Reading the schema

    def named(self, schema):
        return self.schema["components"]["schemas"].get(class_name(schema), schema)

    def resolved(self, schema):
        schema = (schema.get("allOf") or schema.get("oneOf") or [schema])[0]
        name = schema.get("$ref", "").rpartition("/")[2]
        return self.resolved(self.schema["components"]["schemas"][name]) if name else schema

    def scalars(self, schema):
        options = schema.get("anyOf", [schema])
        return [FORMATS.get(e.get("format")) or SCALARS.get(e.get("type"), object) for e in options]

    def input_of(self, operation):
        if body := operation.get("requestBody"):
            return body["content"]["application/json"]["schema"]
        query = [each for each in operation.get("parameters", ()) if each["in"] == "query"]
        # A cursor is passed on as the text that `next` holds, whatever it stands for.
        kinds = {each["name"]: each["schema"] for each in query}
        kinds |= {"cursor": {"type": "string"}} if "cursor" in kinds else {}
        return {"properties": kinds, "required": [e["name"] for e in query if e.get("required")]}

    def answers_of(self, operation):
        successes = [each for status, each in operation["responses"].items() if status[0] == "2"]
        return [each["content"]["application/json"]["schema"] for each in successes]

    # Writing what to add

    def line(self, name, schema, is_input, is_required):
        hint = self.annotation(schema, is_input)
        return f"{python_name(name)}: {f'Required[{hint}]' if is_input and is_required else hint}"

    def annotation(self, schema, is_input):
        inner = self.resolved(schema)
        if "properties" in inner:
            hint = class_name(schema)
        elif inner.get("type") == "array":
            items = self.annotation(inner["items"], is_input)
            hint = f"{'Sequence' if is_input else 'list'}[{items}]"
        elif inner.get("type") == "object":
            values = inner.get("additionalProperties")
            values = self.annotation(values, is_input) if values else "Any"
            hint = f"{'Mapping' if is_input else 'dict'}[str, {values}]"
        else:
            hint = " | ".join(kind.__name__ for kind in self.scalars(inner))
        return f"{hint} | None" if schema.get("nullable") else hint

    def new_class(self, schema, is_input, name="", base=""):
        schema = schema.get("items", schema)
        inner, name = self.resolved(schema), name or class_name(schema)
        if not inner.get("properties"):
            return ""
        lines = [
            f"        {self.line(field, each, is_input, field in inner.get('required', ()))}"
            for field, each in inner["properties"].items()
        ]
        file, parent = ("inputs", f"{base or 'TypedDict'}, total=False")
        if not is_input:
            file, parent = "objects", "Object"
        head = f"\n  and in {file}.py, unless it is there:\n    class {name}({parent}):"
        return "\n".join([head, *lines])

    def new_call(self, method, path, operation):
        answer, given = self.answers_of(operation)[0], self.input_of(operation)
        page = self.resolved(answer).get("properties", {})
        is_list = page.keys() == {"results", "next"}
        answer = page["results"]["items"] if is_list else answer
        shape, name = class_name(answer), operation["operationId"].rpartition("_")[2]
        is_post = method == "POST"
        verb, keywords = ("post", "fields") if is_post else ("pages" if is_list else "get", "query")
        takes = class_name(given) or ("Post" if is_post else f"{shape}Query")
        has_id, has_keywords = "{}" in path, is_post or given["properties"]
        parameters = ["self", *["id: str"] * has_id]
        parameters += [f"**{keywords}: Unpack[inputs.{takes}]"] * bool(has_keywords)
        arguments = [f"{shape}.read", f'"{path.removeprefix("/api/")}"']
        arguments += [keywords if has_keywords else "{}", *["id"] * has_id]
        return (
            f"client.py: add {method} {path} to the class of `{path.split('/')[2]}`:\n"
            f"    def {name.replace('retrieve', 'get')}({', '.join(parameters)})"
            f" -> {f'Iterator[{shape}]' if is_list else shape}:\n"
            f"        return self._api.{verb}({', '.join(arguments)})"
            f"{self.new_class(given, True, takes, 'Post' if is_post else '')}"
            f"{self.new_class(answer, False)}"
        )
