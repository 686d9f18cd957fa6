import io

import pytest
from django.core.management import CommandError, call_command

from payments.models import ApiKey
from payments.services.actions.api_keys import create_api_key, revoke_api_key
from tests.support.shop import Shop, expect

ORDER = {"reference": "r", "amount": 5000, "currency": "XOF"}


def run(*command):
    output = io.StringIO()
    call_command(*command, stdout=output)
    return output.getvalue().splitlines()[-1]


def test_two_merchants_share_neither_keys_nor_data(shop):
    other = Shop(shop.sandbox, "Other")
    ours, theirs = (expect(s.post("orders", ORDER, key="one"), 201) for s in (shop, other))
    assert ours["id"] != theirs["id"]
    expect(other.get(f"orders/{ours['id']}"), 404)
    expect(other.post(f"orders/{ours['id']}/cancel"), 404)
    expect(other.checkout(ours), 400)
    expect(other.refund(ours), 400)


def test_a_revoked_key_gets_no_replay_and_its_successor_does(shop):
    first = shop.post("orders", ORDER, key="one")
    successor = run("create_api_key", "--merchant", " boutique ")
    run("revoke_api_key", "--merchant", "Boutique", shop.token)

    expect(shop.post("orders", ORDER, key="one"), 401, "unauthenticated")
    replay = shop.post("orders", ORDER, key="one", token=successor)
    assert (replay.content, replay["Idempotent-Replayed"]) == (first.content, "true")


def test_a_key_in_constant_use_is_refused_as_soon_as_revoking_returns(shop):
    for _ in range(5):
        key, secret = create_api_key(shop.merchant)
        expect(shop.get("orders", token=secret), 200)
        revoke_api_key(key)
        expect(shop.get("orders", token=secret), 401)


def test_a_key_is_stored_only_as_its_hash(shop):
    secret = run("create_api_key", "--merchant", "New", "--scopes", "Payments, payouts")
    key = ApiKey.objects.get(merchant__name="New")
    assert key.scopes == ["payments", "payouts"]
    assert secret[3:-4] not in str(vars(key))
    with pytest.raises(CommandError, match="payments, refunds, payouts"):
        run("create_api_key", "--merchant", "New", "--scopes", "payout")


def test_scopes_bound_calls_replays_and_events(shop):
    seller = shop.seller(payouts="automatic")
    order = shop.paid_order(splits=[{"seller": seller["id"], "amount": 9000}])
    expect(shop.refund(order, key="one", reference="r"), 202)
    shop.settle()

    narrow = Shop(shop.sandbox, scopes=["payments"])
    expect(narrow.refund(order, key="one", reference="r"), 403, "forbidden")
    for path in ("sellers", "payouts", "refunds", f"sellers/{seller['id']}"):
        expect(narrow.get(path), 403, "forbidden")
    expect(narrow.payout(seller, 1000), 403, "forbidden")
    assert narrow.events() == ["order.paid"]


def test_a_client_token_reaches_only_its_own_order(shop):
    mine, other = shop.order(metadata={"cost": 1}), shop.order()
    expect(shop.checkout(other, key="one", token=other["client_token"]), 200)
    token = mine["client_token"]

    expect(shop.get(f"orders/{other['id']}", token=token), 404)
    expect(shop.checkout(other, key="one", token=token), 404)
    forged = other["client_token"][:-32] + token[-32:]
    expect(shop.get(f"orders/{other['id']}", token=forged), 401)
    for path in ("orders", "events", "refunds"):
        expect(shop.get(path, token=token), 403)
    for path in ("orders", f"orders/{mine['id']}/cancel", "refunds", "webhook-endpoints"):
        expect(shop.post(path, token=token), 403)

    read = expect(shop.get(f"orders/{mine['id']}", token=token), 200)
    paying = expect(shop.checkout(mine, key="one", token=token), 200)["order"]
    shop.post(f"orders/{mine['id']}/cancel")
    afterwards = expect(shop.checkout(mine, key="one", token=token), 200)["order"]
    for view in (read, paying, afterwards):
        assert view["id"] == mine["id"]
        assert not {"metadata", "splits", "commission_bps"} & view.keys()


def test_a_post_needs_credentials_first_and_then_a_key(shop, client):
    def post(**headers):
        return client.post("/api/orders", ORDER, content_type="application/json", headers=headers)

    expect(post(), 401, "unauthenticated")
    expect(post(authorization=f"Bearer {shop.token}"), 400, "idempotency_key_missing")


def test_a_token_past_its_limit_waits_and_others_do_not(shop, settings):
    settings.PAYONCE_CLIENT_TOKEN_REQUESTS_PER_MINUTE = 2
    order = shop.order()
    # Enough to pass the limit even if a new minute starts among them.
    answers = [shop.get(f"orders/{order['id']}", token=order["client_token"]) for _ in range(6)]
    limited = next(answer for answer in answers if answer.status_code != 200)
    expect(limited, 429, "rate_limited")
    assert 1 <= int(limited["Retry-After"]) <= 60
    expect(shop.get(f"orders/{order['id']}"), 200)


def test_nobody_is_limited_while_redis_is_down(shop, settings, tmp_path):
    settings.PAYONCE_API_KEY_REQUESTS_PER_MINUTE = 1
    settings.REDIS_URL = f"redis+socket://{tmp_path}/nothing"
    assert [shop.get("orders").status_code for _ in range(3)] == [200] * 3
