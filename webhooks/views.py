"""Where providers post their webhooks."""

import logging

from django.core.exceptions import RequestDataTooBig
from django.http import HttpRequest, HttpResponse, UnreadablePostError
from django.views.decorators.csrf import csrf_exempt

from idempotency.policy import Policy
from idempotency.problems import DATABASE_DOWN, problem
from payments.providers.interface import BadWebhook, Unavailable
from payments.providers.registry import get_provider
from webhooks.inbox.receiving import REFUSED, receive

logger = logging.getLogger(__name__)


@Policy(exempt=True)
@csrf_exempt
def take_webhook(request: HttpRequest, name: str) -> HttpResponse:
    try:
        provider = get_provider(name)
    except Unavailable:
        return problem(404, "not_found", "There is no such provider, or its key is not set.")
    if request.method != "POST":
        response = problem(405, "method_not_allowed", "Webhooks are sent by POST.")
        response["Allow"] = "POST"
        return response
    try:
        receive(provider, request.body, request.headers)
    except RequestDataTooBig:
        return problem(413, "request_too_large", "The webhook's body is larger than 1 MiB.")
    except UnreadablePostError:
        return problem(400, "invalid_request", "The webhook's body did not arrive whole.")
    except BadWebhook as error:
        REFUSED.add(name)
        logger.warning("Refused a %s webhook: %s", name, error)
        return problem(400, "invalid_request", str(error))
    except DATABASE_DOWN as error:
        logger.warning("Could not store a %s webhook (%s)", name, type(error).__name__)
        detail = "The webhook could not be stored just now. Send it again."
        return problem(503, "service_unavailable", detail, retry_after=2)
    return HttpResponse(b'{"received":true}', content_type="application/json")
