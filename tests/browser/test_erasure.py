import pytest
from playwright.sync_api import expect

from tests.backoffice.erasure.records import AWA, paid, traces
from tests.browser.test_backoffice import search, sign_in  # noqa: F401

pytestmark = pytest.mark.slow


def test_an_administrator_finds_a_customer_and_erases_them(sign_in, shop, page):  # noqa: F811
    paid(shop)
    sign_in("administrator")
    search(page, "cart-1")
    page.set_viewport_size({"width": 390, "height": 800})
    page.get_by_role("link", name="Erase the customer").click()
    expect(page.get_by_text("Records that change: Orders (1)")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    page.get_by_label("Why?").fill(f"{AWA['name']} asked")
    page.get_by_role("button", name="Erase the customer").dblclick()

    expect(page.get_by_text("The customer's details are erased.")).to_be_visible()
    expect(page.locator(".po-timeline")).to_contain_text("[erased] asked · administrator")
    expect(page.get_by_role("link", name="Erase the customer")).to_have_count(0)
    assert traces() == set()
