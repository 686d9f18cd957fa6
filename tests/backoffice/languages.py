"""Finance, in each language in turn."""

import html
import re

import pytest

from tests.backoffice.staff import Staff, page_of


class Reader(Staff):
    def __init__(self, language):
        super().__init__("finance", "kofi", language)
        self.language = language

    def words(self, en, fr):
        return fr if self.language == "fr" else en

    def press(self, address, **fields):
        """Take an action. Returns the page that follows, up to its timeline."""
        return self.act(address, **fields).partition(self.words("Timeline", "Chronologie"))[0]

    def whole_verdict(self, order):
        page = self.get(page_of("order", order["id"])).text
        section = re.search(r'id="verdict">(.*?)</section>', page, re.S)[1]
        return " ".join(html.unescape(re.sub("<[^>]+>", " ", section)).split())


@pytest.fixture(params=["fr", pytest.param("en", marks=pytest.mark.slow)])
def reader(shop, request):
    return Reader(request.param)
