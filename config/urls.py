from django.urls import URLPattern, URLResolver, include, path
from drf_spectacular.views import SpectacularSwaggerView

from config import health
from config.monitoring.exposition import metrics
from config.schema import SchemaView
from payments.page import views as page

urlpatterns: list[URLPattern | URLResolver] = [
    path("api/", include("payments.api.urls")),
    path("", include("webhooks.urls")),
    path("api/schema", SchemaView.as_view(), name="schema"),
    path("api/docs", SpectacularSwaggerView.as_view(url_name="schema")),
    path("", include("backoffice.urls")),
    path("", page.home),
    path("pay", page.page),
    path("pay/", include("payments.page.urls")),
    path("metrics", metrics),
    path("healthz", health.alive),
    path("readyz", health.ready),
]

handler400 = "config.errors.bad_request"
handler404 = "config.errors.not_found"
handler500 = "config.errors.server_error"
