import pytest
from playwright.sync_api import expect

from tests.backoffice import rows
from tests.backoffice.staff import Staff

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("width", [390, 1280])
def test_from_the_days_takings_to_a_filtered_list_and_its_file(
    live_server, transactional_db, settings, new_context, width
):
    settings.PAYONCE_SECOND_FACTOR = False
    rows.paid("CMD-1001", "wave", 25_000, name="Aïssatou Diop")
    rows.paid("CMD-1002", "wave", 5000, name="Kofi Mensah")
    rows.paid("CMD-1003", "stripe", 1999, name="Awa Diop", currency="EUR")
    context = new_context(viewport={"width": width, "height": 900})
    session = Staff("viewer").client.cookies["sessionid"].value
    context.add_cookies([{"name": "sessionid", "value": session, "url": live_server.url}])
    page, asked = context.new_page(), []
    page.on("request", lambda request: asked.append(request.url))

    def fits():
        return page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    page.goto(f"{live_server.url}/admin/")
    expect(page.locator("#takings").get_by_role("img")).to_have_count(2)
    assert fits()
    page.locator("#today").get_by_role("link", name="F CFA (2)").click()
    expect(page.locator("#totals")).to_contain_text("Rows in all: 2")
    expect(page.get_by_label("Provider", exact=True)).to_have_value("wave")

    page.get_by_role("searchbox", name="Search").fill("diop")
    page.keyboard.press("Enter")
    expect(page.locator("#totals")).to_contain_text("Rows in all: 1")
    page.get_by_label("Provider", exact=True).select_option("stripe")
    page.get_by_role("button", name="Filter").click()
    expect(page.locator("#totals")).to_contain_text("€19.99")
    assert fits()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download CSV").click()
    _head, line = download.value.path().read_text().splitlines()
    assert '"CMD-1003"' in line
    assert [url for url in asked if not url.startswith(live_server.url)] == []
