"""Probes for a load balancer or an orchestrator."""

from django.db import Error, connection
from django.http import HttpRequest, HttpResponse, JsonResponse

from idempotency.policy import Policy
from idempotency.problems import problem


@Policy(exempt=True)
def alive(request: HttpRequest) -> HttpResponse:
    return JsonResponse({"status": "ok"})


@Policy(exempt=True)
def ready(request: HttpRequest) -> HttpResponse:
    """Only the database counts: without Redis, requests are still taken and nothing is lost."""
    try:
        with connection.cursor() as cursor:
            cursor.execute("SELECT FROM payments_installation")
    except Error:
        detail = "The database is out of reach, or not migrated."
        return problem(503, "service_unavailable", detail, retry_after=2)
    return JsonResponse({"status": "ok"})
