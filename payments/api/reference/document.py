"""The words of the schema as a whole: its introduction, its order, and each object's fields."""

from typing import Any

from payments.api.reference.events import describe_events
from payments.api.reference.texts import Json, read, texts


def describe_api(result: Json, **_: Any) -> Json:
    """A post-processing hook."""
    result["info"]["description"] = read("introduction.md")
    result["tags"] = [
        {"name": name, "description": group["description"]}
        for name, group in texts("groups").items()
    ]
    result["paths"] = _in_reading_order(result["paths"])
    shapes = texts("inputs") | texts("objects")
    for name, shape in result["components"]["schemas"].items():
        words = shapes.get("Page" if name.endswith("Page") else name, {})
        shape |= {"description": words["about"]} if "about" in words else {}
        for field, meaning in words.get("fields", {}).items():
            if field in shape["properties"]:
                shape["properties"][field] = _described(shape["properties"][field], meaning)
    describe_events(result)
    return result


def _described(field: Json, meaning: str) -> Json:
    # OpenAPI 3.0 ignores whatever stands beside a `$ref`.
    return {**({"allOf": [field]} if "$ref" in field else field), "description": meaning}


def _in_reading_order(paths: Json) -> Json:
    places = {name: place for place, name in enumerate(texts("calls"))}
    calls = [(path, method, call) for path in paths for method, call in paths[path].items()]
    calls.sort(key=lambda each: places.get(each[2]["operationId"], len(places)))
    ordered: Json = {}
    for path, method, call in calls:
        ordered.setdefault(path, {})[method] = call
    return ordered
