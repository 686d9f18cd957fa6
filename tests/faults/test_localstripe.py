"""Against localstripe: a Stripe written by others, which ignores idempotency keys."""

import contextlib
import socket
import subprocess
import sys

import httpx
import pytest

from tests.faults.service import Service, new_key, together, until_answered
from tests.support.shop import expect
from tests.support.stack import running_stack
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow


# Its own command would listen on every interface, and keep a pickle in the temporary folder.
SERVE = """
import socket, sys
from aiohttp import web
from localstripe import resources, server

resources.Store.dump_to_disk = lambda store: None
web.run_app(server.app, sock=socket.socket(fileno=int(sys.argv[1])), print=None)
"""


@pytest.fixture
def localstripe():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        command = [sys.executable, "-c", SERVE, str(listener.fileno())]
        process = subprocess.Popen(command, pass_fds=[listener.fileno()])
    headers = {"Authorization": "Bearer sk_test_customer"}
    with (
        process,
        httpx.Client(base_url=url, headers=headers, timeout=60, trust_env=False) as client,
    ):
        try:
            yield client
        finally:
            process.kill()


@pytest.fixture
def service(localstripe):
    environment = {"STRIPE_API_URL": str(localstripe.base_url), "PAYONCE_LEASE_SECONDS": "60"}
    # No beat, so no polling: the news can only come by webhook.
    with running_stack(environment, beat=False) as stack:
        url, secret = f"{stack.url}/webhooks/stripe", stack.environment["STRIPE_WEBHOOK_SECRET"]
        hook = {"url": url, "secret": secret}
        localstripe.post("/_config/webhooks/payonce", data=hook).raise_for_status()
        with contextlib.closing(Service(stack)) as service:
            yield service


def test_a_payment_intent_is_made_once_and_paid_after_a_decline(service, localstripe):
    order, key = service.order(amount=1999, currency="EUR"), new_key()

    def check_out(key):
        answer = until_answered(lambda: service.checkout(order, flow="embedded", key=key))
        return expect(answer, 200)["attempt"]["client_secret"]

    def intents():
        return localstripe.get("/v1/payment_intents").json()["data"]

    def confirm(card):
        # It takes no card on confirming, and no second confirmation once one has been declined.
        path = f"/v1/payment_intents/{intent['id']}"
        localstripe.post(path, json={"payment_method": card, "latest_charge": None})
        return localstripe.post(f"{path}/confirm")

    secrets = together(check_out, [key, key, key, new_key(), new_key()])
    (intent,) = intents()
    assert set(secrets) == {intent["client_secret"]}
    assert (intent["amount"], intent["currency"]) == (1999, "eur")

    assert confirm("pm_card_chargeCustomerFail").status_code == 402
    wait_until(lambda: service.read(order)["attempts"][0]["failure_code"] == "card_declined")
    assert service.read(order)["status"] == "open"
    assert check_out(new_key()) == intent["client_secret"]

    assert confirm("pm_card_visa").status_code == 200
    service.wait_for("paid", order)
    service.wait_until_idle()

    expect(service.checkout(order, flow="embedded"), 409, "order_already_paid")
    assert [(row["id"], row["status"]) for row in intents()] == [(intent["id"], "succeeded")]
    charges = localstripe.get("/v1/charges").json()["data"]
    assert [charge["amount"] for charge in charges if charge["paid"]] == [1999]
    assert service.events(order) == ["order.paid"]
