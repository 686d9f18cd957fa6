from datetime import UTC, datetime, timedelta

from django.core.management import call_command

from idempotency.models import RequestKey
from payments.models import Order
from tests.support.shop import at_once, expect

ORDER = {"reference": "r", "amount": 5000, "currency": "XOF"}


def test_a_reference_names_one_order_whatever_the_key(shop):
    answers = at_once(*[lambda: shop.post("orders", ORDER)] * 8)
    assert sorted(answer.status_code for answer in answers) == [200] * 7 + [201]
    assert len({answer.json()["id"] for answer in answers}) == 1
    for change in ({"amount": 6000}, {"currency": "XAF"}, {"metadata": {"a": 1}}):
        expect(shop.post("orders", ORDER | change), 409, "reference_conflict")


def test_a_retry_after_its_key_is_purged_gets_the_same_order(shop):
    body = ORDER | {"expires_at": (datetime.now(UTC) + timedelta(days=1)).isoformat()}
    order = expect(shop.post("orders", body, key="one"), 201)
    shop.seller()
    lives = [(key.expires_at - key.created_at).days for key in RequestKey.objects.all()]
    assert sorted(lives) == [7, 30]

    shop.pass_time(days=31)
    call_command("keys", "purge")
    assert not RequestKey.objects.exists()
    assert expect(shop.post("orders", body, key="one"), 200)["id"] == order["id"]


def test_a_key_used_for_another_order_is_refused(shop):
    expect(shop.post("orders", ORDER, key="one"), 201)
    expect(shop.post("orders", ORDER | {"amount": 1}, key="one"), 422, "idempotency_key_reused")


def test_a_refused_checkout_leaves_none_of_its_writes(shop):
    order = shop.order()
    shop.pay(shop.link(order, "flutterwave"), "processing")
    shop.settle(1, seconds=15)
    expect(shop.checkout(order, customer={"name": "Awa"}), 409, "payment_in_progress")
    assert shop.read(order)["customer"]["name"] == ""


def test_a_list_is_followed_to_its_end_in_a_bounded_number_of_queries(
    shop, django_assert_max_num_queries
):
    splits = [{"seller": shop.seller()["id"], "amount": 1}]
    made = {shop.order(splits=splits)["id"] for _ in range(7)}
    Order.objects.update(created_at=datetime.now(UTC))

    seen, path = [], "orders?limit=3"
    while path:
        with django_assert_max_num_queries(9):
            page = expect(shop.get(path), 200)
        seen += [order["id"] for order in page["results"]]
        path = page["next"] and page["next"].partition("/api/")[2]
    assert (len(seen), set(seen)) == (7, made)
    assert len(shop.get("orders", reference="order-3").json()["results"]) == 1


def test_events_are_filtered_and_resumed(shop):
    first, second = shop.paid_order(), shop.paid_order()
    shop.refund(first, external=True)

    def listed(**query):
        results = expect(shop.get("events", **query), 200)["results"]
        return [(event["type"], event["data"]["status"]) for event in results]

    assert listed(order=first["reference"]) == [
        ("order.paid", "paid"),
        ("refund.succeeded", "succeeded"),
    ]
    assert len(listed(type="order.paid")) == 2
    seen = shop.get("events", order=second["id"]).json()["results"][0]["id"]
    assert listed(after=seen) == [("refund.succeeded", "succeeded")]
    expect(shop.get("events", after="evt_0"), 400, "invalid_request")


def test_the_schema_is_valid_and_its_page_needs_no_other_host(client, db, tmp_path):
    call_command("spectacular", "--validate", "--fail-on-warn", "--file", tmp_path / "schema")
    paths = client.get("/api/schema", {"format": "json"}).json()["paths"]
    assert paths["/api/checkout"]["post"]["parameters"][0]["name"] == "Idempotency-Key"
    page = client.get("/api/docs").content.decode()
    assert "/static/drf_spectacular_sidecar/" in page
    assert "https://" not in page
