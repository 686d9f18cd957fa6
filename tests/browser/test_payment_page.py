import pytest
from playwright.sync_api import expect

from payments.models import Attempt
from tests.browser.paying import (
    AT_THE_PROVIDER,
    button,
    expect_paid,
    finish_paying,
    finishing_requests,
)

pytestmark = pytest.mark.slow


@pytest.fixture
def shop(live_server, shop, settings):
    settings.PAYONCE_PUBLIC_URL = live_server.url
    with finishing_requests(shop.sandbox):
        yield shop


@pytest.fixture
def order(shop, page):
    order = shop.order()
    page.goto(order["pay_url"])
    return order


def checkout_keys(page):
    keys = []
    page.on(
        "request",
        lambda r: r.url.endswith("/checkout") and keys.append(r.headers["idempotency-key"]),
    )
    return keys


def test_a_double_click_charges_once(shop, page, order):
    keys = checkout_keys(page)
    button(page, "Wave app").evaluate("button => { button.click(); button.click() }")
    finish_paying(page)
    assert (shop.moved("charge"), len(keys), len(shop.sandbox.links())) == ([25_000], 1, 1)


def test_a_reload_in_mid_request_carries_on_under_the_same_key(shop, page, order):
    keys = checkout_keys(page)
    shop.sandbox.fault("hold", operation="start", when="after")
    button(page, "Flutterwave").click()
    shop.sandbox.wait_held()
    with page.expect_request("**/api/checkout"):
        page.reload()
    shop.sandbox.release()
    finish_paying(page)
    assert len(keys) > len(set(keys)) == 1
    assert (shop.moved("charge"), len(shop.sandbox.links())) == ([25_000], 1)


def test_offline_then_online_charges_once(shop, context, page, order):
    context.set_offline(True)
    button(page, "Paystack").click()
    expect(page.get_by_role("status")).to_contain_text("The connection is down")
    context.set_offline(False)
    finish_paying(page)
    assert shop.moved("charge") == [25_000]


def test_two_tabs_charge_once(shop, context, page, order):
    other = context.new_page()
    other.route("**/status?*", lambda route: route.abort())
    other.goto(order["pay_url"])
    button(page, "Paystack").click()
    page.wait_for_url(AT_THE_PROVIDER)
    # Paid, but neither a webhook nor a return has said so.
    shop.sandbox.pay(page.url)
    other.route("**/api/checkout", lambda route: (other.unroute("**/status?*"), route.continue_()))
    button(other, "Stripe").click()
    expect_paid(other)
    assert (shop.moved("charge"), len(shop.sandbox.links())) == ([25_000], 1)


def test_back_from_the_provider_leads_to_the_same_link_or_to_another_way(shop, page, order):
    button(page, "Stripe").click()
    page.wait_for_url(AT_THE_PROVIDER)
    link = page.url
    page.go_back()
    button(page, "Continue with Stripe").click()
    page.wait_for_url(link)
    page.go_back()
    page.get_by_text("I have not paid").click()
    button(page, "Paystack").click()
    finish_paying(page)
    assert shop.sandbox.pay(link).status_code == 409
    assert shop.moved("charge") == [25_000]


def test_a_payment_in_progress_is_waited_for_and_the_other_checkout_dropped(shop, page, order):
    page.route("**/status?*", lambda route: route.abort())
    page.reload()
    link = shop.link(order, "paystack")
    shop.sandbox.pay(link, "processing")
    page.route("**/api/checkout", lambda route: (page.unroute("**/status?*"), route.continue_()))
    button(page, "Stripe").click()
    expect(page.get_by_role("heading", name="in progress")).to_be_visible()
    expect(page.get_by_role("button")).to_have_count(0)
    shop.sandbox.pay(link)
    expect_paid(page)
    assert Attempt.objects.count() == 1


def test_a_refusal_and_an_outage_are_explained_and_leave_the_other_ways_open(shop, page, order):
    shop.sandbox.fault("refuse", provider="stripe", operation="start")
    shop.sandbox.fault("unavailable", provider="flutterwave", times=None)
    button(page, "Stripe").click()
    expect(page.get_by_role("status")).to_contain_text("Stripe could not start the payment")
    button(page, "Flutterwave").click()
    expect(page.get_by_role("status")).to_contain_text("Flutterwave is not answering")
    button(page, "Paystack").click()
    finish_paying(page)
    assert shop.moved("charge") == [25_000]


def test_an_email_is_asked_for_where_needed_and_markup_stays_text(shop, page, settings):
    settings.PAYONCE_FALLBACK_EMAIL = ""
    markup = '"></title><img src=x onerror=alert(1)>{provider}'
    order = shop.order(description=markup, reference="<b>1</b>")
    complaints = []
    page.on("console", lambda message: complaints.append(message.text))
    page.goto(order["pay_url"])
    expect(page.locator("header")).to_contain_text(f"{markup} Your order: <b>1</b>")
    assert (page.locator("img, b").count(), complaints) == (0, [])
    button(page, "Paystack").click()
    page.get_by_label("email").fill("a@example")
    button(page, "Paystack").click()
    expect(page.get_by_role("status")).to_contain_text("Check your email address")
    page.get_by_label("email").fill(" a@example.com ")
    button(page, "Paystack").click()
    finish_paying(page)
    assert shop.read(order)["customer"]["email"] == "a@example.com"


def test_a_shop_on_another_origin_checks_out_with_the_client_token(
    shop, page, storefront, live_server
):
    order = shop.order(return_url=f"{storefront}thanks")
    page.goto(storefront)
    url = page.evaluate(
        """async ([service, order]) => {
          const { send } = await import("/client.js");
          const response = await send(`${service}/api/checkout`, {
            headers: { Authorization: `Bearer ${order.client_token}` },
            body: { order: order.id, provider: "wave" },
          });
          return (await response.json()).attempt.url;
        }""",
        [live_server.url, order],
    )
    page.goto(url)
    button(page, "Pay").click()
    page.wait_for_url(f"{storefront}thanks")
    assert shop.moved("charge") == [25_000]


def test_a_payment_confirmed_after_the_return_still_leads_back_to_the_shop(shop, page, storefront):
    order = shop.order(return_url=f"{storefront}thanks")
    link = shop.link(order, "wave")
    page.goto(f"{order['pay_url']}/return")
    expect(page.get_by_role("heading", name="Checking your payment")).to_be_visible()
    shop.sandbox.pay(link)
    page.wait_for_url(f"{storefront}thanks")
