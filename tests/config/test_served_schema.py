from unittest import mock

import pytest
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.views import SpectacularAPIView


@pytest.mark.parametrize("query", [{}, {"format": "json"}])
def test_strangers_cannot_have_the_schema_made_again_and_again(client, rf, query):
    fresh = SpectacularAPIView.as_view()(rf.get("/api/schema", query)).render()
    client.get("/api/schema", query)
    with mock.patch.object(SchemaGenerator, "get_schema", side_effect=AssertionError):
        served = client.get("/api/schema", query | {"version": "2"})
    assert served.content == fresh.content
    for name in ("Content-Type", "Content-Disposition"):
        assert served[name] == fresh[name]
