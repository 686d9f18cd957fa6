import pytest
import segno
from playwright.sync_api import expect

from payments.models import Order
from tests.browser.test_backoffice import sign_in  # noqa: F401

pytestmark = pytest.mark.slow

# The colour at the middle of each module, inside a quiet zone four modules wide.
READ_MODULES = """(image, size) => {
  const canvas = new OffscreenCanvas(image.naturalWidth, image.naturalHeight).getContext("2d");
  canvas.drawImage(image, 0, 0);
  const middles = [...Array(size).keys()].map(n => (n + 4.5) * image.naturalWidth / (size + 8));
  return middles.map(y => middles.map(x => +(canvas.getImageData(x, y, 1, 1).data[0] < 128)));
}"""


def test_a_link_is_made_once_then_copied_and_shown_as_a_qr_code(sign_in, page):  # noqa: F811
    sign_in("operator")
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.get_by_role("link", name="New payment link").click()
    page.set_viewport_size({"width": 390, "height": 800})
    page.get_by_label("Amount").fill("25 000")
    page.get_by_label("Currency").select_option("XOF")
    page.get_by_role("button", name="Create the link").dblclick()

    page.get_by_role("button", name="Copy the link").press("Enter")
    expect(page.get_by_text("The link is copied.")).to_be_visible()
    url = Order.objects.get().pay_url
    assert page.evaluate("navigator.clipboard.readText()") == url
    modules = [list(row) for row in segno.make_qr(url).matrix]
    assert page.get_by_alt_text("QR code").evaluate(READ_MODULES, len(modules)) == modules
    assert page.locator(".po-sharing").evaluate("e => e.getBoundingClientRect().right") <= 390

    page.evaluate("Object.defineProperty(navigator, 'clipboard', {value: undefined})")
    page.get_by_role("button", name="Copy the link").click()
    expect(page.get_by_text("copy it yourself")).to_be_visible()
    assert page.evaluate("getSelection().toString()") == url

    page.go_back()
    expect(page.get_by_text("has already made this order")).to_be_visible()
    assert Order.objects.count() == 1
