"""What the page says when a provider is slow, and when the money is not simply paid."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.paying import AT_THE_PROVIDER, button, finish_paying, finishing_requests, heading
from tests.support.shop import expect as answer

pytestmark = pytest.mark.slow


@pytest.fixture
def shop(live_server, shop, settings):
    settings.PAYONCE_PUBLIC_URL = live_server.url
    # A call may then last an hour, so whatever happens while one is held did not wait for it.
    settings.PAYONCE_LEASE_SECONDS = 6000
    with finishing_requests(shop.sandbox):
        yield shop


def test_a_provider_that_hangs_is_named_and_the_others_work_even_after_a_reload(shop, page):
    page.goto(shop.order()["pay_url"])
    shop.sandbox.fault("hold", "stripe", times=None)
    button(page, "Stripe").click()
    expect(page.get_by_role("status")).to_contain_text("Stripe is not answering")
    page.reload()
    expect(page.get_by_role("status")).to_contain_text("Stripe is not answering")
    button(page, "Wave app").click()
    finish_paying(page)
    assert shop.moved("charge") == [25_000]


@pytest.mark.parametrize("fault", ["unavailable", "hold"])
def test_a_switch_says_which_provider_it_waits_for_and_how_long(shop, page, fault):
    order = shop.order()
    page.goto(order["pay_url"])
    shop.link(order, "wave")
    shop.sandbox.fault(fault, "wave", times=None)
    button(page, "Stripe").evaluate("button => button.click()")
    words = re.compile("waiting to hear from Wave.*open Stripe after about 6000 seconds")
    expect(page.get_by_role("status")).to_contain_text(words)
    shop.sandbox.heal()
    finish_paying(page)


def test_a_provider_that_has_answered_is_no_longer_said_to_hold_things_up(shop, page):
    order = shop.order()
    shop.link(order, "wave")
    page.goto(order["pay_url"])
    shop.sandbox.fault("hold", "stripe", times=None)
    shop.sandbox.fault("hold", "wave", operation="close")
    page.get_by_text("I have not paid").click()
    button(page, "Stripe").click()
    expect(page.get_by_role("status")).to_contain_text("waiting to hear from Wave")
    shop.sandbox.release()
    expect(heading(page, "Pay with")).to_be_visible()
    assert "Stripe is not answering" in page.get_by_role("status").inner_text()


@pytest.mark.parametrize("provider", ["stripe", "paystack", "flutterwave", "wave"])
def test_a_return_after_a_decline_offers_no_second_payment(shop, page, provider):
    order = shop.order()
    page.goto(shop.link(order, provider))
    button(page, "Decline").click()
    # All that the provider shows is the decline, as it would while a second try is unconfirmed.
    page.get_by_role("link", name="Back to the shop").click()
    expect(heading(page, "Checking your payment")).to_be_visible()
    expect(page.get_by_role("button")).to_have_count(0)
    expect(page.locator("main")).not_to_contain_text("declined")


def test_a_return_does_not_wait_for_a_look_up_that_hangs(shop, page):
    order = shop.order()
    shop.link(order, "wave")
    shop.sandbox.fault("hold", times=None)
    page.goto(f"{order['pay_url']}/return")
    expect(heading(page, "Checking your payment")).to_be_visible()


@pytest.mark.parametrize("reloads", [False, True])
def test_a_late_confirmation_still_moves_on_to_the_shop(shop, context, page, storefront, reloads):
    order = shop.order(return_url=f"{storefront}thanks")
    link = shop.link(order, "wave")
    page.goto(f"{order['pay_url']}/return")
    context.clear_cookies(name="pay_returned")
    expect(page.get_by_text("I have not paid")).to_be_visible()
    expect(heading(page, "Checking your payment")).to_be_visible()
    expect(page.get_by_role("button")).to_have_count(0)
    if reloads:
        page.goto("about:blank")
    shop.pay(link)
    if reloads:
        page.goto(order["pay_url"])
    page.wait_for_url(f"{storefront}thanks")
    page.goto(order["pay_url"])
    expect(heading(page, "Paid")).to_be_visible()


@pytest.mark.parametrize("ending", ["paid", "canceled"])
def test_an_extra_payment_is_said_to_be_going_back(shop, page, storefront, ending):
    order = shop.order(return_url=storefront)
    page.goto(shop.link(order, "paystack"))
    if ending == "paid":
        shop.pay(shop.link(order, "stripe"))
    else:
        answer(shop.post(f"orders/{order['id']}/cancel"), 202)
    button(page, "Pay").click()
    expect(page.locator("main")).to_contain_text("It is being returned to you")
    expect(page.locator("main")).not_to_contain_text("contact the shop")
    shop.settle(2)
    expect(page.locator("main")).to_contain_text("It has been returned")


def test_a_late_decline_at_stripe_is_told(shop, page):
    order = shop.order()
    link = shop.link(order)
    shop.pay(link, "processing")
    page.goto(order["pay_url"])
    expect(page.locator("main")).to_contain_text("can take several days")
    shop.pay(link, "declined")
    expect(heading(page, "A payment was declined")).to_be_visible()
    button(page, "Stripe").click()
    finish_paying(page)


def test_a_refused_email_is_corrected_and_enter_chooses_no_provider(shop, page, settings):
    settings.PAYONCE_FALLBACK_EMAIL = ""
    page.goto(shop.order()["pay_url"])
    email = page.get_by_role("textbox")
    email.fill("awa@shop.example")
    button(page, "Paystack").click()
    expect(page.get_by_role("status")).to_contain_text("Check your email address")
    expect(email).to_be_focused()
    email.fill("awa@example.com")
    page.keyboard.press("Enter")
    assert "Check your email address" in page.get_by_role("status").inner_text()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    page.wait_for_url(AT_THE_PROVIDER)
    sent = [call["body"]["email"] for call in shop.sandbox.calls(operation="start")]
    assert sent == ["awa@shop.example", "awa@example.com"]


def test_a_customer_in_dakar_pays_by_orange_money_and_prints_a_receipt(shop, page):
    page.goto(shop.order(country="SN")["pay_url"])
    button(page, "Orange Money").click()
    finish_paying(page)
    page.evaluate("() => { window.print = () => { window.printed = true } }")
    page.get_by_role("link", name="Print the receipt").click()
    assert page.evaluate("window.printed")
    page.emulate_media(media="print")
    number = shop.sandbox.movements(kind="charge")[0]["id"]
    lines = ["Boutique", re.compile(r"\d{4}, \d\d:\d\d UTC"), re.compile(r"25\s000\sF\sCFA")]
    expect(page.locator("dd")).to_have_text([*lines, "Mobile money (Flutterwave)", number])
    expect(page.get_by_role("link")).to_have_count(0)


@pytest.mark.parametrize("amount", [25_000, 12_500_000, 999_999_999_999])
def test_the_amount_stays_on_one_line_of_a_small_phone(shop, page, amount):
    page.set_viewport_size({"width": 320, "height": 640})
    page.goto(shop.order(amount)["pay_url"])
    assert page.locator("h1").evaluate(
        """h1 => h1.scrollWidth <= h1.clientWidth
          && h1.clientHeight < 1.5 * parseFloat(getComputedStyle(h1).fontSize)"""
    )


def test_a_button_that_the_order_has_used_up_is_explained_and_taken_away(shop, page, monkeypatch):
    monkeypatch.setattr("payments.services.actions.links.MOST_ATTEMPTS", 1)
    order = shop.order()
    page.goto(order["pay_url"])
    shop.link(order, "wave")
    button(page, "Stripe").evaluate("button => button.click()")
    expect(page.get_by_role("status")).to_contain_text("We cannot open Stripe")
    expect(page.get_by_text("Too many payments were started")).to_be_visible()
    expect(page.get_by_role("button")).to_have_text(["Continue with Wave"])
    button(page, "Wave").click()
    finish_paying(page)
