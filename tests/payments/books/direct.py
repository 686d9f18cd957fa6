"""Writing to the database behind the service's back, and books worth writing to."""

from django.db import connection

from tests.support.shop import expect


def sql(statement, *parameters):
    with connection.cursor() as cursor:
        cursor.execute(statement, parameters or None)
        return cursor.fetchall() if cursor.description else cursor.rowcount


def copy_of(table, where="true", **changes):
    """A statement that inserts a copy of one row, with these columns set to SQL expressions."""
    name = f"payments_{table}"
    described = sql(
        "SELECT column_name, is_identity FROM information_schema.columns WHERE table_name = %s",
        name,
    )
    columns = [column for column, is_identity in described if is_identity == "NO"]
    values = ", ".join(str(changes.pop(column, f'"{column}"')) for column in columns)
    assert not changes
    listed = ", ".join(f'"{column}"' for column in columns)
    return f"INSERT INTO {name} ({listed}) SELECT {values} FROM {name} WHERE {where} LIMIT 1"


def trade(shop):
    """One order of 25 000 with a fee, a split of 20 000, a refund, a dispute and a payout.

    That leaves 20 000 to refund.
    """
    shop.sandbox.configure(fee_bps=100)
    seller = shop.seller("stripe")
    order = shop.paid_order(
        splits=[{"seller": seller["id"], "amount": 20_000}], commission_bps=1000
    )
    part = [{"seller": seller["id"], "amount": 2_500}]
    expect(shop.refund(order, amount=2_500, splits=part), 202)
    expect(shop.payout(seller, 500), 202)
    shop.work()
    shop.sandbox.dispute(shop.sandbox.movements(kind="charge")[0]["id"], amount=2_500)
    shop.deliver()
    return order, seller
