"""The manual's shop and recipes, run as they are written."""

import os
import re
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from dataclasses import replace

import httpx

from tests.docs.test_manual import ROOT, blocks
from tests.support.shop import at_once
from webhooks.outbox import deliveries
from webhooks.outbox.posting import post


def example(word):
    (code,) = [code for code in blocks("docs/integrating.md", "python") if word in code]
    return code


def recipe(name):
    names = {}
    exec(example(f"def {name}("), names)
    return names[name]


@contextmanager
def running_shop(folder, listener, **environment):
    (folder / "shop.py").write_text(example("urlpatterns"))
    command = [sys.executable, "-m", "gunicorn", "--bind", f"fd://{listener.fileno()}"]
    with subprocess.Popen(
        [*command, "--workers", "2", "--threads", "4", "--graceful-timeout", "1", "shop"],
        cwd=folder,
        env={"PYTHONPATH": str(ROOT / "clients/python"), "HOME": str(folder), **environment},
        pass_fds=[listener.fileno()],
    ) as process:
        try:
            yield
        finally:
            process.terminate()


def test_the_shop_is_under_40_lines():
    assert len(example("urlpatterns").splitlines()) < 40


def test_the_shop_sells_once_and_ships_once(shop, front, payonce, settings, tmp_path):
    settings.PAYONCE_SANDBOX = True
    listener = socket.create_server(("127.0.0.1", 0))
    url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
    endpoint = payonce.webhook_endpoints.create(url=f"{url}payonce")
    exports = {"PAYONCE_URL": front.url, "PAYONCE_API_KEY": shop.token}
    with (
        listener,
        running_shop(tmp_path, listener, **exports, PAYONCE_ENDPOINT_SECRET=endpoint.secret),
        httpx.Client(timeout=60, limits=httpx.Limits(max_keepalive_connections=0)) as browser,
    ):
        cart = re.search(r'value="(.*?)"', browser.get(url).text)[1]
        clicks = at_once(*[lambda: browser.post(url, data={"cart": cart})] * 3)
        (order,) = payonce.orders.list()
        assert {click.headers["Location"] for click in clicks} == {order.pay_url}

        shop.pay(payonce.checkout(order=order.id, provider="wave").attempt.url)
        payonce.webhook_endpoints.rotate(endpoint.id)
        payonce.orders.cancel(shop.order()["id"])
        deliveries.announce()
        messages = [deliveries.claim_next(endpoint.id).message for _ in range(2)]
        assert at_once(*[lambda each=each: post(each) for each in messages * 8]) == [""] * 16
        for message in messages:
            body = message.body.replace(cart, "unpaid")
            assert "400" in post(replace(message, body=body, secrets=["whsec_d3Jvbmc="]))
    with closing(sqlite3.connect(tmp_path / "shop.sqlite3")) as database:
        assert database.execute("SELECT * FROM shipments").fetchall() == [(cart,)]
    assert shop.moved("charge") == [25_000]


def test_the_clients_readme_creates_an_order(shop, front, monkeypatch, capsys):
    monkeypatch.setitem(os.environ, "PAYONCE_URL", front.url)
    monkeypatch.setitem(os.environ, "PAYONCE_API_KEY", shop.token)
    exec(*blocks("clients/python/README.md", "python"), {})
    assert shop.get("orders").json()["results"][0]["pay_url"] in capsys.readouterr().out


def test_an_edited_cart_is_paid_for_once(shop, payonce):
    order_for_cart = recipe("order_for_cart")
    first = order_for_cart(payonce, "cart-1", 1, 25_000)
    left_open = payonce.checkout(order=first.id, provider="paystack").attempt.url
    third = order_for_cart(payonce, "cart-1", 3, 30_000)
    assert order_for_cart(payonce, "cart-1", 3, 30_000).id == third.id

    # Paid a moment before the next edit, and no webhook has said so.
    shop.sandbox.pay(payonce.checkout(order=third.id, provider="wave").attempt.url)
    kept = order_for_cart(payonce, "cart-1", 4, 35_000)
    assert (kept.id, kept.status) == (third.id, "paid")

    shop.pay(left_open)
    shop.settle()
    assert [event.data.id for event in payonce.events.list(type="order.paid")] == [third.id]
    assert (sorted(shop.moved("charge")), shop.moved("refund")) == ([25_000, 30_000], [25_000])


def test_a_deposit_comes_before_its_balance(shop, payonce):
    next_payment = recipe("next_payment")
    for amount in (30_000, 70_000):
        order = next_payment(payonce, "room-4", 100_000, 30_000)
        assert (order.amount, order.status) == (amount, "open")
        assert next_payment(payonce, "room-4", 100_000, 30_000) == order
        shop.pay(payonce.checkout(order=order.id, provider="wave").attempt.url)
    assert next_payment(payonce, "room-4", 100_000, 30_000) is None
    assert shop.moved("charge") == [30_000, 70_000]
    assert [e.data.metadata["part"] for e in payonce.events.list()] == ["deposit", "balance"]
