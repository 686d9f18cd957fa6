"""Who sees what the API cannot show. A wrong unit survives the round trip from request to reply."""

import re
from decimal import Decimal
from typing import Protocol
from urllib.parse import urlsplit

import httpx
from django.conf import settings

from config.provider_check.assumptions import Finding, false, holds, not_testable
from config.provider_check.plan import Plan
from config.provider_check.terminal import Stop, Terminal
from payments.money import major_units
from payments.providers.interface import Provider
from payments.providers.transport import open_page

_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_PAGE_SECONDS = 10


def is_fake(provider: Provider) -> bool:
    """A sandbox can also be given a real provider's address and test key."""
    is_local = urlsplit(provider.account.api_url).hostname in _LOOPBACK
    return bool(settings.PAYONCE_SANDBOX) and is_local


class Witness(Protocol):
    def sees_price(self, url: str, amount: int) -> Finding: ...

    def pay(self, url: str) -> None: ...

    def sees_closed(self, url: str) -> Finding: ...

    def sees_transfer(self, name: str, amount: int) -> Finding: ...


class Person:
    def __init__(self, terminal: Terminal, plan: Plan) -> None:
        self._terminal, self._plan = terminal, plan

    def sees_price(self, url: str, amount: int) -> Finding:
        price = self._plan.in_words(amount)
        self._terminal.say(f"Open this link, and do not pay yet:\n  {url}")
        if self._terminal.confirm(f"Does it ask for exactly {price}, before any fee that it adds?"):
            return holds(f"you saw {price} on the provider's page")
        return false(f"you saw another amount than {price} on the provider's page")

    def pay(self, url: str) -> None:
        self._terminal.say("Pay it now. The check goes on when the provider shows the payment.")

    def sees_closed(self, url: str) -> Finding:
        self._terminal.say(f"Open this link, which PayOnce has closed. Do not pay it:\n  {url}")
        answer = self._terminal.confirm("Does its page refuse to be paid?", may_not_know=True)
        if answer is None:
            return not_testable("nobody saw its page")
        return holds("you saw its page refuse") if answer else false("you saw it still payable")

    def sees_transfer(self, name: str, amount: int) -> Finding:
        sent = self._plan.in_words(amount)
        question = f"Look at {name} where it arrives, or in the dashboard. Is it exactly {sent}?"
        answer = self._terminal.confirm(question, may_not_know=True)
        if answer is None:
            return not_testable("nobody saw it")
        return holds(f"you saw {sent}") if answer else false(f"you saw another amount than {sent}")


class FakeCustomer:
    """Reads a fake's payment page, and presses its button."""

    def __init__(self, provider: Provider, plan: Plan) -> None:
        self._fake, self._plan = urlsplit(provider.account.api_url), plan

    def sees_price(self, url: str, amount: int) -> Finding:
        shown = re.search(r"<h1>(\d[\d\s]*(?:\.\d+)?) ([A-Z]{3})</h1>", self._open("GET", url))
        if shown is None:
            return not_testable("the provider's page shows no amount that can be read")
        figure, currency = Decimal("".join(shown[1].split())), self._plan.currency
        asked = major_units(amount, currency)
        if (figure, shown[2]) == (asked, currency):
            return holds(f"the provider's page asks for {asked} {currency}")
        return false(f"the provider's page asks for {figure} {shown[2]}, not {asked} {currency}")

    def pay(self, url: str) -> None:
        self._open("POST", url, outcome="paid")

    def sees_closed(self, url: str) -> Finding:
        if 'value="paid"' in self._open("GET", url):
            return false("its page still has a button to pay")
        return holds("its page has no button to pay")

    def sees_transfer(self, name: str, amount: int) -> Finding:
        return not_testable("a fake has no dashboard")

    def _open(self, method: str, url: str, **form: str) -> str:
        link = urlsplit(url)
        if link.hostname not in _LOOPBACK or link.port != self._fake.port:
            raise Stop("The link is not on the fake provider's own site, so it was not opened.")
        try:
            page = open_page(method, url, _PAGE_SECONDS, form)
        except (httpx.HTTPError, OSError) as error:
            raise Stop(
                f"The fake's payment page did not answer ({type(error).__name__})."
            ) from None
        if page.is_error:
            raise Stop(f"The fake's payment page answered HTTP {page.status_code}.")
        return page.text
