"""The client has every call, field and event of the API, and no other."""

import copy

import pytest
from drf_spectacular.generators import SchemaGenerator
from payonce_client import ApiError
from payonce_client.objects import Fault

from tests.client.comparing import Comparison


@pytest.fixture(scope="module")
def schema():
    return SchemaGenerator().get_schema(public=True)


def test_the_client_matches_the_schema(schema):
    if edits := Comparison(schema).edits():
        pytest.fail("In clients/python/payonce_client/:\n\n" + "\n".join(edits), pytrace=False)


def test_errors_have_the_fields_of_a_problem(schema):
    problem = schema["components"]["schemas"]["Problem"]["properties"]
    # `type` and `title` only repeat the status.
    assert set(vars(ApiError(400, {"code": ""}))) - {"raw"} == set(problem) - {"type", "title"}
    assert list(Comparison(schema).fields(Fault, problem["errors"]["items"])) == []


def test_each_difference_is_reported_as_the_edit_that_mends_it(schema):
    changed = copy.deepcopy(schema)
    shapes, paths = changed["components"]["schemas"], changed["paths"]
    shapes["Attempt"]["properties"]["from"] = {"type": "string", "format": "date-time"}
    shapes["Order"]["properties"]["amount"]["nullable"] = True
    shapes["SplitInputRequest"]["properties"]["tip"] = {"type": "integer"}
    shapes["CaptureInputRequest"]["required"] = ["amount"]
    shapes["Need"]["properties"]["fee"] = {"type": "integer"}
    shapes["DisputeWonEvent"]["properties"]["data"] = {"$ref": "#/components/schemas/Refund"}
    del shapes["Refund"]["properties"]["surplus"]
    paths["/api/orders/{id}/void"] = paths.pop("/api/orders/{id}/cancel")
    paths["/api/orders/{id}/void"]["post"]["operationId"] = "orders_void"
    for parameter in paths["/api/events"]["get"]["parameters"]:
        parameter["schema"].get("enum", []).append("order.shipped")

    edits = set(Comparison(changed).edits()) - set(Comparison(schema).edits())
    assert {edit.partition("\n  and in")[0] for edit in edits} == {
        "objects.py, class Attempt: add `from_: datetime`",
        "objects.py, class Order: change `amount` to `amount: int | None`",
        "inputs.py, class SplitInput: add `tip: int`",
        "inputs.py, class CaptureInput: change `amount` to `amount: Required[int]`",
        "objects.py, class Need: add `fee: int`",
        'events.py, EVENTS: change to `"dispute.won": RefundEvent,`',
        "objects.py, class Refund: remove `surplus`, which the API does not have",
        "client.py: remove Orders.cancel: the API has no POST /api/orders/{}/cancel",
        "client.py: add POST /api/orders/{}/void to the class of `orders`:\n"
        "    def void(self, id: str, **fields: Unpack[inputs.Post]) -> Order:\n"
        '        return self._api.post(Order.read, "orders/{}/void", fields, id)',
        'events.py, EVENTS: add `"order.shipped": OrderEvent,`',
    }
