"""Rows written straight to their tables, for tests of lists that need many, or chosen dates."""

import csv
import html
import io
import re
import uuid
from types import SimpleNamespace
from urllib.parse import urljoin

from payments.models import (
    Adjustment,
    Attempt,
    Merchant,
    Order,
    Payment,
    Payout,
    PayoutRun,
    Refund,
    Seller,
    Split,
)
from tests.backoffice.staff import text_of

ORDERS, PAYMENTS = "/admin/payments/order/", "/admin/payments/payment/"
REFUNDS, PAYOUTS = "/admin/payments/refund/", "/admin/payments/payout/"
SELLERS, LEDGER = "/admin/payments/seller/", "/admin/payments/posting/"


def _new(model, prefix, at=None, **fields):
    dated = {"created_at": at} if at else {}
    return model.objects.create(id=f"{prefix}_{uuid.uuid4().hex}", **dated, **fields)


def merchant(name="Boutique"):
    return Merchant.objects.get_or_create(name=name)[0]


def order(reference, name="", amount=1000, currency="XOF", shop="Boutique", seller=None, **fields):
    terms = {"reference": reference, "amount": amount, "currency": currency}
    row = _new(Order, "ord", merchant=merchant(shop), customer_name=name, **terms, **fields)
    if seller:
        Split.objects.create(order=row, seller=seller, amount=1, commission=0, released=True)
    return row


def attempt(order, provider, status="closed", at=None):
    terms = {"number": order.attempts.count() + 1, "marker": uuid.uuid4(), "status": status}
    return _new(Attempt, "att", at, order=order, provider=provider, **terms)


def payment(order, provider="wave", status="succeeded", at=None, role="kept"):
    attempt(order, provider, "succeeded", at)
    terms = {"amount": order.amount, "currency": order.currency, "status": status, "role": role}
    name = f"tx-{uuid.uuid4().hex}"
    return _new(Payment, "pay", at, order=order, provider=provider, provider_id=name, **terms)


def paid(reference, provider="wave", amount=1000, at=None, **fields):
    row = order(reference, amount=amount, amount_paid=amount, status="paid", at=at, **fields)
    return payment(row, provider, at=at)


def _transfer(model, prefix, reference, amount, status, **fields):
    terms = {"reference": reference, "amount": amount, "status": status, "origin": "requested"}
    return _new(model, prefix, provider_id=uuid.uuid4().hex, **terms, **fields)


def refund(payment, reference, amount=100, status="succeeded", **fields):
    owners = {"payment": payment, "order": payment.order, "merchant": payment.order.merchant}
    fields |= {"provider": payment.provider, "currency": payment.currency}
    return _transfer(Refund, "ref", reference, amount, status, **owners, **fields)


def seller(reference, name="", provider="wave", shop="Boutique", **fields):
    terms = {"reference": reference, "name": name, "provider": provider, "destination": {}}
    return _new(Seller, "sel", merchant=merchant(shop), **terms, **fields)


def payout(seller, reference, amount=100, status="succeeded", **fields):
    fields |= {"provider": seller.provider, "currency": "XOF", "destination": {}}
    owners = {"seller": seller, "merchant": seller.merchant}
    return _transfer(Payout, "out", reference, amount, status, **owners, **fields)


def adjustment(seller, reference):
    terms = {"reference": reference, "amount": 100, "currency": "XOF", "reason": "Prime"}
    return _new(Adjustment, "adj", seller=seller, merchant=seller.merchant, **terms)


def run(reference, **fields):
    terms = {"reference": reference, "currency": "XOF", "prepared_at": "2026-03-01T00:00Z"}
    return _new(PayoutRun, "run", merchant=merchant(), **terms, **fields)


def run_line(run, seller, reference, amount=100, status="succeeded"):
    run.lines.create(seller=seller, currency="XOF", available=amount, amount=amount)
    return payout(seller, reference, amount, status, run=run)


def listed(response):
    """The first cell of each row of a list's own table."""
    rows = response.context_data["table"].rows
    return [html.unescape(re.sub("<[^>]*>", "", cells[0])) for cells in rows]


def part(response, name):
    """What the element with this id says."""
    found = re.search(rf'<(\w+) id="{name}".*?\n</\1>', response.text, re.S)
    return text_of(SimpleNamespace(text=found[0]))


def link(response, text):
    """Where the link with this text leads."""
    for address, words in re.findall(r'<a [^>]*href="([^"]*)"[^>]*>(.*?)</a>', response.text):
        if text_of(SimpleNamespace(text=words)) == text:
            return urljoin(response.request["PATH_INFO"], html.unescape(address))
    raise AssertionError(f"No link reads {text!r}")


def sheet(response, separator=","):
    text = b"".join(response.streaming_content).decode()
    assert text.startswith("\ufeff")
    return list(csv.DictReader(io.StringIO(text[1:], newline=""), delimiter=separator))
