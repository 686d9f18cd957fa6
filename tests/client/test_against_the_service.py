"""The client over real HTTP, with money counted in the fake providers' books."""

from datetime import UTC, datetime

import pytest
from payonce_client import (
    Conflict,
    InvalidRequest,
    NotFound,
    OrderEvent,
    OutcomeUnknown,
    PayoutEvent,
    RefundEvent,
)

from sandbox.drill.play import DESTINATIONS


def test_money_moves_once_though_every_call_loses_two_replies(shop, front, payonce):
    def lossy(call, *ids, **fields):
        front.losses, front.keys = 2, []
        answer = call(*ids, **fields)
        assert front.keys == [front.keys[0]] * 3
        return answer

    seller = lossy(
        payonce.sellers.create,
        reference="fatou",
        name="Fatou",
        provider="wave",
        destination=DESTINATIONS["wave"](1),
        payouts="manual",
    )
    ends = datetime(2100, 1, 1, tzinfo=UTC)
    order = lossy(
        payonce.orders.create,
        reference="cart-1",
        amount=25_000,
        currency="XOF",
        customer={"name": "Aïssatou"},
        expires_at=ends,
        splits=[{"seller": seller.id, "amount": 10_000}],
    )
    assert (order.customer.name, order.expires_at, order.splits[0].net) == (
        "Aïssatou",
        ends,
        10_000,
    )
    assert order.client_token not in repr(order)
    shop.pay(lossy(payonce.checkout, order=order.id, provider="paystack").attempt.url)
    refund = lossy(payonce.refunds.create, order=order.id, reference="back", amount=5000, splits=[])
    lossy(payonce.payouts.create, reference="week-1", seller="fatou", amount=4000, currency="XOF")
    shop.settle()

    assert len(shop.sandbox.links()) == 1
    assert [shop.moved(kind) for kind in ("charge", "refund", "payout")] == [
        [25_000],
        [5000],
        [4000],
    ]
    assert payonce.refunds.get(refund.id).status == "succeeded"
    assert payonce.sellers.get(seller.id).balances == {"XOF": 6000}
    events = list(payonce.events.list(after=None, limit=1))
    assert {type(event): event.data.amount for event in events} == {
        OrderEvent: 25_000,
        RefundEvent: 5000,
        PayoutEvent: 4000,
    }
    assert list(payonce.events.list(after=events[0].id)) == events[1:]


def test_an_unknown_outcome_is_settled_by_doing_what_the_error_says(shop, front, payonce):
    terms = {"order": shop.paid_order()["id"], "reference": "return-1", "amount": 5000}
    front.losses = 1000
    with pytest.raises(OutcomeUnknown) as raised:
        payonce.refunds.create(**terms)
    front.losses = 0
    refund = payonce.refunds.create(**terms, idempotency_key=raised.value.idempotency_key)
    assert payonce.refunds.create(**terms).id == refund.id
    shop.settle()
    assert shop.moved("refund") == [5000]


def test_refusals_are_typed_and_an_amount_of_none_refunds_nothing(shop, payonce):
    order = shop.paid_order()
    with pytest.raises(InvalidRequest) as invalid:
        payonce.refunds.create(order=order["id"], reference="return-1", amount=None)
    assert [fault.field for fault in invalid.value.errors] == ["amount"]
    with pytest.raises(Conflict, match="order_already_paid"):
        payonce.orders.cancel(order["id"])
    with pytest.raises(NotFound):
        payonce.orders.get("ord_0")
    with pytest.raises(InvalidRequest):
        list(payonce.orders.list(reference=None))
    assert list(payonce.refunds.list()) == []


def test_a_preview_has_typed_totals_and_starts_nothing(shop, payonce):
    rich, poor = shop.seller(payouts="scheduled"), shop.seller(payouts="scheduled")
    shop.paid_order(
        splits=[{"seller": rich["id"], "amount": 9000}, {"seller": poor["id"], "amount": 400}]
    )
    shop.sandbox.set_balance("wave", "XOF", 2000)
    terms = {"reference": "week-1", "currency": "XOF", "minimum": 500}

    preview = payonce.payout_runs.create(**terms, preview=True)
    assert (preview.count, preview.amount, preview.existing_run) == (1, 9000, None)
    assert [(each.reason, each.amount) for each in preview.left_out] == [("below_minimum", 400)]
    assert [(each.provider, each.shortfall) for each in preview.accounts] == [("wave", 7000)]
    assert [each.amount for each in preview.results] == [9000, 0]
    assert list(payonce.payout_runs.list()) == []
    assert payonce.payout_runs.create(**terms, preview=False).status == "preparing"


def test_lists_page_on_the_clients_own_address(shop, front, payonce, settings):
    settings.PAYONCE_PUBLIC_URL = front.url + "/public"
    made = [shop.order()["id"] for _ in range(5)]
    assert [order.id for order in payonce.orders.list(limit=2)] == made[::-1]
    since = payonce.orders.get(made[2]).created_at
    recent = payonce.orders.list(limit=2, status="open", created_from=since)
    assert [order.id for order in recent] == made[:1:-1]


def test_a_statement_has_the_lines_of_all_its_pages(shop, payonce):
    seller = shop.seller()
    for amount in (1000, 2000, 4000):
        shop.paid_order(splits=[{"seller": seller["id"], "amount": amount}])
    since = datetime(2020, 1, 1, tzinfo=UTC)
    statement = payonce.sellers.statement(seller["id"], currency="XOF", from_=since, limit=2)
    assert [line.amount for line in statement.results] == [1000, 2000, 4000]
    assert (statement.opening, statement.closing, statement.next) == (0, 7000, None)
