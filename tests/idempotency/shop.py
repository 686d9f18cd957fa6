"""Views with a Policy, which do what a test tells them to. An `auth.Group` stands for a write."""

import uuid
from datetime import timedelta
from functools import wraps
from types import SimpleNamespace

from django.contrib.auth.models import Group
from django.db import transaction
from django.http import HttpResponse, JsonResponse
from django.urls import path
from django.utils.decorators import method_decorator
from django.utils.deprecation import MiddlewareMixin
from rest_framework import authentication, exceptions, permissions, renderers, views, viewsets
from rest_framework.decorators import api_view, authentication_classes, permission_classes
from rest_framework.response import Response

from idempotency.finishers import finisher
from idempotency.policy import Policy
from idempotency.subjects import presenter


class Script:
    def reset(self):
        self.tokens = {"ama": "ama", "kofi": "kofi"}
        self.credential = lambda request: request.headers.get("Authorization", "")[7:]
        self.principal = lambda name: name
        self.allowed = True
        self.authentications = 0
        self.view_runs, self.finisher_runs, self.observed = [], [], []
        self.view = lambda request: JsonResponse({"id": write()}, status=201)
        self.finisher = lambda argument, run: JsonResponse({"link": uuid.uuid4().hex})


script = Script()


def write():
    return Group.objects.create(name=uuid.uuid4().hex).name


def writes():
    return Group.objects.count()


def observe(outcome, own_seconds):
    script.observed.append((outcome, own_seconds))


@finisher("test.finish")
def finish(argument, run):
    script.finisher_runs.append(run)
    return script.finisher(argument, run)


@presenter("test.present")
def present(argument):
    return JsonResponse({"present": argument})


def plain(request, **kwargs):
    script.view_runs.append(request)
    return script.view(request)


@Policy()
async def asynchronous(request):
    group = await Group.objects.acreate(name=uuid.uuid4().hex)
    return JsonResponse({"id": group.name}, status=int(request.GET["status"]))


class Token(authentication.BaseAuthentication):
    def authenticate(self, request):
        script.authentications += 1
        caller = script.tokens.get(request.headers.get("Authorization"))
        if caller is None:
            raise exceptions.AuthenticationFailed
        return SimpleNamespace(idempotency_caller=caller), None

    def authenticate_header(self, request):
        return "Bearer"


class Allowed(permissions.BasePermission):
    def has_permission(self, request, view):
        return script.allowed


class Scripted:
    authentication_classes = [Token]
    permission_classes = [Allowed]
    renderer_classes = [renderers.JSONRenderer, renderers.StaticHTMLRenderer]

    def post(self, request, **kwargs):
        return plain(request)

    patch = put = post

    def get_exception_handler(self):
        return views.exception_handler


class Orders(Scripted, views.APIView):
    idempotency = Policy()


class Money(Orders):
    idempotency = Policy(required=True, retention=timedelta(days=30))


class Guarded(Orders):
    def initial(self, request, *args, **kwargs):
        super().initial(request, *args, **kwargs)
        if "X-Expired" in request.headers:
            raise exceptions.PermissionDenied


@method_decorator(transaction.atomic, name="dispatch")
class Atomic(Orders):
    pass


class ReadOnly(Money):
    http_method_names = ["get"]


class Set(Scripted, viewsets.ViewSet):
    @Policy(required=True)
    def create(self, request):
        return Response({"id": write()}, status=201)


@Policy(required=True)
@api_view(["POST"])
@authentication_classes([Token])
@permission_classes([])
def function(request):
    return Response({"id": write()}, status=201)


def doorman(view):
    @wraps(view)
    def checked(request):
        return view(request) if "X-Expired" not in request.headers else HttpResponse(status=403)

    return checked


class SoldOut(Exception):
    pass


class SoldOutMiddleware(MiddlewareMixin):
    def process_exception(self, request, exception):
        if isinstance(exception, SoldOut):
            return JsonResponse({"writes": writes()}, status=exception.args[0])
        return None


urlpatterns = [
    path("orders", Orders.as_view()),
    path("orders/<path:rest>", Orders.as_view()),
    path("money", Money.as_view()),
    path("guarded", Guarded.as_view()),
    path("decorated", doorman(Orders.as_view())),
    path("atomic", Atomic.as_view()),
    path("read-only", ReadOnly.as_view()),
    path("exempt", Policy(exempt=True)(Orders.as_view())),
    path("set", Set.as_view({"post": "create"})),
    path("function", function),
    path("plain", Policy()(lambda request: plain(request))),
    path("async", asynchronous),
]
