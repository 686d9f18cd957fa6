"""The API's schema. Anyone may ask for it, and making it takes 100 ms of processor."""

import threading
from functools import cache
from typing import Any

from django.http import HttpResponse
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.utils import extend_schema
from drf_spectacular.views import SpectacularAPIView
from rest_framework.request import Request

# drf-spectacular changes its own classes as it works, so two first requests at once would fail.
_making = threading.Lock()


class SchemaView(SpectacularAPIView):
    @extend_schema(exclude=True)
    def get(self, request: Request, *args: Any, **kwargs: Any) -> HttpResponse:
        renderer: Any = request.accepted_renderer
        charset = f"; charset={renderer.charset}" if renderer.charset else ""
        headers = {
            "Content-Type": renderer.media_type + charset,
            "Content-Disposition": f'inline; filename="PayOnce.{renderer.format}"',
        }
        with _making:
            return HttpResponse(_rendered_by(renderer.__class__), headers=headers)


@cache
def _rendered_by(renderer: Any) -> Any:
    schema = SchemaGenerator().get_schema(public=True)  # type: ignore[no-untyped-call]
    return renderer().render(schema, renderer_context={})
