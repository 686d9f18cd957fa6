"""Another project that uses the app alone: `bare_project.py serve`, or any Django command."""
# ruff: noqa: E402

import os
import signal
import sys

for absent in ("celery", "rest_framework", "config", "payments", "webhooks"):
    sys.modules[absent] = None

import django
import environ
from django.conf import settings

settings.configure(
    SECRET_KEY=str(os.getpid()),
    ALLOWED_HOSTS=["127.0.0.1"],
    ROOT_URLCONF=__name__,
    DATABASES={"default": environ.Env().db_url("DATABASE_URL")},
    INSTALLED_APPS=["django.contrib.auth", "django.contrib.contenttypes", "idempotency"],
    MIGRATION_MODULES=dict.fromkeys(os.environ.get("WITHOUT_MIGRATIONS", "").split()),
    MIDDLEWARE=[f"{__name__}.sign_in", "idempotency.middleware.IdempotencyMiddleware"],
)
django.setup()

from django.contrib.auth.models import Group, User
from django.core.management import execute_from_command_line
from django.core.servers import basehttp
from django.core.wsgi import get_wsgi_application
from django.db import connection
from django.http import JsonResponse
from django.urls import path

from idempotency.derivation import derived_key
from idempotency.finishers import finish_later, finisher


def sign_in(get_response):
    def middleware(request):
        request.user = User(pk=1)
        return get_response(request)

    return middleware


def step(name, value):
    if os.environ.get("DIE_IN") == name:
        print(value, flush=True)
        os.kill(os.getpid(), signal.SIGKILL)


@finisher("bare.finish")
def finish(argument, run):
    step("finisher", argument["outside"])
    return JsonResponse(argument)


def order(request):
    group = Group.objects.create(name=os.urandom(8).hex())
    result = {"id": group.name, "outside": derived_key(request, "charge")}
    step("view", result["outside"])
    if "later" in request.GET:
        return finish_later(request, "bare.finish", result)
    with connection.cursor() as cursor:
        cursor.execute("SHOW idle_in_transaction_session_timeout")
        return JsonResponse({**result, "idle_limit": cursor.fetchone()[0]}, status=201)


urlpatterns = [path("orders", order)]

if sys.argv[1] == "serve":
    basehttp.run(
        "127.0.0.1",
        0,
        get_wsgi_application(),
        threading=True,
        on_bind=lambda port: print(port, flush=True),
    )
else:
    execute_from_command_line(sys.argv)
