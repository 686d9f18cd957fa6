"""What happens in each of the three months, and around its last midnight."""

import io
from datetime import datetime, time, timedelta

from django.core.management import call_command

from payments import days
from payments.models import FinanceEntry
from payments.services import ledger
from payments.services.actions.entries import make_entry
from tests.simulation.service.queue import Message
from tests.simulation.stage import Stage
from tests.simulation.steps import STEPS, customers, debts, providers, shop, workers
from tests.simulation.world.providers import NAMES

WITH_DISPUTES = ("stripe", "paystack", "flutterwave")
RESULTS = {
    "2030-01": ("won", "lost", "won"),
    "2030-02": ("lost", "won", "lost"),
    "2030-03": ("won", "lost", "won"),
}
MINUTE, DAY = timedelta(minutes=1), timedelta(days=1)


class Quarter:
    def __init__(self, folder):
        self.folder, self.stage = folder, Stage([], STEPS)
        self.controls = self.stage.providers.controls
        self.amount = 100_000

    def play(self, months):
        stage, balances = self.stage, {}
        with stage.running():
            stage.providers.switch(opening_float=0, fee_bps=137)
            stage.providers.switch("stripe", dispute_fee=750)
            ledger.set_chart(ledger.syscohada_example(), by="finance")
            for name in NAMES:
                shop.add_seller(stage, f"seller at {name}", name, "manual")
            workers.wait(stage, 1)
            self.night()
            for first_day in months:
                month = f"{first_day:%Y-%m}"
                midnight = days.start_of(ledger.month_after(first_day))
                self.go_to(datetime.combine(first_day.replace(day=12), time(10), midnight.tzinfo))
                self.trade(month)
                balances[month] = self.cross(month, midnight)
                self.close(month, midnight)
            # After all that has been booked since.
            for month in balances:
                self.export(month, "again")
            self.command("verify_books")
            accounts = {name: ledger.present_chart()[f"provider:{name}"].number for name in NAMES}
        errors = [text for _, text in stage.evidence.errors]
        return {"balances": balances, "accounts": accounts, "errors": errors}

    def trade(self, month):
        stage = self.stage
        for name in NAMES:
            for use in ("disputed", "fails", "fails next month"):
                self.sell(f"{month} {name} {use}", name)
                if use != "disputed":
                    self.do(debts.refund, f"{month} {name} {use}", self.amount)
            self.do(debts.pay_out, f"seller at {name}", 20_000)
            self.settle(name, 30_000)
        returned = self.settle("stripe", 7_000)
        workers.wait(stage, 3 * 86_400)
        self.at_provider(lambda: self.controls.settlement_status(returned["id"], "failed"))
        for name in NAMES:
            self.do(providers.fail_late, f"seller at {name}")
            self.do(debts.pay_out, f"seller at {name}", 15_000)
        for name in WITH_DISPUTES:
            self.do(providers.fail_late, f"{month} {name} fails")
        self.night()

    def cross(self, month, midnight):
        """Returns what each fake holds at midnight."""
        stage = self.stage
        self.go_to(midnight - 10 * MINUTE)
        for name in WITH_DISPUTES:
            self.do(providers.dispute, f"{month} {name} disputed")
        on_its_way = self.settle("stripe", 11_000, "pending")
        self.go_to(midnight - MINUTE)
        for name in NAMES:
            # Only the night's reconciliation tells of Wave's fee, and of the others' payments.
            self.sell(f"{month} {name} just before", name, unannounced=name != "wave")
        assert stage.clock.now() < midnight.timestamp()
        workers.idle(stage, midnight.timestamp() - stage.clock.now())
        held = {name: sum(stage.providers[name].funds.balances("XOF")["XOF"]) for name in NAMES}

        # It is still the old month in UTC.
        workers.idle(stage, 2)
        for name in NAMES:
            self.sell(f"{month} {name} just after", name)
            self.do(providers.fail_late, f"seller at {name}")
        for name, result in zip(WITH_DISPUTES, RESULTS[month], strict=True):
            self.do(providers.dispute, f"{month} {name} disputed", result)
            self.do(providers.fail_late, f"{month} {name} fails next month")
        self.at_provider(lambda: self.controls.settlement_status(on_its_way["id"], "succeeded"))
        return held

    def close(self, month, midnight):
        self.go_to(midnight + DAY / 2)
        self.night()
        self.command("close_period", month)
        self.export(month, "closed")

    def sell(self, order, provider, unannounced=False):
        self.amount += 1_001
        shares = {f"seller at {provider}": self.amount // 2}
        self.do(shop.place_order, order, self.amount, shares, commission_bps=750)
        self.do(customers.check_out, order, provider)
        self.do(customers.pay, order, unannounced=unannounced)

    def settle(self, name, amount, status="succeeded"):
        row = self.at_provider(lambda: self.controls.settlement(name, "XOF", amount, status))
        if name == "wave":
            # Its statement does not say what a withdrawal is, so finance does.
            today = days.day_of(
                datetime.fromtimestamp(self.stage.clock.now(), days.business_zone())
            )
            terms = {"provider": name, "amount": -amount, "currency": "XOF", "day": today}
            who = {"reason": "To the bank", "by": "finance", "reference": row["id"]}
            self.run(lambda: make_entry(FinanceEntry.Kind.WITHDRAWAL, **terms, **who))
        return row

    def night(self):
        """Beat comes back after nights that it has missed."""
        self.stage.queue.perform(Message("reconciliation.sweep"))
        workers.work(self.stage)

    def export(self, month, when):
        for kind in ("journal", "trial-balance"):
            path = self.folder / f"{month} {kind} {when}.csv"
            self.command("export_ledger", "--format", kind, "--month", month, "--output", path)

    def go_to(self, moment):
        workers.wait(self.stage, moment.timestamp() - self.stage.clock.now())

    def do(self, step, *arguments, **options):
        assert step(self.stage, *arguments, **options), (step.__name__, arguments)
        workers.work(self.stage)

    def at_provider(self, change):
        row = self.stage.at_provider("Money moves between a provider and the bank", change)
        assert row
        return row

    def command(self, *arguments):
        output = io.StringIO()
        self.run(lambda: call_command(*arguments, stdout=output), output)

    def run(self, work, output=None):
        answer = self.stage.processes.run("reconcile", work)
        said = output.getvalue() if output else ""
        assert not answer.refusal, f"{answer.refusal} {self.stage.evidence.errors}\n{said}"
