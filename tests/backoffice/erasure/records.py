"""A customer whose details are everywhere, and a dump of every table to look for them in."""

import io
import json
from urllib.parse import quote

from django.core.management import call_command
from django.db import connection

from tests.support.shop import expect
from tests.webhooks.steps import post_new_webhooks, process_all

AWA = {"name": "Aïssatou Diop", "email": "Aissa.D+shop@Example.com", "phone": "+221 77 123 45 67"}
# One of these is in every spelling of her details.
TRACES = ["ssatou", "diop", "aissa.d", "1234567", "123 45 67"]
ORDER = {
    "reference": "cart-1",
    "amount": 25_000,
    "currency": "XOF",
    "customer": AWA,
    "description": "Pagne pour AISSATOU DIOP, tél. 77 123 45 67",
    "return_url": f"https://shop.example.com/done?email={quote(AWA['email'])}&cart=1",
    "metadata": {"first_name": "Aïssatou", "tel": 221771234567, "raw": json.dumps(AWA), "size": 4},
}


def dump():
    """{table: its rows as text}, with stored bytes made readable."""
    tables = {}
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(f"SELECT * FROM {table}")
            tables[table] = sorted(map(repr, cursor.fetchall()))
    return tables


def traces(words=TRACES):
    """The tables that hold any of the words."""
    found = {table: " ".join(rows).lower() for table, rows in dump().items()}
    return {table for table, text in found.items() if any(word in text for word in words)}


def erase(*arguments):
    output = io.StringIO()
    call_command("erase_customer", *arguments or ("--email", AWA["email"], "--yes"), stdout=output)
    return output.getvalue()


def hear(shop):
    post_new_webhooks(shop)
    process_all()


def paid(shop, provider="flutterwave", **changes):
    body = ORDER | changes
    order = expect(shop.post("orders", body, key=f"create-{body['reference']}"), 201)
    link = shop.checkout(order, provider, key="pay-1", customer=body["customer"])
    shop.sandbox.pay(expect(link, 200)["attempt"]["url"])
    hear(shop)
    return shop.read(order)
