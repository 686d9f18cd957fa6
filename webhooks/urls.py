from django.urls import URLPattern, URLResolver, path
from rest_framework.routers import SimpleRouter

from webhooks.api import EndpointViewSet
from webhooks.views import take_webhook

router = SimpleRouter(trailing_slash=False)
router.register("api/webhook-endpoints", EndpointViewSet, "endpoint")

urlpatterns: list[URLPattern | URLResolver] = [
    path("webhooks/<str:name>", take_webhook, name="webhook"),
    # Providers follow no redirect, and people type the slash into their dashboards.
    path("webhooks/<str:name>/", take_webhook),
    *router.urls,
]
