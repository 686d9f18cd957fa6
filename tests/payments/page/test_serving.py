import gzip
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from babel.messages.mofile import read_mo
from babel.messages.pofile import read_po
from django.core.management import call_command

from tests.payments.page.reading import path_of

ROOT = Path(__file__).parents[3]
CATALOGUE = "payments/page/locale/fr/LC_MESSAGES/django"


def test_only_the_whole_link_opens_the_page(shop, client):
    order, other = shop.order(), shop.order()
    path, wrong_token = path_of(order), path_of(other).rpartition("/")[2]
    for tail in ("", "/", ".", ").", "%20"):
        assert client.get(path + tail).status_code == 200
    wrong = f"/pay/{order['id']}/{wrong_token}"
    for bad in (wrong, f"{wrong}/status", f"{wrong}/return", path[:-1], "/pay/%00/é", "/pay/"):
        response = client.get(bad)
        assert (response.status_code, "link does not work" in response.text) == (404, True)


def test_the_bare_addresses_say_what_to_do(shop, client):
    assert "open the link that the shop gave you" in client.get("/").text
    assert "link does not work" in client.get("/pay").text


def test_a_pasted_link_previews_with_the_shops_name_and_nothing_of_the_customer(shop, client):
    order = shop.order(description="For Awa", reference="Awa-1", customer={"name": "Awa"})
    head = client.get(path_of(order)).text.partition("</head>")[0]
    assert re.search('property="og:title" content="(.*?)"', head)[1] == "Boutique"
    assert "Awa" not in head


def test_every_answer_is_private(shop, client):
    path = path_of(shop.order(customer={"email": "a@example.com"}, metadata={"note": "internal"}))
    for url in (path, f"{path}/status", f"{path}/return", path[:-1]):
        response = client.get(url)
        assert response["Cache-Control"] == "no-store"
        assert response["Referrer-Policy"] == "no-referrer"
        assert "noindex" in response["X-Robots-Tag"]
        assert response["Content-Security-Policy"].startswith("default-src 'none'; script-src 'sha")
        assert "a@example.com" not in response.text
        assert "internal" not in response.text


def test_the_page_fits_in_a_connections_first_ten_packets(shop, client):
    response = client.get(path_of(shop.order()), headers={"Accept-Encoding": "gzip"})
    assert b"function send(" in gzip.decompress(response.content)
    assert len(response.content) < 12_000


def test_the_language_is_the_browsers_until_the_switch_is_used(shop, client):
    path, french = path_of(shop.order(1999, "EUR")), {"Accept-Language": "fr-SN,fr;q=0.9,en;q=0.5"}
    assert "through Stripe" in client.get(path, headers={"Accept-Language": "wo"}).text
    text = client.get(path, headers=french).text
    assert ("via Stripe" in text, "19,99\xa0€" in text) == (True, True)
    assert "€19.99" in client.get(f"{path}?lang=en", headers=french).text
    assert "through Stripe" in client.get(f"{path}/return", headers=french, follow=True).text


def test_the_french_is_complete_and_compiled(tmp_path, monkeypatch, settings):
    if not shutil.which("xgettext"):
        pytest.skip("needs GNU gettext")
    for folder in ("payments/page", "templates/pay"):
        shutil.copytree(ROOT / folder, tmp_path / "page" / Path(folder).name)
    (tmp_path / "page/locale").mkdir()
    shutil.rmtree(tmp_path / "page/page/locale")
    settings.LOCALE_PATHS = []
    monkeypatch.chdir(tmp_path / "page")
    call_command("makemessages", "--locale=xx", verbosity=0)
    subprocess.run(
        ["msgfmt", "--check-format", "-o", "fr.mo", ROOT / f"{CATALOGUE}.po"], check=True
    )

    def messages(path, read):
        with Path(path).open("rb") as file:
            return {message.id: message.string for message in read(file) if message.id}

    compiled = messages(ROOT / f"{CATALOGUE}.mo", read_mo)
    assert compiled == messages("fr.mo", read_mo)
    assert compiled.keys() == messages("locale/xx/LC_MESSAGES/django.po", read_po).keys()
