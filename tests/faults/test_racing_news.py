"""News of one payment, from every side and in any order, has one effect."""

import httpx
import pytest

from tests.faults.service import together
from tests.support.shop import PROVIDERS, expect
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow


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


@pytest.fixture
def operator(service):
    """A browser that is signed in to the back-office."""
    stack = service.stack
    with httpx.Client(base_url=stack.urls["web2"], timeout=90, trust_env=False) as browser:
        browser.get("/admin/login/")
        form = {"username": stack.admin_username, "password": stack.admin_password}
        assert submit(browser, "/admin/login/", form).is_redirect
        yield browser


def submit(browser, path, form):
    return browser.post(path, data=form | {"csrfmiddlewaretoken": browser.cookies["csrftoken"]})


def test_a_poll_a_webhook_the_return_and_an_operator_together_pay_once(service, operator):
    for provider in PROVIDERS:
        order = service.order()
        check = operator.get(f"/admin/payments/order/{order['id']}/check/").headers["Location"]
        url = service.link(order, provider)
        service.database.stop_polling(order)
        service.sandbox.webhooks(hold=True)
        service.pay(url)

        # Each hears "paid" from the provider, and then queues for the order's lock.
        with service.database.locking(order) as wait_for_another:
            service.database.poll_now(order)
            wait_for_another()
            service.sandbox.release_webhooks()
            wait_for_another(len(service.webhooks(provider=provider)))
            returned = service.in_background(service.http.get, f"{order['pay_url']}/return")
            wait_for_another()
            checked = service.in_background(submit, operator, check, {})
            wait_for_another()

        assert returned.result().is_redirect
        assert checked.result().is_redirect
        service.assert_paid_once(order)
        moves = "SELECT count(*) FROM payments_history WHERE order_id = %s AND what = 'order.paid'"
        assert service.database.value(moves, order["id"]) == 1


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
        return order, seller["destination"]["account_number"]

    orders, accounts = zip(*together(sell, range(14)), strict=True)
    service.wait_until_idle()

    transfers = service.sandbox.movements("flutterwave", "payout")
    for account in accounts:
        theirs = [row for row in transfers if row["destination"]["account_number"] == account]
        assert [transfer["amount"] for transfer in theirs] == [22_500]
    assert service.sandbox.fired()["webhook_duplicated"] >= 2 * (14 + 14)
    for order in orders:
        assert service.events(order) == ["order.paid", "payout.succeeded"]
