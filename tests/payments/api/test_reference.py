"""Everything in the schema has words for a user, and the manual names each thing once."""

import copy
import re
from collections import Counter
from pathlib import Path

from drf_spectacular.generators import SchemaGenerator
from rest_framework.routers import SimpleRouter
from rest_framework.serializers import ChoiceField, Serializer

from config.urls import urlpatterns
from payments.api.base import ApiViewSet
from payments.api.inputs import EVENT_TYPES
from payments.api.reference.texts import examples, texts
from payments.api.schema import reads
from payments.models import EVENT_SCOPES
from payments.reasons import Failure, WaitingFor
from payments.representations import Output
from tests.payments.api.reading import calls_of, delivery_of, json_of, report, served_schema

DOCS = Path(__file__).parents[3] / "docs"
MANUAL = (DOCS / "api.md").read_text() + (DOCS / "events.md").read_text()
# Those that the manual describes in a sentence, or as a part of another.
WITHOUT_A_ROW = (
    "Checkout",
    "EndpointWithSecret",
    "Fault",
    "Group",
    "Problem",
    "RunSummary",
    "Tally",
)


def lacks(schema):
    for name, (_, _, call) in calls_of(schema).items():
        if not call.get("description"):
            yield f"calls.yaml, {name}: add `description:`"
        for each in call.get("parameters", ()):
            if not each.get("description") and each["in"] == "path":
                yield f"groups.yaml, {call['tags'][0]}: add `id:`"
            elif not each.get("description"):
                yield f"calls.yaml, {name}, parameters: add `{each['name']}:`"
        for status, answer in call["responses"].items():
            if not answer["description"]:
                yield f"calls.yaml, {name}, answers: add `{status}:`"
            if status < "300" and not json_of(answer)["examples"]:
                yield f"examples/: add one with `call: {name}`"
        if "requestBody" in call and not json_of(call["requestBody"]).get("examples"):
            yield f"examples/: add one with `call: {name}` and a `body:`"
        if call["tags"][0] not in texts("groups"):
            yield f"groups.yaml: add `{call['tags'][0]}:`"
    for name, shape in schema["components"]["schemas"].items():
        where = f"{'inputs' if name.endswith('Request') else 'objects'}.yaml, {name}"
        where = "events.yaml" if name.endswith("Event") else where
        if not shape.get("description"):
            yield f"{where}: add `about:`"
        for field, each in shape.get("properties", {}).items():
            if not each.get("description"):
                yield f"{where}, fields: add `{field}:`"
    typed = schema["components"]["schemas"]["Event"]["discriminator"]["mapping"]
    shown = json_of(delivery_of(schema)["requestBody"])["examples"]
    for event_type in EVENT_TYPES:
        if event_type not in typed:
            yield f"events.yaml, types: add `{event_type}:`"
        if event_type not in shown:
            yield f"examples/: add `{event_type}:` with an `event:`"


def leftovers(schema):
    calls, shapes = calls_of(schema), schema["components"]["schemas"]
    known = {code for each in texts("problems").values() for code in each["codes"]}
    for name, words in texts("calls").items():
        if name not in calls:
            yield f"calls.yaml: remove `{name}`"
            continue
        call = calls[name][2]
        has = {*(p["name"] for p in call.get("parameters", ())), *call["responses"]}
        for each in {*words.get("parameters", ()), *map(str, words["answers"])} - has:
            yield f"calls.yaml, {name}: remove `{each}`"
        for code in set(words.get("refusals", ())) - known:
            yield f"problems.yaml: add `{code}:`, or remove it from {name}"
    for file in ("inputs", "objects"):
        for name, words in texts(file).items():
            shape = shapes.get("OrderPage" if name == "Page" else name, {})
            for field in set(words.get("fields", ())) - set(shape.get("properties", ())):
                yield f"{file}.yaml, {name}: remove `{field}`"
    for event_type in set(texts("events")["types"]) - set(EVENT_TYPES):
        yield f"events.yaml, types: remove `{event_type}`"


def test_every_call_parameter_field_and_event_is_described():
    report("payments/api/reference/", [*lacks(served_schema()), *leftovers(served_schema())])


def test_a_new_call_is_told_what_it_lacks_and_its_docstrings_do_not_count():
    class CouponSerializer(Output):
        """Reads attributes directly."""

        kind = ChoiceField(["gift", "sale"])

    class CouponQuery(Serializer):
        shop = ChoiceField(["web", "app"])

    class CouponViewSet(ApiViewSet):
        @reads("Read a coupon", CouponSerializer, CouponQuery)
        def retrieve(self, request, id):
            """Takes the lock first."""

    router = SimpleRouter(trailing_slash=False)
    router.register("api/coupons", CouponViewSet, "coupon")

    schema = SchemaGenerator(patterns=urlpatterns + router.urls).get_schema(public=True)
    assert set(lacks(schema)) - set(lacks(served_schema())) == {
        "calls.yaml, coupons_retrieve: add `description:`",
        "calls.yaml, coupons_retrieve, parameters: add `shop:`",
        "calls.yaml, coupons_retrieve, answers: add `200:`",
        "examples/: add one with `call: coupons_retrieve`",
        "groups.yaml: add `coupons:`",
        "groups.yaml, coupons: add `id:`",
        "objects.yaml, Coupon: add `about:`",
        "objects.yaml, Coupon, fields: add `kind:`",
    }


def test_words_for_a_field_that_has_gone_are_reported():
    schema = copy.deepcopy(served_schema())
    del schema["components"]["schemas"]["Order"]["properties"]["hold"]
    assert "objects.yaml, Order: remove `hold`" in leftovers(schema)


def test_no_example_hides_another_of_the_same_name():
    folder = DOCS.parent / "payments/api/reference/examples"
    names = [n for f in folder.iterdir() for n in re.findall(r"^([\w.]+):", f.read_text(), re.M)]
    assert sorted(names) == sorted(examples())


def test_each_of_our_own_reasons_is_explained():
    fields = served_schema()["components"]["schemas"]["Payout"]["properties"]
    for field, reasons in (("failure_code", Failure), ("waiting_for", WaitingFor)):
        for text in (fields[field]["description"], MANUAL):
            assert [reason.value for reason in reasons if f"`{reason}`" not in text] == []


def rows_starting(cell):
    rows = [[each.strip() for each in row.split("|")[1:-1]] for row in MANUAL.splitlines()]
    return [row for row in rows if row and row[0] == cell]


def differences(where, cell, fields):
    """`cell` names each field, perhaps with some of its values, and nothing else."""
    named = Counter(re.findall(r"`(\w+)`", cell))
    values = {value for _, field in fields for value in field.get("enum", ())}
    wanted = Counter(name for name, _ in fields)
    yield from (f"{where}: add `{name}`" for name in wanted - named)
    yield from (f"{where}: remove `{name}`" for name in named - wanted if name not in values)


def fields_within(shape):
    shape = shape.get("items") or shape.get("allOf", [shape])[0]
    name = shape.get("$ref", "").rpartition("/")[2]
    for each in (
        served_schema()["components"]["schemas"].get(name, {}).get("properties", {}).items()
    ):
        yield from (each, *fields_within(each[1]))


def edits_of_the_manual(schema):
    for method, path, call in calls_of(schema).values():
        title = f"`{method} {path.replace('{id}', 'ID')}`"
        if len(rows := rows_starting(title)) != 1:
            yield f"give {title} one row, not {len(rows)}"
            continue
        _, scope, takes, answer = rows[0]
        needed = re.search(r"Scope:\*\* ([^.]*)", call["description"])[1].replace(" or `read`", "")
        if scope != (needed := "any" if " or " in needed else needed.strip("`")):
            yield f"{title}: its scope is {needed}"
        if answer[:3] != (status := max(s for s in call["responses"] if s < "300")):
            yield f"{title}: its answer is {status}"
        query = [each for each in call.get("parameters", ()) if each["in"] == "query"]
        fields = [(e["name"], e["schema"]) for e in query if e["name"] not in ("limit", "cursor")]
        if "requestBody" in call:
            fields += fields_within(json_of(call["requestBody"])["schema"])
        yield from differences(title, takes, fields)
    for name, shape in schema["components"]["schemas"].items():
        is_object = "properties" in shape and not name.endswith(("Request", "Page", "Event"))
        if is_object and name not in WITHOUT_A_ROW:
            title = re.sub(r"\B[A-Z]", r" \g<0>", name).lower()
            if len(rows := [row for row in rows_starting(title) if "`" in row[1]]) != 1:
                yield f"give the object `{title}` one row, not {len(rows)}"
            else:
                yield from differences(title, rows[0][1], shape["properties"].items())
    for event_type, words in texts("events")["types"].items():
        cells = f"{words['data'].lower()} | `{EVENT_SCOPES[event_type.partition('.')[0]]}`"
        if len(re.findall(rf"^\|[^|]*`{event_type}`[^|]*\| {re.escape(cells)}", MANUAL, re.M)) != 1:
            yield f"give the event `{event_type}` one row, with {cells}"
    errors = (DOCS / "api.md").read_text().partition("## Errors")[2]
    for code in (code for each in texts("problems").values() for code in each["codes"]):
        if errors.count(f"`{code}`") != 1:
            yield f"name `{code}` once under Errors"


def test_the_manual_has_each_call_field_event_and_problem_once():
    report("docs/api.md or docs/events.md", edits_of_the_manual(served_schema()))
    rows = re.findall(r"^\| `(?:GET|POST) /api/", MANUAL, re.M)
    assert len(rows) == len(calls_of(served_schema()))
