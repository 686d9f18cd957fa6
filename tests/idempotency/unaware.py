"""A site whose views know nothing of request keys, on the real DRF and Django Ninja."""

from django.contrib.auth.models import User
from django.db import transaction
from django.http import HttpResponse
from django.urls import path
from django.views.decorators.gzip import gzip_page
from ninja import NinjaAPI
from ninja.security import APIKeyCookie, APIKeyHeader, APIKeyQuery, HttpBearer
from rest_framework import authentication, views
from rest_framework.authtoken.views import ObtainAuthToken
from rest_framework.response import Response

from idempotency.policy import Policy
from tests.idempotency.shop import Scripted, plain, script


class Unaware(Scripted, views.APIView):
    pass


class BySession(Unaware):
    authentication_classes = [authentication.SessionAuthentication]


class OwnDispatch(Unaware):
    def dispatch(self, request):
        return plain(request)


class SignIn(ObtainAuthToken):
    """DRF's token view, but for the token's row, whose app the service does not install."""

    def post(self, request):
        serializer = self.get_serializer(data=request.data)
        serializer.is_valid(raise_exception=True)
        return Response({"token": f"for {serializer.validated_data['user']}"})


def by_hand(request):
    """Checks its own credential, wherever the test says that it is."""
    if script.credential(request) not in script.tokens:
        return HttpResponse(status=401)
    return plain(request)


class Bearer(HttpBearer):
    def authenticate(self, request, token):
        return script.principal(script.tokens[token]) if token in script.tokens else None


class Header(APIKeyHeader):
    param_name = "X-Shop"
    authenticate = Bearer.authenticate


class Cookie(APIKeyCookie):
    authenticate = Bearer.authenticate


class Query(APIKeyQuery):
    authenticate = Bearer.authenticate


def user_named(name):
    return User.objects.get_or_create(username=name)[0]


api = NinjaAPI(urls_namespace="unaware", auth=[Bearer(), Header(), Query(), Cookie(csrf=False)])


@api.post("orders")
def orders(request):
    return plain(request)


@api.post("money")
@Policy(required=True)
def money(request):
    return plain(request)


@api.post("exempt")
@Policy(exempt=True)
def exempt(request):
    return plain(request)


def undecorated(request):
    return plain(request)


urlpatterns = [
    path("plain", undecorated),
    path("drf", Unaware.as_view()),
    path("drf-session", BySession.as_view()),
    path("drf-own-dispatch", OwnDispatch.as_view()),
    path("plain-not-atomic", transaction.non_atomic_requests(lambda request: plain(request))),
    path("drf-not-atomic", transaction.non_atomic_requests(Unaware.as_view())),
    path("drf-atomic", transaction.atomic(Unaware.as_view())),
    path("gzip", gzip_page(undecorated)),
    path("drf-gzip", gzip_page(Unaware.as_view())),
    path("by-hand", by_hand),
    path("sign-in", SignIn.as_view()),
    path("ninja/", api.urls),
]
