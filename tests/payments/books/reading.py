"""Ways to look at the books from outside."""

import io
from collections import Counter
from datetime import UTC, datetime, timedelta

from django.apps import apps
from django.core.management import CommandError, call_command

from payments.models import AccountKey, Coverage, Line, Refund


def run(*arguments):
    """A command's exit status, and all that it said."""
    output = io.StringIO()
    try:
        call_command(*map(str, arguments), stdout=output)
    except CommandError as error:
        return error.returncode, f"{output.getvalue()}{error}"
    return 0, output.getvalue()


def succeeds(*arguments):
    status, output = run(*arguments)
    assert status == 0, output
    return output


def every_table():
    return {
        model._meta.label: list(model.objects.order_by("pk").values())
        for app in ("payments", "idempotency", "webhooks")
        for model in apps.get_app_config(app).get_models()
        # These say only that an account's key was used, and which days of its lists were read.
        if model not in (AccountKey, Coverage)
    }


def reconciled(*options, status=0):
    """Reconcile twice: the second run must change nothing. Returns what the first said."""
    options = options or ("--from", yesterday())
    first = run("reconcile", *options)
    assert first[0] == status, first[1]
    before = every_table()
    second = run("reconcile", *options)
    assert second[0] == status, second[1]
    assert every_table() == before
    return first[1]


def yesterday():
    """Wave's statement takes a call a day, so most tests keep to two days."""
    return days_ago(1)


def days_ago(days):
    return (datetime.now(UTC) - timedelta(days=days)).date()


def our_money():
    """By provider, currency and kind of line: what the ledger says has moved."""
    totals = Counter()
    lines = Line.objects.filter(account__startswith="provider:")
    for account, currency, kind, amount in lines.values_list(
        "account", "posting__currency", "kind", "amount"
    ):
        totals[account.removeprefix("provider:"), currency, kind] += amount
    # To their providers these are payouts.
    for refund in Refund.objects.filter(status="succeeded", destination__isnull=False):
        totals[refund.provider, refund.currency, "refund"] += refund.amount
        totals[refund.provider, refund.currency, "payout"] -= refund.amount
    return {key: total for key, total in totals.items() if total}


def their_money(sandbox):
    """The same, from the providers' own books."""
    totals = Counter()
    books = sandbox.books()
    for row in books["movements"]:
        if row["status"] == "succeeded":
            kind, sign = ("gross", 1) if row["kind"] == "charge" else (row["kind"], -1)
            totals[row["provider"], row["currency"], kind] += sign * row["amount"]
            totals[row["provider"], row["currency"], "provider_fee"] -= row["fee"]
    for row in books["disputes"]:
        # The others tell of a dispute, but not of its money.
        if row["provider"] == "stripe" and row["status"] != "won":
            totals[row["provider"], row["currency"], "dispute"] -= row["amount"]
    return {key: total for key, total in totals.items() if total}


def assert_true_books(sandbox):
    succeeds("verify_books")
    assert our_money() == their_money(sandbox)
