from django.urls import URLPattern, URLResolver, path
from rest_framework.routers import SimpleRouter

from webhooks.api import EndpointViewSet
from webhooks.views import take_webhook

router = SimpleRouter(trailing_slash=False)
router.register("api/webhook-endpoints", EndpointViewSet, "endpoint")

urlpatterns: list[URLPattern | URLResolver] = [
    path("webhooks/<str:name>", take_webhook, name="webhook"),
    *router.urls,
]
