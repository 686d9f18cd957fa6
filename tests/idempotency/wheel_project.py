"""A site that has installed the app: `wheel_project.py wsgi`, `asgi`, or any Django command."""
# ruff: noqa: E402

import hmac
import importlib.util
import json
import os
import socket
import sys
import threading
import uuid

import django
from django.conf import settings

for name in ("backoffice", "config", "payments", "sandbox", "tests", "webhooks"):
    assert not importlib.util.find_spec(name), f"{name} can be imported"

settings.configure(
    SECRET_KEY="for the tests",
    ALLOWED_HOSTS=["127.0.0.1"],
    ROOT_URLCONF=__name__,
    STATIC_URL="/static/",
    DATABASES={"default": json.loads(os.environ["DATABASE"])},
    INSTALLED_APPS=[
        *(f"django.contrib.{app}" for app in ("auth", "contenttypes", "sessions", "staticfiles")),
        *("axes", "rest_framework.authtoken", "idempotency"),
    ],
    MIDDLEWARE=[
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.middleware.csrf.CsrfViewMiddleware",
        "django.contrib.auth.middleware.AuthenticationMiddleware",
        "axes.middleware.AxesMiddleware",
        "idempotency.middleware.IdempotencyMiddleware",
    ],
    AUTHENTICATION_BACKENDS=[
        "axes.backends.AxesStandaloneBackend",
        "django.contrib.auth.backends.ModelBackend",
    ],
    PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"],
    AXES_FAILURE_LIMIT=3,
    AXES_LOCKOUT_PARAMETERS=["username"],
    SILENCED_SYSTEM_CHECKS=["axes.W006"],
    IDEMPOTENCY_WAIT_SECONDS=60,
)
django.setup()

import uvicorn
from django.contrib.auth.models import Group, User
from django.core.asgi import get_asgi_application
from django.core.management import execute_from_command_line
from django.core.servers import basehttp
from django.core.wsgi import get_wsgi_application
from django.http import HttpResponse, JsonResponse
from django.urls import path
from django.views.decorators.csrf import csrf_exempt
from ninja import NinjaAPI
from ninja.security import HttpBearer
from rest_framework.authentication import BaseAuthentication
from rest_framework.authtoken.views import obtain_auth_token
from rest_framework.decorators import api_view, authentication_classes
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.response import Response

import idempotency

TOKENS = {"Bearer a": User(pk=1), "Bearer b": User(pk=2)}
arrivals = []


def user_of(request):
    return TOKENS.get(request.headers.get("Authorization"))


def write():
    return {"id": Group.objects.create(name=uuid.uuid4().hex).name}


async def write_async():
    return {"id": (await Group.objects.acreate(name=uuid.uuid4().hex)).name}


@csrf_exempt
def plain(request):
    return JsonResponse(write(), status=201) if user_of(request) else HttpResponse(status=401)


@csrf_exempt
async def plain_async(request):
    if not user_of(request):
        return HttpResponse(status=401)
    return JsonResponse(await write_async(), status=201)


class DrfBearer(BaseAuthentication):
    def authenticate(self, request):
        if not user_of(request):
            raise AuthenticationFailed
        return user_of(request), None

    def authenticate_header(self, request):
        return "Bearer"


@api_view(["POST"])
@authentication_classes([DrfBearer])
def drf(request):
    return Response(write(), status=201)


class NinjaBearer(HttpBearer):
    def authenticate(self, request, token):
        return user_of(request)


api = NinjaAPI(auth=NinjaBearer())


@api.post("ninja", response={201: dict})
def ninja(request):
    return write()


@api.post("ninja-async", response={201: dict})
async def ninja_async(request):
    return await write_async()


@csrf_exempt
def start_session(request):
    request.session["visited"] = True
    return HttpResponse()


def about(request):
    return JsonResponse(
        {"django": django.VERSION[0], "app": idempotency.__file__, "arrivals": len(arrivals)}
    )


def delivery_id(request):
    arrivals.append(None)
    signature = hmac.new(b"secret", request.body, "sha256").hexdigest()
    if hmac.compare_digest(signature, request.headers["X-Signature"]):
        return json.loads(request.body)["id"]
    return None


def webhook(request):
    written = write()
    if os.environ.get("HANG"):
        print("written", flush=True)
        threading.Event().wait()
    return JsonResponse(written)


urlpatterns = [
    path("plain", plain),
    path("plain-async", plain_async),
    path("drf", drf),
    path("token", obtain_auth_token),
    path("session", start_session),
    path("about", about),
    path("", api.urls),
]
# Version 0.1.0 has none.
if importlib.util.find_spec("idempotency.webhooks"):
    from idempotency.webhooks import once_per_event

    urlpatterns.append(path("webhook", once_per_event("sender", delivery_id)(webhook)))

if sys.argv[1] == "wsgi":
    basehttp.WSGIServer.request_queue_size = 64
    basehttp.run(
        "127.0.0.1",
        0,
        get_wsgi_application(),
        threading=True,
        on_bind=lambda port: print(port, flush=True),
    )
elif sys.argv[1] == "asgi":
    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    options = uvicorn.Config(get_asgi_application(), lifespan="off", log_level="error")
    uvicorn.Server(options).run([listener])
else:
    execute_from_command_line(sys.argv)
