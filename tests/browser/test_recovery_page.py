import pytest
from playwright.sync_api import expect

from tests.backoffice.restores import backup as backup
from tests.backoffice.restores import forget_a_payout, lose_the_refund_list
from tests.backoffice.staff import PASSWORD, account

pytestmark = pytest.mark.slow

FITS = "document.documentElement.scrollWidth <= innerWidth"


def test_finance_ends_a_recovery_in_french_on_a_phone(
    live_server, shop, backup, settings, new_context
):
    settings.PAYONCE_SECOND_FACTOR = False
    account("finance")
    forget_a_payout(shop, backup)
    lose_the_refund_list(shop)
    page = new_context(locale="fr-FR", viewport={"width": 390, "height": 800}).new_page()
    page.goto(f"{live_server.url}/admin")
    page.locator("[name=username]").fill("finance")
    page.locator("[name=password]").fill(PASSWORD)
    page.keyboard.press("Enter")

    page.get_by_role("alert").filter(has_text="restaurée").get_by_role("link").click()
    expect(page.locator("#verdict")).to_contain_text("restaurée")
    assert page.evaluate(FITS)
    page.locator('a[href$="/end_recovery/"]').click()
    page.locator("[name=reason]").fill("Comparé au tableau de bord")
    page.locator("#confirm button").click()
    expect(page.locator("#confirm").get_by_role("alert")).to_contain_text("pas été vérifiées")
    assert page.evaluate(FITS)

    page.get_by_label("Flutterwave").check()
    page.locator("#confirm button").click()
    expect(page.locator("#verdict")).to_contain_text("terminée")
    shop.work()
    assert (shop.moved("refund"), shop.moved("payout")) == ([500], [9000])
