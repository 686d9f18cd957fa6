from urllib.parse import parse_qsl, urlsplit

from payments.models import Order, Refund
from tests.backoffice import rows
from tests.support.shop import expect


def found(shop, path, **query):
    return [row["reference"] for row in expect(shop.get(path, **query), 200)["results"]]


def test_each_list_takes_the_filters_that_apply_to_it(shop):
    fatou, kofi = rows.seller("S-1"), rows.seller("S-2", provider="paystack")
    a, b = rows.paid("A", "wave", seller=fatou), rows.paid("B", "stripe")
    rows.attempt(b.order, "wave")
    rows.attempt(rows.order("C"), "wave", "open")
    rows.paid("another merchant's", shop="Annexe", seller=rows.seller("S-3", shop="Annexe"))
    rows.refund(a, "RA")
    rows.refund(b, "RB", status="pending")
    rows.payout(fatou, "PF")
    rows.payout(kofi, "PK", status="failed", reserved=False)
    for path, query, references in [
        ("orders", {"status": "PAID"}, ["B", "A"]),
        ("orders", {"provider": "wave"}, ["C", "A"]),
        ("orders", {"provider": "wave", "status": "open"}, ["C"]),
        ("orders", {"seller": "S-1"}, ["A"]),
        ("refunds", {"seller": fatou.id}, ["RA"]),
        ("refunds", {"status": "pending", "provider": "stripe", "order": "B"}, ["RB"]),
        ("payouts", {"status": "failed", "provider": "paystack", "seller": "S-2"}, ["PK"]),
        ("sellers", {"provider": "wave", "created_from": "2020-01-01"}, ["S-1"]),
    ]:
        assert found(shop, path, **query) == references, (path, query)
    expect(shop.get("orders", seller="S-3"), 400)


def test_a_day_is_the_businesss_and_both_bounds_are_included(shop, settings):
    for reference, at in [("A", "01T23:00"), ("B", "02T22:59:59.999999"), ("C", "02T23:00")]:
        rows.order(reference, at=f"2026-03-{at}Z")
    day = {"created_from": "2026-03-02", "created_to": "2026-03-02"}
    assert found(shop, "orders", **day) == ["C", "B"]
    settings.PAYONCE_TIME_ZONE = "Africa/Lagos"
    assert found(shop, "orders", **day) == ["B", "A"]
    for time in ("2026-03-02T23:00:00Z", "2026-03-03T00:00:00+01:00", "2026-03-03T00:00:00 01:00"):
        assert found(shop, "orders", created_from=time, created_to=time) == ["C"]
    assert len(found(shop, "orders", created_from="0001-01-01", created_to="9999-12-31")) == 3


def test_events_and_endpoints_take_a_period_too(shop):
    shop.paid_order()
    expect(shop.post("webhook-endpoints", {"url": "https://shop.example.com/"}), 201)
    for path in ("events", "webhook-endpoints"):
        for bound, count in [("created_from", 1), ("created_to", 0)]:
            assert len(expect(shop.get(path, **{bound: "2020-01-01"}), 200)["results"]) == count


def test_next_keeps_the_filters_even_if_its_row_has_changed_status(shop):
    for reference in "ABCD":
        rows.order(reference, status="canceled" if reference == "B" else "open")
    period = {"created_from": "2020-01-01T00:00:00+01:00", "created_to": "2999-01-01"}
    page = expect(shop.get("orders", status="open", limit=2, **period), 200)
    Order.objects.filter(reference="C").update(status="canceled")
    assert found(shop, "orders", **dict(parse_qsl(urlsplit(page["next"]).query))) == ["A"]


def test_a_status_is_the_one_that_the_shop_is_shown(shop):
    payment = rows.paid("A")
    rows.refund(payment, "may revive", status="failed")
    rows.refund(payment, "told", status="failed", failed_at="2026-03-01T00:00Z")
    rows.refund(payment, "final", status="failed", reserved=False)
    rows.refund(payment, "pending", status="pending")
    rows.refund(payment, "succeeded")
    for status in ("pending", "succeeded", "failed"):
        shown = {row.reference for row in Refund.objects.all() if row.status_for_shop == status}
        assert set(found(shop, "refunds", status=status)) == shown


def test_a_bad_filter_is_refused_with_its_name(shop):
    for path, query in [
        ("orders", {"status": "succeeded"}),
        ("sellers", {"status": "paid"}),
        ("refunds", {"provider": "bank"}),
        ("refunds", {"seller": "nobody"}),
        *(("payouts", {"created_to": v}) for v in ("2026-02-30", "01/02/2026", "2026-03-01T10:00")),
        ("orders", {"created_to": "2026-03-01", "created_from": "2026-03-02T00:00:00Z"}),
    ]:
        errors = expect(shop.get(path, **query), 400, "invalid_request")["errors"]
        assert [error["field"] for error in errors] == [next(iter(query))]
