import pytest
from playwright.sync_api import expect

from idempotency.models import RequestKey
from tests.backoffice.situations import payment_of, stuck_key
from tests.backoffice.staff import PASSWORD, account, page_of

pytestmark = pytest.mark.slow


MARKUP = '<img src=x onerror="window.ran = true"><b>Awa</b>'


@pytest.fixture
def sign_in(live_server, shop, settings, page):
    settings.PAYONCE_SECOND_FACTOR = False

    def sign_in(role):
        account(role)
        page.goto(f"{live_server.url}/admin")
        page.get_by_label("Username").fill(role)
        page.get_by_label("Password").fill(PASSWORD)
        page.get_by_role("button", name="Log in").click()

    return sign_in


def search(page, typed):
    page.get_by_role("searchbox", name="Search").fill(typed)
    page.get_by_role("button", name="Search").click()
    expect(page.locator("#verdict")).to_be_visible()


def test_an_operator_finds_a_stuck_key_by_the_orders_reference_and_retries_it(sign_in, shop, page):
    stuck_key(shop, reference="CMD-1042")
    sign_in("operator")
    search(page, " cmd-1042 ")
    expect(page.locator("#verdict")).to_contain_text("do not ask the customer to pay again")
    page.get_by_role("link", name="Retry the key").click()
    page.get_by_label("Why?").fill("The customer called")
    page.get_by_role("button", name="Retry the key").click()

    expect(page.get_by_text("The request is finished.")).to_be_visible()
    expect(page.locator(".po-timeline")).to_contain_text("The customer called · operator")
    assert (RequestKey.objects.pending().count(), len(shop.sandbox.links())) == (0, 1)


def test_a_viewer_cannot_act_and_markup_stays_text(sign_in, live_server, shop, page):
    order = stuck_key(shop, reference="CMD-1042", customer={"name": MARKUP}, description=MARKUP)
    sign_in("viewer")
    search(page, "CMD-1042")
    expect(page.get_by_text(MARKUP, exact=True)).to_have_count(2)
    expect(page.locator("a.po-button:not(.po-skip), .po img")).to_have_count(0)
    page.locator("#nav-sidebar").get_by_role("link", name="Orders").click()
    expect(page.get_by_role("cell", name=MARKUP)).to_be_visible()
    assert page.evaluate("window.ran") is None
    assert page.goto(live_server.url + page_of("order", order["id"], "cancel")).status == 403


def test_a_double_click_and_the_back_button_refund_once(sign_in, shop, page):
    order = shop.paid_order(reference="CMD-1042")
    sign_in("finance")
    search(page, "CMD-1042")
    page.locator(f'a[href="{page_of("payment", payment_of(order), "refund")}"]').first.click()
    page.get_by_label("Amount").fill("5 000")
    page.get_by_label("Why?").fill("One item was missing")
    page.get_by_role("button", name="Refund the customer").dblclick()
    expect(page.locator("#verdict")).to_contain_text("Paid, with a refund under way")

    page.go_back()
    expect(page.get_by_text("was last done by finance")).to_be_visible()
    shop.settle(1)
    assert shop.moved("refund") == [5000]
