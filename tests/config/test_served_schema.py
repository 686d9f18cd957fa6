from unittest import mock

import pytest
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.views import SpectacularAPIView

from config import schema
from tests.faults.service import together


@pytest.mark.parametrize("query", [{}, {"format": "json"}])
def test_strangers_cannot_have_the_schema_made_again_and_again(client, rf, query):
    fresh = SpectacularAPIView.as_view()(rf.get("/api/schema", query)).render()
    client.get("/api/schema", query)
    with mock.patch.object(SchemaGenerator, "get_schema", side_effect=AssertionError):
        served = client.get("/api/schema", query | {"version": "2"})
    assert served.content == fresh.content
    for name in ("Content-Type", "Content-Disposition"):
        assert served[name] == fresh[name]


def test_first_requests_at_once_wait_for_one_schema(rf):
    schema._rendered_by.cache_clear()
    view = schema.SchemaView.as_view()
    requests = [rf.get("/api/schema", {"format": "json"}) for _ in range(8)]
    with mock.patch.object(schema, "SchemaGenerator", wraps=SchemaGenerator) as generator:
        answers = together(view, requests)
    assert generator.call_count == 1
    assert {(each.status_code, each.content) for each in answers} == {(200, answers[0].content)}
