"""After any sequence of events, the ledger balances and equals the providers' books, and each
seller's statement adds up to its balance.

For a longer run, set BOOKS_SEEDS to the number of sequences.
"""

import os
import random
from collections import Counter
from contextlib import suppress

import pytest
from django.db.models import Sum

from payments.models import Line, Order, Payment, Payout, Refund, Split
from payments.providers.registry import ADAPTERS
from payments.services.splits import shares
from sandbox.providers.client import SandboxError
from tests.payments.books.reading import (
    assert_true_books,
    every_table,
    run,
    succeeds,
    yesterday,
)
from tests.payments.external.steps import PHONE, Bookkeeper
from tests.payments.statements.reading import Reader
from tests.support.shop import DESTINATIONS, PROVIDERS, expect

STEPS = 50
CURRENCIES = ["XOF", "NGN"]
FAULTS = [("drop", "after"), ("drop", "before"), ("error", "after"), ("refuse", "before")]


class Market:
    """Customers, a shop and providers, all acting at random."""

    def __init__(self, shop, seed):
        self.shop, self.sandbox, self.dice = shop, shop.sandbox, random.Random(seed)
        self.orders = []
        self.sandbox.configure(fee_bps=self.dice.choice([0, 137, 290]))
        self.sellers = [
            shop.seller(
                provider,
                payouts=self.dice.choice(["manual", "automatic"]),
                destination=DESTINATIONS[provider](100 + number),
            )
            for number, provider in enumerate(PROVIDERS)
        ]

    def pick(self, things):
        return self.dice.choice(things) if things else None

    def sell(self, provider=None):
        dice = self.dice
        provider = provider or dice.choice(PROVIDERS)
        currency = dice.choice([c for c in CURRENCIES if c in ADAPTERS[provider].rules.payments])
        able = [s for s in self.sellers if currency in ADAPTERS[s["provider"]].rules.payouts]
        splits = [
            {"seller": seller["id"], "amount": dice.randint(1, 60_000)}
            for seller in dice.sample(able, dice.randint(0, 3))
        ]
        amount = max(sum(s["amount"] for s in splits) + dice.choice([0, 1, 9_973]), 20_011)
        terms = {"commission_bps": dice.choice([0, 1, 333, 1_250, 10_000]), "splits": splits}
        terms |= {"hold": dice.random() < 0.25}
        order = self.shop.order(amount, currency, **terms if splits else {})
        urls = [self.shop.link(order, provider)]
        if provider == "paystack" and dice.random() < 0.4:
            urls.append(self.shop.link(order, "flutterwave"))
        for url in urls:
            self.sandbox.pay(url)
        self.orders.append(order)
        return order

    def sell_for_cash(self):
        """Half of them are also paid online, unheard."""
        dice = self.dice
        if dice.random() < 0.5:
            order = self.sell()
        else:
            sellers = dice.sample(self.sellers, dice.randint(0, 3))
            splits = [{"seller": s["id"], "amount": dice.randint(1, 9_000)} for s in sellers]
            terms = {"commission_bps": dice.choice([0, 333]), "hold": dice.random() < 0.25}
            order = self.shop.order(27_001, splits=splits, **terms)
            self.orders.append(order)
        collector = self.pick([None, *self.sellers])
        expect(self.shop.cash(order, collected_by=collector and collector["id"]), 201)

    def adjust(self):
        amount = self.dice.choice([-1, 1]) * self.dice.randint(1, 30_000)
        expect(self.shop.adjust(self.pick(self.sellers), amount), 201)

    def pay_by_hand(self):
        seller = self.shop.read(self.pick(self.sellers))
        for currency, available in seller["balances"].items():
            amount = max(self.dice.choice([available, available // 2, available + 5_000]), 1)
            response = self.asked(self.shop.payout(seller, amount, currency, external=True))
            if response.status_code == 409:
                assert amount > available
            else:
                assert self.shop.read(seller)["balances"][currency] >= 0

    def refund(self):
        order = self.shop.read(self.pick(self.orders))
        terms = {"external": True} if self.dice.random() < 0.15 else {}
        if self.dice.random() < 0.7:
            splits = [
                {"seller": split.seller_id, "amount": self.dice.randint(1, split.amount // 2 + 1)}
                for split in Split.objects.filter(order_id=order["id"])
                if self.dice.random() < 0.7
            ]
            amount = sum(split["amount"] for split in splits) or order["amount"] // 3
            terms |= {"amount": amount, "splits": splits}
        kept = Payment.objects.filter(order=order["id"], role="kept").first()
        if kept and kept.is_external:
            terms |= {"external": True, "repaid_by": self.pick([None, kept.collected_by_id])}
        elif kept and kept.provider == "wave" and terms.keys() == {"amount", "splits"}:
            terms |= {"destination": PHONE} if terms["amount"] < kept.amount else {}
        self.asked(self.shop.refund(order, **terms))

    def pay_out(self):
        seller = self.shop.read(self.pick(self.sellers))
        for currency, available in seller["balances"].items():
            amount = self.dice.choice([available, available // 2, available + 1])
            if amount > 0:
                response = self.asked(self.shop.payout(seller, amount, currency))
                assert amount <= available or response.status_code == 409

    def retry(self):
        if payout := self.pick(Payout.objects.filter(status="failed").order_by("created_at")):
            self.asked(self.shop.post(f"payouts/{payout.id}/retry"))
        by_payout = Refund.objects.filter(status="failed", destination__isnull=False)
        if refund := self.pick(by_payout.order_by("created_at")):
            self.asked(self.shop.post(f"refunds/{refund.id}/retry"))

    def release(self):
        self.asked(self.shop.post(f"orders/{self.pick(self.orders)['id']}/release"))

    def asked(self, response):
        assert response.status_code in (200, 202, 409), response.content
        return response

    def break_a_call(self):
        kind, when = self.dice.choice(FAULTS)
        self.sandbox.fault(kind, operation=self.dice.choice(["refund", "payout"]), when=when)

    def change_the_weather(self):
        outcome = self.dice.choice(["succeed", "succeed", "pending", "fail"])
        self.sandbox.configure(self.dice.choice(PROVIDERS), refunds=outcome, payouts=outcome)

    def turn_around(self):
        """A late failure, a reversal, a revival, or the end of a wait."""
        if row := self.pick([row for row in self.sandbox.movements() if row["kind"] != "charge"]):
            undone = "reversed" if row["kind"] == "payout" else "failed"
            status = {"succeeded": undone, "pending": self.dice.choice(["succeeded", "failed"])}
            if row["status"] != "failed" or row["provider"] == "flutterwave":
                self.at_provider(
                    self.sandbox.settle, row["id"], status.get(row["status"], "succeeded")
                )

    def refund_in_the_dashboard(self):
        charge = self.pick(self.sandbox.movements(kind="charge"))
        part = None if charge["provider"] == "wave" else self.dice.choice([None, 1, 7_001])
        self.at_provider(self.sandbox.dashboard_refund, charge["id"], part)

    def dispute(self):
        disputed = {row["payment"]: row["status"] for row in self.sandbox.books()["disputes"]}
        charge = self.pick(self.sandbox.movements("stripe", "charge"))
        if charge["id"] not in disputed:
            self.sandbox.dispute(charge["id"], amount=self.dice.choice([None, 10_007]))
        elif disputed[charge["id"]] == "open":
            self.sandbox.dispute(charge["id"], self.dice.choice(["won", "lost"]))

    def at_provider(self, control, *arguments):
        # Each provider has its own idea of what can no longer be done.
        with suppress(SandboxError):
            control(*arguments)

    def step(self):
        weights = {
            self.sell: 4,
            self.sell_for_cash: 2,
            self.adjust: 2,
            self.pay_by_hand: 2,
            self.refund: 7,
            self.pay_out: 4,
            self.retry: 2,
            self.release: 1,
            self.break_a_call: 2,
            self.change_the_weather: 1,
            self.turn_around: 4,
            self.refund_in_the_dashboard: 1,
            self.dispute: 2,
        }
        self.dice.choices(list(weights), list(weights.values()))[0]()
        # Webhooks are lost, doubled and reordered.
        webhooks = [row for row in self.shop.webhooks() for _ in range(self.pick([0, 1, 1, 2]))]
        self.dice.shuffle(webhooks)
        self.shop.deliver(webhooks)
        if self.dice.random() < 0.6:
            self.shop.work()
        if self.dice.random() < 0.15:
            self.shop.pass_time(seconds=61)

    def calm_down(self):
        self.sandbox.reset(wipe=False)
        self.sandbox.webhooks(copies=0)
        self.sandbox.configure(settle_seconds=0)
        for _ in range(2):
            self.shop.settle(rounds=2, minutes=10)
            for row in self.sandbox.movements(status="pending"):
                self.sandbox.settle(row["id"])
            output = run("reconcile", "--from", yesterday())[1]
            assert ", not checked" not in output


def assert_sellers_keep_only_what_is_left():
    for payment in Payment.objects.filter(role="kept", order__splits__isnull=False).distinct():
        left = [remainder.amount for remainder in shares.remainders(payment.order)]
        assert min(left) >= 0
        assert sum(left) <= max(shares.refundable(payment), 0)


@pytest.mark.parametrize("seed", range(int(os.environ.get("BOOKS_SEEDS", 4))))
def test_the_ledger_equals_the_providers_books(shop, sandbox, seed):
    market = Market(Bookkeeper(sandbox), seed)
    for provider in PROVIDERS:
        market.sell(provider)
    statements = Reader(market.shop, market.sellers)
    for step in range(STEPS):
        market.step()
        statements.assert_last_lines_are_the_balances()
        assert_sellers_keep_only_what_is_left()
        if step % 5 == 0:
            succeeds("verify_books")
        if step % 17 == 16:
            statements.close_period()
    market.calm_down()
    statements.close_period()
    statements.assert_no_period_changed()
    statements.assert_the_migration_agrees()

    assert_true_books(sandbox)
    totals = Line.objects.values("posting__currency").annotate(total=Sum("amount"))
    assert {row["total"] for row in totals} == {0}
    assert "difference" not in shop.cases()
    assert not Order.objects.filter(status="open").exists()
    moved = sandbox.movements()
    markers = Counter(row["marker"] for row in moved if row["kind"] != "charge" and row["marker"])
    assert set(markers.values()) <= {1}

    before = every_table()
    run("reconcile", "--from", yesterday())
    assert every_table() == before


@pytest.mark.parametrize("seed", range(3))
def test_rounding_never_makes_or_loses_a_unit(shop, sandbox, seed):
    """However an order is refunded in parts, every account comes back to exactly nothing."""
    dice = random.Random(seed)
    splits = [{"seller": shop.seller("stripe")["id"], "amount": dice.randint(1, 99)} for _ in "abc"]
    left = sum(split["amount"] for split in splits) + dice.randint(50, 60)
    order = shop.paid_order(
        "stripe", left, "EUR", splits=splits, commission_bps=dice.randint(1, 9_999)
    )
    charge = sandbox.movements()[0]["id"]
    while left:
        part = min(left, dice.choice([1, 2, 7, 33, 101]))
        sandbox.dashboard_refund(charge, part)
        shop.deliver()
        left -= part
        ledger = shop.ledger("EUR")
        assert ledger.pop("provider:stripe", 0) == left
        assert all(balance < 0 for balance in ledger.values())
    assert shop.ledger("EUR") == {}
    assert shop.read(order)["status"] == "refunded"
    succeeds("verify_books")
