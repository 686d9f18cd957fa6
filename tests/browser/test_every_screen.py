"""Every page of the back-office, on a phone, in French, in dark mode and by keyboard.

The pages are found from the routes. A new one fails here until `one_of_each` gives it a record.
"""

import html
import re
from pathlib import Path

import pytest
from django.apps import apps
from playwright.sync_api import expect

from payments.models import Order, Seller
from tests.backoffice.staff import PASSWORD, Staff, page_of
from tests.browser import one_of_each
from tests.browser.routes import pages_of, routes
from tests.support.shop import PROVIDERS

pytestmark = pytest.mark.slow

PHONE = {"viewport": {"width": 390, "height": 844}, "locale": "fr-SN", "color_scheme": "dark"}
INSPECTION = Path(__file__).with_name("inspection.js")
SELLERS = (
    "reference;name;provider;currency;opening_balance;mobile\nV-7;Koné;wave;XOF;7 000;+221770000777"
)
# These show no page to someone who is signed in, or are Django's and Unfold's, and unused.
NOT_PAGES = {
    *("set_language", "second_factor", "admin:login", "admin:logout", "admin:jsi18n"),
    *("admin:autocomplete", "admin:search", "admin:view_on_site", "admin:app_list"),
    *("admin:auth_user_delete", "admin:auth_user_history"),
}
# Stored documents are shown as they were sent, and a record's own page labels its id.
VERBATIM = r"<(pre|code|script|style|head)\b.*?</\1>|<dt>Identifiant</dt><dd>.*?</dd>"


def raw_codes(page):
    """Our ids, and the codes that have a name, in what a page says."""
    choices = (field.flatchoices for model in apps.get_models() for field in model._meta.fields)
    codes = {str(code) for each in choices for code, _name in each if "_" in str(code)}
    patterns = [
        r"(?:ord|att|pay|ref|out|dsp|sel|adj|run|mov|ent|asg|evt|we)_[0-9a-f]{8}\w*",
        r"[^\W\d]+:(?:[^\W\d]\w*|\d{1,9})",
        *codes,
        *PROVIDERS,
    ]
    text = html.unescape(re.sub("<[^>]*>", " ", re.sub(VERBATIM, "", page, flags=re.S)))
    found = re.findall(rf"(?<![\w./-])(?:{'|'.join(patterns)})(?![\w/-]|\.\w)", text)
    return {f"raw code: {code}" for code in found}


class Phone:
    def __init__(self, context, url):
        context.add_init_script(path=INSPECTION)
        self.page, self.url, self.faults = context.new_page(), url, set()
        self.page.on("pageerror", lambda error: self.note(self.page.url, [str(error)]))

    def note(self, name, faults):
        self.faults |= {f"{name}: {fault}" for fault in faults}

    def visit(self, name, address):
        self.page.goto(self.url + address)
        self.inspect(name)

    def inspect(self, name):
        page = self.page
        page.wait_for_function(
            "document.readyState == 'complete' && document.body.checkVisibility()"
        )
        faults, presses, text = page.evaluate("""async () => {
          for (const folded of document.querySelectorAll("details")) folded.open = true;
          await document.fonts.ready;
          return [inspection.looks(), inspection.startTabbing(), document.body.innerHTML];
        }""")
        page.keyboard.press("+".join(["Tab"] * presses))
        self.note(name, [*faults, *page.evaluate("inspection.keyboard()"), *raw_codes(text)])

    def press(self, name):
        with self.page.expect_navigation():
            self.page.get_by_role("button", name=name).press("Enter")

    def sign_in(self, username):
        self.page.locator("[name=username]").fill(username)
        self.page.locator("[name=password]").fill(PASSWORD)
        self.press("Connexion")


@pytest.fixture
def phone(live_server, shop, settings, new_context):
    settings.PAYONCE_SECOND_FACTOR = False
    return Phone(new_context(**PHONE), live_server.url)


def visit_routes(phone, boss, unseen):
    for name, arguments in list(unseen.items()):
        if pages := dict(pages_of(boss, name, arguments)):
            phone.note(name, set().union(*map(raw_codes, pages.values())))
            phone.visit(name, max(pages, key=lambda address: len(pages[address])))
            del unseen[name]


def visit_later_steps(phone, merchant):
    """The pages that a form leads to."""
    page = phone.page
    run = f"/admin/payments/payoutrun/start_run/?merchant={merchant.pk}&currency=XOF"
    phone.visit("a run's preview", run)
    phone.visit("a search", "/admin/find/?q=diop")
    phone.visit("a filtered list", "/admin/payments/payment/?provider=wave&created_to=31/02/2026")
    phone.visit("a trial balance", "/admin/payments/posting/export/?show=1")
    link = Order.objects.get(reference__startswith="LINK-")
    phone.visit("a payment link", page_of("order", link.id))
    seller = Seller.objects.get(name__startswith="Coop")
    phone.visit("a statement", page_of("seller", seller.id, "statement"))
    phone.visit("a statement to print", page_of("seller", seller.id, "statement") + "?format=print")

    page.goto(f"{phone.url}/admin/payments/seller/import/")
    file = {"name": "vendeurs.csv", "mimeType": "text/csv", "buffer": SELLERS.encode()}
    page.locator("[type=file]").set_input_files(file)
    phone.press("aperçu")
    expect(page.locator("#confirm")).to_be_visible()
    phone.inspect("an import's preview")

    page.goto(f"{phone.url}/admin/unmatched/")
    page.locator("#owner").select_option("seller")
    phone.press("toutes")
    phone.inspect("an assignment")

    page.goto(phone.url + page_of("merchant", merchant.pk, "create_api_key"))
    page.locator("[name=reason]").fill("Le nouveau site")
    phone.press("Créer")
    phone.inspect("a new key")


def test_every_screen_is_whole_named_and_reached_by_keyboard(phone, shop, settings):
    one_of_each.fill(shop)
    boss, page = Staff("administrator", "mariam", "fr"), phone.page
    phone.visit("the sign-in", "/admin/")
    phone.sign_in("mariam")
    page.get_by_role("button", name="Menu").press("Enter")
    expect(page.get_by_role("link", name="Commandes", exact=True)).to_be_visible()
    phone.inspect("the menu")

    unseen = {name: arguments for name, arguments in routes() if name not in NOT_PAGES}
    visit_routes(phone, boss, unseen)
    visit_later_steps(phone, shop.merchant)
    one_of_each.hold_everything()
    visit_routes(phone, boss, unseen)
    phone.visit("the home page's alarms", "/admin/")

    page.reload()
    page.get_by_role("button", name="Menu").press("Enter")
    page.locator(".po-account summary").press("Enter")
    phone.press("Déconnexion")
    phone.inspect("signed out")
    page.goto(f"{phone.url}/admin/login/")
    phone.sign_in("moussa")
    phone.inspect("locked out")
    page.goto(f"{phone.url}/admin/login/?next=/admin/audit/")
    phone.sign_in("awa")
    phone.inspect("forbidden")
    settings.PAYONCE_SECOND_FACTOR = True
    phone.visit("the second factor", "/admin/second-factor/")
    for name in unseen:
        phone.note(name, ["no record opens it"])
    assert not phone.faults, "\n".join(sorted(phone.faults))


def test_the_inspection_finds_each_kind_of_fault(new_context):
    phone = Phone(new_context(**PHONE), "data:text/html;charset=utf-8,")
    phone.visit(
        "page",
        f"""<h1>merchant:13 sel_{"0" * 32}</h1><p style="width: 500px; color: silver">Wide</p>
        <p style="width: 9px; overflow: hidden">Clipped</p><input name="bare">
        <a href="/" tabindex="-1">Skipped</a><button style="outline: none">Unseen</button>
        <b x-on:click="">Mouse</b>""",
    )
    found = "\n".join(phone.faults)
    for fault in (
        *("raw code: merchant:13", "raw code: sel_", "off the page: <p> Wide", "contrast of 1.8"),
        *("cut off: <p> Clipped", "no name: <input> bare", "Tab misses it: <a> Skipped"),
        *("its focus is unseen: <button> Unseen", "only a mouse works it: <b> Mouse"),
    ):
        assert fault in found
