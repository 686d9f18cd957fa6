"""Restores and restarts on real processes, with the money counted in the providers' books."""

import contextlib
from datetime import UTC, datetime, timedelta

import pytest

from sandbox.launcher import servers
from sandbox.launcher.binaries import find_pgbouncer
from sandbox.launcher.guard import Guard
from tests.faults.backups import (
    SERVICE,
    CopiedFolder,
    Dump,
    LaggingReplica,
    postgres_tool,
    sockets_of,
)
from tests.faults.database import Database
from tests.faults.service import Service, together, until_answered
from tests.support.shop import DESTINATIONS, PROVIDERS, expect
from tests.support.stack import running_stack
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def guard():
    with contextlib.closing(Guard()) as guard:
        yield guard


@pytest.fixture(scope="module")
def stack(guard):
    """Not a shared one, since these tests replace its database."""
    with running_stack({"PAYONCE_DESTINATION_WAIT_HOURS": "0"}, web_processes=1) as stack:
        Database(stack.database_url).query("UPDATE auth_user SET email = 'staff@example.com'")
        yield stack


@pytest.fixture
def service(stack):
    with contextlib.closing(Service(stack)) as service:
        service.sandbox.configure(settle_seconds=0)
        # Earlier tests' emails would count as a burst, and hold back the next.
        service.database.query("UPDATE payments_case SET emailed_at = now() - interval '1 day'")
        yield service


def gauge(service, name):
    headers = {"Authorization": f"Bearer {service.stack.metrics_token}"}
    page = service.http.get(f"{service.stack.url}/metrics", headers=headers).text
    lines = (line.split() for line in page.splitlines())
    return next((float(words[1]) for words in lines if words[:1] == [f"payonce_{name}"]), None)


def wait_until_money_may_leave(service):
    wait_until(lambda: gauge(service, "recovering") == 0, interval=0.3)


def wait_until_lists_are_read(service):
    unread = """
        SELECT FROM payments_catchup JOIN payments_recovery r ON r.id = recovery_id
        WHERE ended_at IS NULL AND (read_at >= lists_whole_at) IS NOT TRUE
    """
    wait_until(lambda: not service.database.query(unread), interval=0.2)


def post(service, path, body):
    """A process that outlived its database may first meet a dead connection."""
    return until_answered(lambda: service.post(path, body))


class Trade:
    """A marketplace's business on both sides of a backup, in which a restore can lose money."""

    def __init__(self, service):
        self._service = service
        self.weekly = service.seller("paystack")
        self.indebted, self.moved_unpaid, self.moved_paid = (
            service.seller(provider, payouts="automatic")
            for provider in ("stripe", "wave", "flutterwave")
        )
        # Made first, so that it is the smaller and all of it goes to the debt.
        self.repaying = service.order(self.indebted)
        self.earned, self.refunded = together(
            lambda seller: service.paid_order("stripe", seller), [self.weekly, self.indebted]
        )
        self.paid_in_outage = service.order(self.moved_unpaid)
        self.paid_after_move = service.order(self.moved_paid)
        self._outage_link = service.link(self.paid_in_outage, "paystack")
        tomorrow = (datetime.now(UTC) + timedelta(days=1)).isoformat()
        self.expiring = [service.order(expires_at=tomorrow) for _ in PROVIDERS]
        self.abandoned = service.order(expires_at=tomorrow)
        wait_until(lambda: service.payouts(self.refunded))
        service.wait_until_idle()

    def go_on(self):
        """All that the restore will forget."""
        service = self._service
        wait_until_money_may_leave(service)
        self.weekly_payout = service.payout(self.earned)
        self.refund = service.refund(self.refunded)
        service.wait_for("succeeded", self.weekly_payout, self.refund)
        self.change_numbers()
        orders = [*self.expiring, self.repaying, self.paid_after_move]
        sales = zip(orders, [*PROVIDERS, "wave", "paystack"], strict=True)
        together(lambda sale: service.pay(service.link(*sale)), sales)
        service.wait_for("paid", *orders)
        wait_until(lambda: service.payouts(self.paid_after_move))
        service.wait_until_idle()
        service.sandbox.forget_keys()

    def during_the_outage(self, database):
        self._service.pay(self._outage_link)
        ids = [order["id"] for order in [*self.expiring, self.abandoned]]
        database.query("UPDATE payments_order SET expires_at = now() WHERE id = ANY(%s)", ids)

    def change_numbers(self):
        for seller in (self.moved_unpaid, self.moved_paid):
            body = {"destination": self._new_number(seller)}
            expect(post(self._service, f"sellers/{seller['id']}", body), 200)

    def pay_the_weekly_seller(self, reference):
        body = {"seller": self.weekly["id"], "amount": self.earned["amount"], "currency": "XOF"}
        return post(self._service, "payouts", body | {"reference": reference})

    def assert_all_moved_once(self):
        service = self._service
        service.wait_for("canceled", self.abandoned)
        wait_until(lambda: service.payouts(self.paid_in_outage))
        service.assert_paid_once(*self.expiring)
        assert not any(map(service.refunds, self.expiring))
        assert len(service.refunds(self.refunded)) == 1
        assert self._sent_to(self.weekly["destination"]) == [self.earned["amount"]]
        assert self._sent_to(self.indebted["destination"]) == [self.refunded["amount"]]
        for seller, order in [
            (self.moved_unpaid, self.paid_in_outage),
            (self.moved_paid, self.paid_after_move),
        ]:
            assert self._sent_to(seller["destination"]) == []
            assert self._sent_to(self._new_number(seller)) == [order["amount"]]

    def _new_number(self, seller):
        return DESTINATIONS[seller["provider"]](5000 + int(seller["reference"].split("-")[1]))

    def _sent_to(self, destination):
        payouts = self._service.sandbox.movements(kind="payout")
        return [each["amount"] for each in payouts if each["destination"] == destination]


@pytest.mark.parametrize("kind", [Dump, CopiedFolder, LaggingReplica])
def test_a_restore_that_nobody_announces_moves_no_money_twice(service, stack, guard, kind):
    trade = Trade(service)
    backup = kind(stack, guard)
    trade.go_on()
    sent = service.sandbox.movements(kind="payout")
    logged = len(stack.log("worker").read_text())
    with backup.restoring() as database:
        trade.during_the_outage(database)

    # It is refused if the first payout has been found by now, and otherwise waits.
    again = trade.pay_the_weekly_seller(f"weekly-{trade.weekly['reference']}")
    assert again.status_code == 409 or expect(again, 202)["waiting_for"] == "recovery"
    wait_until(lambda: gauge(service, "restored") == 1, interval=0.3)
    wait_until(lambda: "Restored database" in stack.log("worker").read_text()[logged:])
    doctor = stack.run("doctor", check=False)
    assert (doctor.returncode, "has been restored" in doctor.stdout) == (1, True)
    service.paid_order("wave")
    service.wait_for("paid", trade.paid_in_outage, *trade.expiring)
    wait_until_lists_are_read(service)
    trade.change_numbers()
    assert service.read(trade.abandoned)["status"] == "open"
    assert service.sandbox.movements(kind="payout") == sent

    assert "Refunds and payouts are running." in stack.run("resume").stdout
    trade.assert_all_moved_once()
    assert (gauge(service, "restored"), gauge(service, "recovering")) == (0, 0)
    stack.run("verify_books")


def test_the_steps_of_the_first_release_still_work(service, stack, guard):
    trade = Trade(service)
    backup = Dump(stack, guard)
    trade.go_on()
    # Earlier tests' shops repeated nothing.
    close = "UPDATE payments_case SET closed_at = now() WHERE closed_at IS NULL"
    with backup.restoring() as database:
        database.query(close)
        trade.during_the_outage(database)
        stack.run("migrate")
        stack.run("pause", "--reason", "restore")

    since = str(datetime.now(UTC).date() - timedelta(days=31))
    first = stack.run("reconcile", "--from", since, check=False)
    assert (first.returncode, "not checked: 0" in first.stdout + first.stderr) == (1, True)
    expect(trade.pay_the_weekly_seller(trade.weekly_payout["reference"]), 200)
    refund = {"order": trade.refunded["id"], "reference": trade.refund["reference"]}
    assert expect(post(service, "refunds", refund), 200)["id"] == trade.refund["id"]
    trade.change_numbers()
    stack.run("reconcile")
    stack.run("verify_books")
    stack.run("resume")
    trade.assert_all_moved_once()
    assert service.database.query("SELECT detail FROM payments_case WHERE closed_at IS NULL") == []


@pytest.mark.parametrize("is_crash", [False, True], ids=["restart", "kill -9"])
def test_a_restart_needs_nobody_and_payments_go_on(service, stack, is_crash):
    seller = service.seller("paystack")
    refunded, earned = service.paid_order("paystack"), service.paid_order("stripe", seller)
    late = service.order()
    link = service.link(late, "flutterwave")
    service.wait_until_idle()
    earlier = service.database.value("SELECT coalesce(max(id), 0) FROM payments_recovery")
    # Neither money that is not ours nor a call that was cut short is a sign of a restore.
    service.sandbox.stray_payment("paystack", 700, "XOF")
    service.sandbox.dashboard_payout("stripe", 900, "XOF")
    if is_crash:
        service.sandbox.fault("hold", "paystack", "payout", when="after")
    payout = service.payout(earned)
    if is_crash:
        service.sandbox.wait_held()
        for name in (*SERVICE, "database", "broker"):
            stack.kill(name)
        service.sandbox.release()
    else:
        stack.stop(*SERVICE)
        stack.stop("database", "broker")
    service.pay(link)
    # Until this is healed, the catch-up cannot end.
    service.sandbox.fault("unavailable", "paystack", "list", times=None)
    stack.start("database", "broker")
    stack.start(*SERVICE)

    refund = service.refund(refunded)
    meanwhile = service.paid_order("stripe")
    service.wait_for("paid", late)
    assert (service.read(refund)["waiting_for"], service.refunds(refunded)) == ("recovery", [])
    service.sandbox.heal()

    service.wait_for("succeeded", refund, payout)
    service.assert_paid_once(late, meanwhile)
    assert (len(service.refunds(refunded)), len(service.payouts(earned))) == (1, 1)
    recoveries = (
        "SELECT sign, is_restore, ended_at IS NOT NULL FROM payments_recovery WHERE id > %s"
    )
    assert service.database.query(recoveries, earlier) == [("restart", False, True)]


def test_the_databases_owner_can_read_the_signs_also_through_pgbouncer(stack, guard, tmp_path):
    if not find_pgbouncer():
        pytest.skip("needs PgBouncer")
    sockets, server = sockets_of(stack), Database(stack.database_url)
    server.query("CREATE ROLE ordinary LOGIN")
    server.query("CREATE DATABASE owned OWNER ordinary")
    direct = servers.database_url(sockets, "owned").replace("payonce@", "ordinary@")
    pooler = servers.pooler_part(guard, sockets=sockets, log=tmp_path / "pooler.log")
    settings = sockets / "pgbouncer/pgbouncer.ini"
    settings.write_text(settings.read_text().replace("user=payonce", "user=ordinary dbname=owned"))
    pooled = servers.pooler_url(sockets, "payonce")

    def run(url, command):
        return stack.run(command, environment={"DATABASE_URL": url}).stdout

    with contextlib.ExitStack() as cleanup:
        pooler.start()
        cleanup.callback(pooler.kill)
        pooler.wait_until_ready()
        assert Database(pooled).value("SELECT current_user") == "ordinary"
        run(direct, "migrate")
        assert "No recovery is under way." in run(pooled, "recovery")

        dump = tmp_path / "owned.dump"
        postgres_tool("pg_dump", "--format=custom", f"--file={dump}", direct)
        postgres_tool("pg_restore", "--clean", "--no-owner", f"--dbname={direct}", dump)
        assert "The database has been restored." in run(pooled, "recovery")
