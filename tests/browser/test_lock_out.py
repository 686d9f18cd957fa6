"""A lock-out and each way past it, on a phone and in French."""

from datetime import timedelta

import pytest
from playwright.sync_api import expect

from backoffice.access import guesses
from tests.backoffice.staff import account, page_of
from tests.backoffice.test_guessing import flood, guess
from tests.browser.test_every_screen import PHONE, Phone

pytestmark = pytest.mark.slow


def test_each_page_is_whole_and_its_advice_works(live_server, settings, new_context, monkeypatch):
    def sign_in(phone, address, name, words):
        phone.page.goto(address)
        phone.sign_in(name)
        expect(phone.page.locator("body")).to_contain_text(words)
        phone.inspect(words)

    settings.PAYONCE_SECOND_FACTOR, settings.PAYONCE_PUBLIC_URL = False, live_server.url
    monkeypatch.setattr(guesses, "PACE", timedelta(seconds=50))
    awa, login = account("administrator", "awa"), f"{live_server.url}/admin/login/"
    known, new = (Phone(new_context(**PHONE), live_server.url) for _ in range(2))
    sign_in(known, login, "awa", "Accueil")
    known.page.context.clear_cookies(name="sessionid")

    guess(), flood()
    sign_in(new, login, "kofi", "quelques secondes")
    sign_in(new, f"{login}?link=old", "awa", "plus valable")
    sign_in(new, login, "awa", "nouveaux navigateurs")
    sign_in(known, login, "awa", "Accueil")

    known.visit("the link's confirmation", page_of("user", awa.pk, "sign_in_link"))
    known.page.locator("[name=reason]").fill("Un nouveau téléphone")
    known.press("lien de connexion")
    known.inspect("the link")
    new.page.goto(known.page.locator("#sign-in-link").inner_text())
    new.press("Français")
    sign_in(new, new.page.url, "awa", "Accueil")
    assert not known.faults | new.faults
