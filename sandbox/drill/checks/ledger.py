"""The ledger equals the providers' books: for each order and payout, kind of money and currency."""

import csv
import io
from collections import Counter
from collections.abc import Iterator

from sandbox.drill.checks.money import earned, total
from sandbox.drill.checks.rules import Violation
from sandbox.drill.evidence import Evidence, marker_in

KINDS = {"charge": ("gross", 1), "refund": ("refund", -1), "payout": ("payout", -1)}

# (the order's or the payout's id, account, kind, currency)
Sums = Counter[tuple[str, str, str, str]]


def check(evidence: Evidence, export: str) -> Iterator[Violation]:
    rows = csv.DictReader(io.StringIO(export.removeprefix("\ufeff")))
    lines = [row for row in rows if not row["kind"].endswith("_balance")]
    order_ids = {order["reference"]: order["id"] for order in evidence.orders}
    ours: Sums = Counter()
    postings: Counter[str] = Counter()
    accounts: Counter[str] = Counter()
    for line in lines:
        amount = int(line["amount_minor"])
        postings[line["posting"]] += amount
        accounts[line["account"]] += amount
        if line["account"].startswith("provider:"):
            subject = line["subject"] if line["payout"] else order_ids.get(line["order"], "")
            ours[subject, line["account"], line["kind"], line["currency"]] += amount

    theirs = _books(evidence)
    for key in sorted(ours.keys() | theirs.keys()):
        if ours[key] != theirs[key]:
            subject, account, kind, currency = key
            detail = (
                f"{account} has {kind} of {ours[key]} {currency} in the ledger, "
                f"and {theirs[key]} in its own books."
            )
            yield Violation("ledger_differs", detail, evidence.story_of(subject))
    for posting, amount in postings.items():
        if amount:
            yield Violation("ledger_differs", f"Posting {posting} is out by {amount}.")
    for seller_id in evidence.sales_of:
        paid = total(row for row in evidence.paid_to[seller_id] if row["status"] == "succeeded")
        owed, booked = earned(evidence, seller_id) - paid, -accounts[f"seller:{seller_id}"]
        if owed != booked:
            yield Violation("ledger_differs", f"{seller_id} is owed {owed}, and booked {booked}.")


def _books(evidence: Evidence) -> Sums:
    payout_ids = {marker_in(payout["id"]): payout["id"] for payout in evidence.payouts}
    sums: Sums = Counter()
    for row in evidence.movements:
        if row["status"] != "succeeded":
            continue
        if row["kind"] == "payout":
            subject = str(payout_ids.get(marker_in(row["marker"]), row["id"]))
        else:
            subject = evidence.order_id_of(row)
        account, (kind, sign) = f"provider:{row['provider']}", KINDS[row["kind"]]
        sums[subject, account, kind, row["currency"]] += sign * row["amount"]
        sums[subject, account, "provider_fee", row["currency"]] -= row["fee"]
    return sums
