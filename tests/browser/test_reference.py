import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow


def test_the_reference_creates_an_order_with_what_it_fills_in(live_server, shop, page):
    page.goto(f"{live_server.url}/api/docs")
    page.get_by_role("button", name="Authorize", exact=True).click()
    page.locator(".modal-ux input").fill(shop.token)
    page.locator(".modal-ux button.authorize").click()
    page.locator(".modal-ux .btn-done").click()

    def execute(call):
        block = page.locator(f"#operations-orders-{call}")
        block.locator(".opblock-summary-control").click()
        block.get_by_role("button", name="Try it out").click()
        expect(block).to_contain_text("Scope: payments")
        with page.expect_response("**/api/orders*") as answer:
            block.get_by_role("button", name="Execute").click()
        return answer.value.status, answer.value.json()

    status, order = execute("orders_create")
    assert (status, order["amount"], order["currency"]) == (201, 25_000, "XOF")
    assert execute("orders_list") == (200, {"results": [order], "next": None})
    expect(page.locator(".errors-wrapper")).to_have_count(0)
