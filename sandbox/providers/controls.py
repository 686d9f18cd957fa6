"""Everything under /_sandbox/, as docs/sandbox.md describes it."""

import json
from collections.abc import Callable
from typing import Any, Literal
from urllib.parse import parse_qsl, urlsplit

from .arguments import bad_control, check
from .bank import NOT_AN_ECHO
from .faults import Fault, Then
from .money import EXPONENTS
from .outbox import Settings
from .provider import Provider
from .settlements import charge_dispute_fee, move_settlement, send_to_bank
from .store import Record, conditions
from .switches import Switches
from .wire import Call, Json, Reply, json_object
from .world import World

MOVEMENT = (
    "(kind IN ('refund', 'payout') OR (kind = 'charge' AND status = ?))",
    "succeeded",
)
Kind = Literal["link", "charge", "refund", "payout", "recipient", "dispute", "settlement"]
SettlementStatus = Literal["pending", "succeeded", "failed"]


class Controls:
    def __init__(self, world: World) -> None:
        self.world = world
        self.store, self.faults, self.outbox = world.store, world.faults, world.outbox
        self._in_transaction: dict[str, Callable[..., Json | None]] = {
            "GET books": self.books,
            "GET objects": self.objects,
            "GET calls": self.calls,
            "GET faults": self.list_faults,
            "GET webhooks": self.deliveries,
            "POST faults": self.arm,
            "POST heal": self.heal,
            "POST release": self.release,
            "POST reset": self.reset,
            "POST switches": self.configure,
            "POST settle": self.settle,
            "POST dashboard/refund": self.dashboard_refund,
            "POST dashboard/payout": self.dashboard_payout,
            "POST dashboard/payment": self.stray_payment,
            "POST dispute": self.dispute,
            "POST reverse-unpaid": self.reverse_unpaid,
            "POST balance": self.set_balance,
            "POST top-up": self.top_up,
            "POST settlement": self.settlement,
            "POST settlement/status": self.settlement_status,
            "POST make-available": self.make_available,
            "POST clock": self.advance,
            "POST forget-keys": self.forget_keys,
            "POST webhooks": self.configure_webhooks,
        }
        # These wait on others, so they must not hold the store's lock throughout.
        self._waiting: dict[str, Callable[..., Json]] = {
            "GET health": lambda: {"status": "ok"},
            "GET held": self.held,
            "POST webhooks/release": self.release_webhooks,
            "POST webhooks/resend": self.resend,
        }

    def serve(self, call: Call) -> Reply:
        name = f"{call.method} {call.path.removeprefix('/_sandbox/')}"
        fields: Json = dict(parse_qsl(call.raw_query))
        if call.raw_body.strip() not in (b"", b"{}"):
            fields = json_object(call.raw_body)
            if not fields:
                raise bad_control("The body must be a JSON object.")
        if isinstance(currency := fields.get("currency"), str):
            fields["currency"] = currency.upper()
            if fields["currency"] not in EXPONENTS:
                raise bad_control(f"{currency} is not a currency that the fakes know.")
        if "account" in fields:
            account = fields.pop("account")
            if fields.get("provider") not in (None, account):
                raise bad_control("account is another name for provider: give one of them.")
            fields["provider"] = account
        if fields.get("provider") not in (None, *self.world.providers):
            names = ", ".join(self.world.providers)
            raise bad_control(f"provider cannot be {fields['provider']!r}: it takes {names}.")
        if waiting := self._waiting.get(name):
            return Reply(200, waiting(**check(waiting, fields)))
        if control := self._in_transaction.get(name):
            with self.store.transaction():
                return Reply(200, control(**check(control, fields)) or {})
        raise bad_control(f"There is no control {name}.", 404)

    # Looking

    def books(
        self,
        provider: str | None = None,
        kind: Literal["charge", "refund", "payout"] | None = None,
        status: Literal["pending", "succeeded", "failed"] | None = None,
        marker: str | None = None,
        payment: str | None = None,
    ) -> Json:
        equal = {"provider": provider, "parent": payment}
        rows = self._describe([MOVEMENT], kind=kind, marker=marker, **equal)
        return {
            "movements": [row for row in rows if status in (None, row["status"])],
            "disputes": self._describe([], kind="dispute", **equal),
        }

    def objects(
        self,
        provider: str | None = None,
        kind: Kind | None = None,
        status: str | None = None,
        marker: str | None = None,
    ) -> Json:
        internal = [("kind != ?", each) for each in ("intent", "statement", "dispute_fee")]
        rows = self._describe(internal, provider=provider, kind=kind, marker=marker)
        return {"objects": [row for row in rows if status in (None, row["status"])]}

    def _describe(self, where: list[tuple[str, Any]], **equal: Any) -> list[Json]:
        records = self.store.find([*where, NOT_AN_ECHO], order="created", **equal)
        return [self._row(record) for record in records if record.provider in self.world.providers]

    def _fake_of(self, record: Record) -> Provider:
        if record.provider not in self.world.providers:
            raise bad_control(f"PAYONCE_ACCOUNTS no longer names {record.provider}.", 404)
        return self.world.providers[record.provider]

    def _row(self, record: Record) -> Json:
        return self._fake_of(record).describe(record)

    def calls(
        self,
        provider: str | None = None,
        operation: str | None = None,
        key: str | None = None,
        contains: str | None = None,
    ) -> Json:
        text = None if contains is None else json.dumps(contains)[1:-1]
        sql, values = conditions(
            [("instr(path || query || ifnull(key, '') || body, ?)", text)],
            {"provider": provider, "operation": operation, "key": key},
        )
        rows = self.store.run(f"SELECT * FROM calls WHERE {sql} ORDER BY id", *values)
        return {
            "calls": [
                {**row, "query": json.loads(row["query"]), "body": json.loads(row["body"])}
                for row in rows
            ]
        }

    def deliveries(
        self,
        provider: str | None = None,
        type: str | None = None,
        state: str | None = None,
        subject: str | None = None,
    ) -> Json:
        rows = self.outbox.rows(provider=provider, type=type, state=state, subject=subject)
        return {"deliveries": rows}

    # Faults and switches

    def list_faults(self) -> Json:
        return {"armed": self.faults.armed(), "fired": dict(self.faults.fired)}

    def arm(self, **fields: Any) -> Json:
        fault = Fault(**check(Fault, fields))
        if fault.kind == "mismatch" and not (fault.amount or fault.currency):
            raise bad_control("A mismatch needs an amount or a currency.")
        if not 400 <= fault.status < 600:
            raise bad_control("status must be from 400 to 599.")
        return {"id": self.faults.arm(fault)}

    def held(self, count: str = "0", timeout: str = "0") -> Json:
        try:
            return {"held": self.faults.held(int(count), float(timeout))}
        except ValueError:
            raise bad_control("count and timeout must be numbers.") from None

    def release(self, id: int | None = None, then: Then | None = None) -> Json:
        return {"released": self.faults.release(id, then)}

    def heal(self, id: int | None = None) -> None:
        self.faults.disarm(id)
        if id is None:
            self.faults.release(None, None)

    def reset(self, wipe: bool = False) -> None:
        self.faults.disarm()
        # A held call that acted after a wipe would leave a movement in the clean books.
        self.faults.release(None, "abandon" if wipe else None)
        self.faults.fired.clear()
        self.store.run("UPDATE deliveries SET state = 'lost' WHERE state = 'held'")
        self.store.reset(wipe)

    def configure(self, provider: str | None = None, **switches: Any) -> None:
        if Switches(**check(Switches, switches)).settlement_currency not in (None, *EXPONENTS):
            raise bad_control("settlement_currency must be a known currency, in upper case.")
        for name in [provider] if provider else list(self.world.providers):
            setting = f"switches {name}"
            self.store.set(setting, {**self.store.setting(setting, {}), **switches})

    # Events at the provider

    def settle(
        self,
        id: str,
        status: Literal["pending", "succeeded", "failed", "reversed"] = "succeeded",
        shown_as: str | None = None,
    ) -> Json:
        record = self.store.latest(where=[NOT_AN_ECHO], id=id)
        if record is None or record.kind not in ("refund", "payout"):
            raise bad_control(f"There is no refund or payout {id}.", 404)
        provider = self._fake_of(record)
        if record.kind == "refund" and status == "reversed":
            raise bad_control("A refund is not reversed: make it fail.")
        if record.kind in provider.statusless and (
            record.kind == "refund" or status in ("pending", "succeeded")
        ):
            raise bad_control(f"A {record.kind} at {provider.title} cannot become {status}.")
        provider.settle(record, status, shown_as)
        return self._row(record)

    def _charge(self, payment: str) -> Record:
        token = payment.rpartition("/")[2].partition("_secret_")[0]
        named = self.store.latest(id=token)
        if named and named.kind == "charge" and named.status == "succeeded":
            return named
        token = (named and named.token) or token
        charge = self.store.latest(token=token, kind="charge", status="succeeded")
        if charge is None:
            raise bad_control(f"There is no succeeded payment {payment}.", 404)
        return charge

    def dashboard_refund(self, payment: str, amount: int | None = None) -> Json:
        charge = self._charge(payment)
        provider = self._fake_of(charge)
        left = provider.refundable(charge)
        amount = left if amount is None else amount
        if amount <= 0 or provider.exceeds_cap(charge, amount):
            raise bad_control(f"{left} of this payment is left to refund.")
        if not provider.partial_refunds and amount != charge.amount:
            raise bad_control(f"{provider.title} refunds only in full.")
        return self._row(provider.dashboard_refund(charge, amount))

    def dashboard_payout(self, provider: str, amount: int, currency: str) -> Json:
        return self._row(self.world.providers[provider].dashboard_payout(amount, currency))

    def stray_payment(self, provider: str, amount: int, currency: str) -> Json:
        fake = self.world.providers[provider]
        return self._row(fake.pay(fake.dashboard_link(amount, currency), "paid"))

    def dispute(
        self,
        payment: str,
        status: Literal["inquiry", "open", "won", "lost"] = "open",
        amount: int | None = None,
    ) -> Json:
        charge = self._charge(payment)
        provider = self._fake_of(charge)
        if not provider.has_disputes:
            raise bad_control(f"{provider.title} has no dispute events.")
        dispute = provider.latest("dispute", parent=charge.id)
        if status == "inquiry" and not provider.has_inquiries:
            raise bad_control(f"{provider.title} has no inquiries.")
        if status == "inquiry" and dispute and dispute.status != "inquiry":
            raise bad_control("A dispute can only begin as an inquiry.")
        if dispute is None:
            first = "inquiry" if status == "inquiry" else "open"
            dispute = provider.open_dispute(charge, first, amount or charge.amount)
            charge_dispute_fee(provider, dispute)
        if dispute.status != status:
            provider.move_dispute(dispute, status, amount)
            charge_dispute_fee(provider, dispute)
        return self._row(dispute)

    def reverse_unpaid(self, url: str) -> Json:
        link = self.store.latest(kind="link", token=url.rpartition("/")[2])
        if link is None or link.status == "paid":
            raise bad_control(f"There is no unpaid link {url}.", 404)
        provider = self._fake_of(link)
        if not provider.reverses_unpaid_links:
            raise bad_control(f"{provider.title} reverses no unpaid link.", 404)
        link.data["reversed"] = True
        provider.close(link)
        return self._row(link)

    def set_balance(self, provider: str, currency: str, amount: int | None) -> None:
        self.world.providers[provider].funds.pin(currency, amount)

    def top_up(self, provider: str, currency: str, amount: int) -> None:
        self.world.providers[provider].funds.top_up(currency, amount)

    def settlement(
        self,
        provider: str,
        currency: str,
        amount: int,
        status: SettlementStatus = "succeeded",
        destination: Literal["bank", "wallet"] = "bank",
    ) -> Json:
        fake = self.world.providers[provider]
        if not amount or status not in fake.settlement_statuses:
            raise bad_control(f"{fake.title} makes no settlement of {amount} that is {status}.")
        if destination == "wallet" and not fake.settles_to_wallet:
            raise bad_control(f"{fake.title} settles only to a bank.")
        return self._row(send_to_bank(fake, amount, currency, status, destination))

    def settlement_status(self, id: str, status: SettlementStatus) -> Json:
        record = self.store.latest(id=id, kind="settlement")
        if record is None:
            raise bad_control(f"There is no settlement {id}.", 404)
        fake = self._fake_of(record)
        if status == record.status or status not in fake.settlement_statuses:
            raise bad_control(f"This settlement at {fake.title} cannot become {status}.")
        return self._row(move_settlement(fake, record, status))

    def make_available(self, provider: str) -> None:
        self.world.providers[provider].funds.make_available()

    def advance(self, seconds: float) -> Json:
        self.store.set("clock", self.store.setting("clock", 0) + seconds)
        self.world.meet_deadlines()
        return {"ahead_seconds": self.store.setting("clock")}

    def forget_keys(self) -> None:
        for provider in self.world.providers.values():
            if provider.key_seconds:
                self.store.run("DELETE FROM keys WHERE provider = ?", provider.name)

    # Webhooks

    def configure_webhooks(self, **changes: Any) -> Json:
        wanted = Settings(**check(Settings, changes))
        if wanted.copies > 1000:
            raise bad_control("copies must be at most 1000.")
        url = wanted.service_url
        if url and urlsplit(url).hostname not in ("127.0.0.1", "localhost", "::1"):
            raise bad_control("service_url must be on loopback.")
        self.outbox.configure(changes)
        return vars(self.outbox.settings)

    def release_webhooks(self, order: Literal["sent", "reversed"] | list[int] = "sent") -> Json:
        with self.store.transaction():
            ids = [row["id"] for row in self.outbox.rows(state="held")]
            if isinstance(order, list):
                if missing := set(order) - set(ids):
                    raise bad_control(f"These deliveries are not held: {sorted(missing)}.")
                ids = order
            else:
                self.outbox.configure({"hold": False})
                ids.sort(reverse=order == "reversed")
            for id in ids:
                self.store.run("UPDATE deliveries SET state = 'sending' WHERE id = ?", id)
        return {"deliveries": [self._deliver(id) for id in ids]}

    def resend(self, id: int, new_event_id: bool = False) -> Json:
        with self.store.transaction():
            rows = self.outbox.rows(id=id)
            if not rows:
                raise bad_control(f"There is no delivery {id}.", 404)
            copy = self.outbox.copy(rows[0], new_event_id)
        return self._deliver(copy)

    def _deliver(self, id: int) -> Json:
        self.outbox.deliver(id)
        with self.store.transaction():
            return next(iter(self.outbox.rows(id=id)), {})
