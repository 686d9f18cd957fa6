"""A shape for each type of event, and the request that brings one to an endpoint."""

from payments.api.reference.texts import Json, examples, texts
from payments.models import EVENT_SCOPES

_SHAPES = "#/components/schemas/"


def describe_events(schema: Json) -> None:
    words, shapes = texts("events"), schema["components"]["schemas"]
    envelope, mapping = shapes["Event"], {}
    table = ["| `type` | `data` | Scope | Means |", "|---|---|---|---|"]
    for event_type, each in words["types"].items():
        name = f"{event_type.title().replace('.', '')}Event"
        fields = envelope["properties"] | {
            "type": {"type": "string", "enum": [event_type]},
            "data": {"allOf": [{"$ref": _SHAPES + each["data"]}]},
        }
        described = {
            field: {**shape, "description": words["fields"].get(field, "")}
            for field, shape in fields.items()
        }
        shapes[name] = {**envelope, "description": each["means"], "properties": described}
        mapping[event_type] = _SHAPES + name
        scope = EVENT_SCOPES[event_type.partition(".")[0]]
        table.append(f"| `{event_type}` | {each['data']} | `{scope}` | {each['means']} |")
    shapes["Event"] = {
        "description": words["about"],
        "oneOf": [{"$ref": each} for each in mapping.values()],
        "discriminator": {"propertyName": "type", "mapping": mapping},
    }
    schema["paths"]["/api/events"]["get"]["description"] += "\n\n" + "\n".join(table)
    schema["paths"]["/api/webhook-endpoints"]["post"]["callbacks"] = {
        "event": {"{$request.body#/url}": {"post": _delivery(words["delivery"])}}
    }


def _delivery(words: Json) -> Json:
    events = {
        name: {"value": each["event"]} for name, each in examples().items() if "event" in each
    }
    header = {"in": "header", "required": True, "schema": {"type": "string"}}
    content = {"schema": {"$ref": f"{_SHAPES}Event"}, "examples": events}
    return {
        "summary": words["summary"],
        "description": words["description"],
        "parameters": [
            {"name": name, "description": meaning, **header}
            for name, meaning in words["headers"].items()
        ],
        "requestBody": {"required": True, "content": {"application/json": content}},
        "responses": {status: {"description": each} for status, each in words["answers"].items()},
    }
