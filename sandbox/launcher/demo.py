"""A demo shop for `payonce up`, made through the API and the fake providers' pages."""

import json
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import httpx

from sandbox.launcher.errors import LaunchError
from sandbox.launcher.folder import write_private
from sandbox.launcher.stack import Stack
from sandbox.providers.catalogue import api_url
from sandbox.providers.client import Sandbox
from sandbox.providers.keys import variable

MERCHANT = "Example boutique"
PATIENCE_SECONDS = 30
SELLERS_COUNTRY = "SN"


class Sale(NamedTuple):
    provider: str
    goods: str
    price: int  # in F CFA
    refund: int = 0
    seller: dict[str, str] | None = None  # the destination of the seller who shares it


SALES = [
    Sale("wave", "Wax print, 6 yards", 18_000, seller={"mobile": "+221770000000"}),
    Sale("paystack", "Leather sandals", 12_500),
    Sale("flutterwave", "Woven basket", 7_500),
    Sale("stripe", "Indigo throw", 42_000, refund=6_000),
]

Thing = dict[str, Any]


def demo_page(stack: Stack) -> str:
    """The address of an order that can be paid, or why there is none. It never raises."""
    try:
        key, is_new = _demo_key(stack)
        headers = {"Authorization": f"Bearer {key}"}
        with (
            httpx.Client(headers=headers, timeout=PATIENCE_SECONDS, trust_env=False) as http,
            Sandbox(stack.providers_url) as providers,
        ):
            shop = _Shop(stack, http, providers)
            if is_new:
                shop.trade()
            return shop.open_page()
    except Exception as error:
        return f"none ({type(error).__name__}: {error})"


def _demo_key(stack: Stack) -> tuple[str, bool]:
    path = stack.folder / "demo.json"
    saved = json.loads(path.read_text()) if path.exists() else {}
    # A new database comes with a new sandbox key, and does not know the old demo key.
    if saved.get("beside") == stack.api_key:
        return saved["api_key"], False
    scopes = "--scopes=payments,refunds,payouts"
    key = stack.run("create_api_key", f"--merchant={MERCHANT}", scopes).stdout.split()[-1]
    write_private(path, {"api_key": key, "beside": stack.api_key})
    return key, True


class _Shop:
    def __init__(self, stack: Stack, http: httpx.Client, providers: Sandbox) -> None:
        self._providers = providers
        self._stack = stack
        self._http = http
        self._fakes = [
            name
            for name in stack.accounts
            if stack.environment[variable(name, "API_URL")] == api_url(stack.providers_url, name)
        ]

    def trade(self) -> None:
        """A sale at each fake provider, a refund, a seller's payout and a cancelled order."""
        transfers = []
        for number, sale in enumerate(SALES, start=1001):
            if sale.provider not in self._fakes:
                continue
            shares = self._shares(sale) if sale.seller and self._pays_at_home(sale) else {}
            order = self._order(f"DEMO-{number}", sale.goods, sale.price, **shares)
            self._pay(order, sale.provider)
            if sale.refund:
                terms = {"order": order["id"], "amount": sale.refund, "reason": "Late delivery"}
                transfers.append(self._transfer("refunds", "DEMO-REFUND-1", terms))
            if shares:
                terms = {"seller": "DEMO-SELLER", "amount": 10_000, "currency": "XOF"}
                transfers.append(self._transfer("payouts", "DEMO-PAYOUT-1", terms))
        unwanted = self._order("DEMO-1005", "Shea butter, 1 kg", 4_000)
        self._post(f"orders/{unwanted['id']}/cancel", "cancel", {})
        _wait_for(lambda: all(self._get(path)["status"] != "pending" for path in transfers))
        _wait_for(self._webhooks_are_delivered)

    def open_page(self) -> str:
        """The last start's order serves again, unless it has been paid."""
        orders = self._get("orders")["results"]
        if orders and orders[0]["status"] == "open":
            return str(orders[0]["pay_url"])
        return str(self._order(f"DEMO-{int(time.time())}", "Bogolan jacket", 25_000)["pay_url"])

    def _order(self, reference: str, goods: str, price: int, **more: Any) -> Thing:
        terms = {"reference": reference, "description": goods, "amount": price, "currency": "XOF"}
        customer = {"email": f"{reference.lower()}@example.com"}
        return self._post("orders", reference, {**terms, "customer": customer, **more})

    def _pays_at_home(self, sale: Sale) -> bool:
        countries = self._stack.environment.get(variable(sale.provider, "COUNTRIES"))
        return not countries or SELLERS_COUNTRY in countries.upper()

    def _shares(self, sale: Sale) -> Thing:
        seller = {"reference": "DEMO-SELLER", "name": "Example workshop", "provider": sale.provider}
        self._post("sellers", "seller", {**seller, "destination": sale.seller})
        return {"splits": [{"seller": "DEMO-SELLER", "amount": sale.price}], "commission_bps": 1000}

    def _pay(self, order: Thing, provider: str) -> None:
        checkout = self._post("checkout", provider, {"order": order["id"], "provider": provider})
        self._providers.pay(checkout["attempt"]["url"])
        # The customer's return, on this address even where the public one is a tunnel.
        self._http.get(f"{self._stack.url}{httpx.URL(order['pay_url']).path}/return")
        _wait_for(lambda: self._get(f"orders/{order['id']}")["status"] == "paid")

    def _transfer(self, kind: str, reference: str, terms: Thing) -> str:
        return f"{kind}/{self._post(kind, reference, {'reference': reference, **terms})['id']}"

    def _webhooks_are_delivered(self) -> bool:
        return not any(row["state"] in ("due", "sending") for row in self._providers.deliveries())

    def _post(self, path: str, key: str, body: Thing) -> Thing:
        url, headers = f"{self._stack.url}/api/{path}", {"Idempotency-Key": key}
        return _read(self._http.post(url, json=body, headers=headers))

    def _get(self, path: str) -> Thing:
        return _read(self._http.get(f"{self._stack.url}/api/{path}"))


def _read(response: httpx.Response) -> Thing:
    if not response.is_success:
        raise LaunchError(f"{response.url.path} answered {response.status_code}")
    thing: Thing = response.json()
    return thing


def _wait_for(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise LaunchError("the demo's payments did not settle in time")
        time.sleep(0.1)
