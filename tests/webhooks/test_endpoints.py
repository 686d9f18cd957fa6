import time

import pytest
from django.core.management import call_command
from standardwebhooks import Webhook, WebhookVerificationError

from tests.support.shop import Shop, expect
from tests.webhooks.steps import deliver_all, register, statuses, write_event
from webhooks.models import Endpoint, OutboundDelivery
from webhooks.outbox import deliveries
from webhooks.outbox.endpoints import MAX_RETIRED_SECRETS

PATH = "webhook-endpoints"


def verifies(secret, request):
    try:
        return bool(Webhook(secret).verify(request.body, request.headers))
    except WebhookVerificationError:
        return False


def test_the_secret_is_shown_at_creation_and_not_when_reading(shop, receiver):
    body = {"url": f" {receiver().url}\n"}
    made = expect(shop.post(PATH, body, key="once"), 201)
    assert expect(shop.post(PATH, body, key="once"), 201) == made

    assert made.pop("secret").startswith("whsec_")
    assert (made["url"], made["scopes"]) == (body["url"].strip(), shop.key.scopes)
    assert expect(shop.get(f"{PATH}/{made['id']}"), 200) == made
    assert expect(shop.get(PATH), 200) == {"results": [made], "next": None}


def test_a_bad_url_is_refused_with_its_field_and_cause(shop, receiver, settings):
    url = receiver().url
    settings.PAYONCE_SANDBOX = False

    problem = expect(shop.post(PATH, {"url": url}), 400, "invalid_request")
    assert problem["errors"] == [{"field": "url", "cause": "It must start with https://."}]


def test_old_secrets_sign_beside_the_new_one_for_a_day(shop, receiver):
    server = receiver()
    made = register(shop, server)
    rotations = [expect(shop.post(f"{PATH}/{made['id']}/rotate"), 200) for _ in range(2)]
    secrets = [answer["secret"] for answer in (made, *rotations)]

    def signers_after(hours):
        retired = Endpoint.objects.get().retired_secrets
        assert all(until < time.time() + 24 * 3600 for until in retired.values())
        Endpoint.objects.update(retired_secrets={s: t - hours * 3600 for s, t in retired.items()})
        write_event(shop)
        deliver_all()
        return [verifies(secret, server.requests[-1]) for secret in secrets]

    assert signers_after(hours=23) == [True, True, True]
    assert signers_after(hours=1) == [False, False, True]


def test_rotations_cannot_grow_the_signature_without_end(shop, receiver):
    rotate = f"{PATH}/{register(shop, receiver())['id']}/rotate"
    for _ in range(MAX_RETIRED_SECRETS):
        expect(shop.post(rotate), 200)

    expect(shop.post(rotate), 409, "too_many_rotations")


def test_a_disabled_endpoint_is_sent_nothing_more(shop, receiver):
    server = receiver()
    path = f"{PATH}/{register(shop, server)['id']}"
    event_id = write_event(shop)
    deliveries.announce()

    disabled = expect(shop.post(f"{path}/disable"), 200)
    write_event(shop)
    deliver_all()

    assert disabled["disabled_at"]
    assert expect(shop.post(f"{path}/disable"), 200) == disabled
    assert (server.requests, statuses(OutboundDelivery)) == ([], ["canceled"])
    expect(shop.post(f"{path}/resend", {"event": event_id}), 409, "endpoint_disabled")
    expect(shop.post(f"{path}/rotate"), 409, "endpoint_disabled")


@pytest.mark.parametrize("stranger", [{"name": "Rival"}, {"scopes": ["payments", "refunds"]}])
def test_another_merchant_or_a_narrower_key_cannot_reach_an_endpoint(shop, receiver, stranger):
    body = {"url": receiver().url}
    made = expect(shop.post(PATH, body, key="create"), 201)
    path = f"{PATH}/{made['id']}"
    expect(shop.post(f"{path}/rotate", key="rotate"), 200)
    other = Shop(shop.sandbox, **stranger)

    assert expect(other.get(PATH), 200)["results"] == []
    expect(other.get(path), 404)
    expect(other.get(f"{path}/deliveries"), 404)
    expect(other.post(f"{path}/rotate", key="rotate"), 404)
    expect(other.post(f"{path}/disable"), 404)
    expect(other.post(f"{path}/resend", {"event": write_event(shop)}), 404)
    assert expect(other.post(PATH, body, key="create"), 201)["secret"] != made["secret"]


def test_a_replaced_api_key_still_gets_its_replays(shop, receiver):
    body = {"url": receiver().url}
    made = expect(shop.post(PATH, body, key="create"), 201)

    assert expect(Shop(shop.sandbox).post(PATH, body, key="create"), 201) == made


def test_a_client_token_or_no_key_registers_nothing(shop, receiver):
    body = {"url": receiver().url}

    expect(shop.post(PATH, body, token=shop.order()["client_token"]), 403)
    expect(shop.post(PATH, body, token="unknown"), 401)


def test_resending_reaches_back_in_time_but_not_past_scope_or_merchant(shop, receiver):
    server = receiver()
    old = write_event(shop)
    resend = f"{PATH}/{register(Shop(shop.sandbox, scopes=['payments']), server)['id']}/resend"
    hidden = [write_event(shop, "payout.failed"), write_event(Shop(shop.sandbox, "Rival")), "evt_0"]

    for event_id in hidden:
        expect(shop.post(resend, {"event": event_id}), 400, "invalid_request")
    assert expect(shop.post(resend, {"event": old}), 202)["status"] == "pending"
    deliver_all()

    assert server.event_ids == [old]


def test_deliveries_are_listed_page_by_page(shop, receiver):
    path = f"{PATH}/{register(shop, receiver())['id']}/deliveries"
    events = [write_event(shop) for _ in range(3)]
    deliveries.announce()

    first = expect(shop.get(path, limit=2), 200)
    second = expect(shop.get(first["next"].partition("/api/")[2]), 200)

    assert [row["event"] for row in first["results"] + second["results"]] == events[::-1]
    assert second["next"] is None


def test_the_schema_describes_endpoints_without_a_warning(tmp_path):
    file = tmp_path / "schema.yaml"
    call_command("spectacular", "--validate", "--fail-on-warn", "--file", file)

    for action in ("rotate", "disable", "resend", "deliveries"):
        assert f"/api/{PATH}/{{id}}/{action}:" in file.read_text()
