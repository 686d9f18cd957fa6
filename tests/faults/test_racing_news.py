"""News of one payment, from every side and in any order, has one effect."""

import pytest

from tests.faults.service import together
from tests.support.shop import PROVIDERS, expect
from tests.support.waiting import wait_until


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_webhook_twenty_times_at_once_and_again_under_a_new_id_pays_once(service, provider):
    order = service.order()
    url = service.link(order, provider)
    service.database.stop_polling(order)
    service.sandbox.webhooks(copies=0)
    service.pay(url)
    events = [row["id"] for row in service.webhooks(provider=provider, state="lost")]

    copies = [row for event in events for row in together(service.sandbox.resend, [event] * 20)]
    service.wait_for("paid", order)
    copies += [service.sandbox.resend(event, new_event_id=True) for event in events]

    assert {copy["status"] for copy in copies} == {200}
    service.assert_paid_once(order)


@pytest.mark.parametrize("provider", PROVIDERS)
@pytest.mark.parametrize("then", ["reply", "error"])
@pytest.mark.parametrize("call", ["start", "read"])
def test_a_reply_that_the_webhook_overtook_leaves_the_order_paid(service, provider, call, then):
    order = service.order()
    if call == "read":
        service.link(order, provider)
        service.database.stop_polling(order)
    service.stack.freeze("beat")
    mention = order["id"] if call == "start" else name_of(*service.links(order))
    service.sandbox.fault("hold", provider, call, when="after", contains=mention)
    checkout = service.in_background(service.checkout, order, provider)
    service.sandbox.wait_held()
    service.stack.thaw("beat")

    service.pay(service.links(order)[0]["url"])
    service.wait_for("paid", order)
    service.sandbox.release(then=then)

    expect(checkout.result(), 409, "order_already_paid")
    service.assert_paid_once(order)
    assert [attempt["status"] for attempt in service.read(order)["attempts"]] == ["succeeded"]


def name_of(link):
    """What a look-up of this link has in its address."""
    return link["id"] if link["provider"] in ("stripe", "wave") else link["marker"]


def test_sellers_are_paid_once_when_every_webhook_comes_three_times(service):
    service.sandbox.webhooks(copies=3)

    def sell(_):
        seller = service.seller("flutterwave", payouts="automatic")
        order = service.order(seller, amount=25_000, commission_bps=1000)
        service.pay(service.link(order, "flutterwave"))
        wait_until(lambda: "payout.succeeded" in service.events(order), interval=0.5)
        return order

    orders = together(sell, range(14))
    service.wait_until_idle()

    transfers = [row for row in service.sandbox.movements(kind="payout") if row["amount"] <= 25_000]
    assert [transfer["amount"] for transfer in transfers] == [22_500] * 14
    assert len({transfer["destination"]["account_number"] for transfer in transfers}) == 14
    assert service.sandbox.fired()["webhook_duplicated"] >= 2 * (14 + 14)
    for order in orders:
        assert service.events(order) == ["order.paid", "payout.succeeded"]
