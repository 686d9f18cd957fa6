"""The steps that a shop and its customer can take with one order."""

import itertools
import random
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from sandbox.drill.api import Api, Unexpected
from sandbox.drill.clock import Clock
from sandbox.drill.history import Answer, Request, Row, Share, Story, page_of
from sandbox.drill.script import LEASE_SECONDS, PROVIDERS
from sandbox.providers.catalogue import FAKES
from sandbox.providers.client import Sandbox

COMMISSION_BPS = 750
DESTINATIONS = {name: fake.destination for name, fake in FAKES.items()}
NOT_PAYABLE = ("order_already_paid", "order_not_payable")
TRY_A_NEW_KEY = ("provider_refused", "checkout_superseded", "request_abandoned")

T = TypeVar("T")


def together(*steps: Callable[[], T]) -> list[T]:
    with ThreadPoolExecutor(len(steps)) as pool:
        return [future.result() for future in [pool.submit(step) for step in steps]]


class Play:
    def __init__(self, story: Story, api: Api, sandbox: Sandbox, clock: Clock) -> None:
        self.story, self.plan = story, story.plan
        self.api, self.sandbox, self.clock = api, sandbox, clock
        self.dice = random.Random(self.plan.seed)
        self.clicks = 1
        self.loses_keys = self.plan.loses_keys
        self._keys = itertools.count(1)
        self._faults = dict(self.plan.faults)

    # Requests

    def request(self, path: str, body: Row) -> Request:
        request = Request(f"{self.plan.number}-{next(self._keys)}", path, body)
        self.story.requests.append(request)
        return request

    def post(self, path: str, body: Row, refusals: Collection[str] = ()) -> Answer:
        """Ask as this shop does, until the answer is a success or one of the `refusals`."""
        if self.loses_keys:
            # Whatever became of the first try, the shop crashed before it could note it down.
            self.api.send(self.story, self.request(path, body))
        request = self.request(path, body)
        clicks = [lambda: self.api.insist(self.story, request)] * self.clicks
        answer = together(*clicks)[0] if self.clicks > 1 else clicks[0]()
        if not answer.ok and answer.code not in refusals:
            raise Unexpected(f"POST {path} was answered {answer}: {answer.data.get('detail')}")
        return answer

    def retry_late(self) -> None:
        """Old requests come again, as from a queue that redelivers them."""
        answered = [request for request in self.story.requests if request.answers]
        for request in self.dice.sample(answered, min(len(answered), 3)):
            self.api.insist(self.story, request)

    def wait(self, path: str, what: str, done: Callable[[Row], object]) -> Row:
        rows = (self.api.get(path) for _ in self.clock.tries(what))
        return next(row for row in rows if done(row))

    # Providers' faults

    def aim(self, amount: int) -> str:
        """Text that a call for this amount holds, in whichever unit the provider counts."""
        return str(amount if self.plan.currency == "XOF" else amount // 100)

    def refund_aim(self, provider: str, amount: int) -> str:
        """Wave's refunds name only their session."""
        sessions = sorted(page for page in self.story.pages if page.startswith("cos-"))
        return sessions[0] if provider == "wave" and sessions else self.aim(amount)

    def arm(self, operation: str, aim: str) -> None:
        """Arm what the plan has in store for this order's first calls of this kind."""
        for fault in self._faults.pop(operation, ()):
            self.story.note(f"armed for a {operation}: {fault.kind} {fault.when} acting")
            self.sandbox.fault(
                fault.kind,
                operation=operation,
                when=fault.when,
                contains=aim,
                seconds=fault.leases * LEASE_SECONDS,
                status=fault.status,
            )

    # Money in

    def create(self, **fields: object) -> None:
        plan = self.plan
        terms = {"reference": plan.reference, "amount": plan.amount, "currency": plan.currency}
        self.story.order_id = self.post("orders", terms | fields).data["id"]
        self.arm("start", self.aim(plan.amount))

    def checkout_terms(self, provider: str) -> Row:
        embedded = provider == "stripe" and self.plan.seed % 3 == 0
        flow = "embedded" if embedded else "hosted"
        return {"order": self.story.order_id, "provider": provider, "flow": flow}

    def link(self, provider: str) -> str:
        """A way to pay, or "" if the order can no longer be paid."""
        for _ in self.clock.tries(f"a link from {provider}"):
            answer = self.post(
                "checkout", self.checkout_terms(provider), NOT_PAYABLE + TRY_A_NEW_KEY
            )
            if answer.code in NOT_PAYABLE or (
                answer.ok and answer.data["order"]["status"] != "open"
            ):
                break
            if link := link_in(answer):
                return link
        return ""

    def press(self, link: str, outcome: str = "paid") -> bool:
        """Whether the page took it."""
        if not link:
            return False
        self.story.pages.add(page_of(link))
        taken = self.sandbox.pay(link, outcome).status_code < 400
        self.story.note(f"customer on {page_of(link)}: {outcome if taken else 'it is closed'}")
        return taken

    def pay(self, provider: str) -> None:
        """Check out and pay, once more if the link was closed in between."""
        for _ in self.clock.tries("a link that takes money"):
            link = self.link(provider)
            if not link or self.press(link):
                return

    def leave_open(self) -> Row:
        """The order, once it is paid, authorised or cancelled."""
        path = f"orders/{self.story.order_id}"
        return self.wait(path, "the payment to be noticed", lambda order: order["status"] != "open")

    def buy(self) -> None:
        self.create()
        self.pay(self.plan.provider)
        self.leave_open()

    def act(self, action: str, refusals: Collection[str], **body: int) -> Answer:
        return self.post(f"orders/{self.story.order_id}/{action}", body, refusals)

    # Money out

    def part(self, percent: int) -> int:
        """Of the order's amount. Wave refunds only the whole."""
        return self.plan.amount * (100 if self.plan.provider == "wave" else percent) // 100

    def refund(self, name: str, amount: int, refusals: Collection[str] = ()) -> Answer:
        self.arm("refund", self.refund_aim(self.plan.provider, amount))
        reference = f"refund-{self.plan.number}{name}"
        body = {"order": self.story.order_id, "reference": reference, "amount": amount}
        return self.post("refunds", body, refusals)

    def sell(self, *, automatic: bool = False) -> Share:
        """An order with a seller's share, paid at the plan's other provider."""
        provider = self.plan.provider
        # Automatic sellers are shared, so that orders contend for their balances.
        number = PROVIDERS.index(provider) if automatic else len(PROVIDERS) + self.plan.number
        seller = {
            "reference": f"seller-{number}",
            "name": f"Seller {number}",
            "provider": provider,
            "destination": DESTINATIONS[provider](number),
            "payouts": "automatic" if automatic else "manual",
        }
        seller_id = self.post("sellers", seller).data["id"]
        gross = self.plan.amount * 4 // 5
        share = Share(seller_id, gross - gross * COMMISSION_BPS // 10_000, automatic)
        self.story.share = share
        self.create(splits=[{"seller": seller_id, "amount": gross}], commission_bps=COMMISSION_BPS)
        if automatic:
            self.arm("payout", self.aim(share.net))
        self.pay(self.plan.other)
        if not automatic:
            self.leave_open()
        return share

    def pay_out(self, name: str, amount: int, refusals: Collection[str] = ()) -> Answer:
        assert self.story.share
        self.arm("payout", self.aim(amount))
        body = {
            "reference": f"payout-{self.plan.number}{name}",
            "seller": self.story.share.seller,
            "amount": amount,
            "currency": self.plan.currency,
        }
        return self.post("payouts", body, refusals)


def link_in(answer: Answer | None) -> str:
    attempt = (answer and answer.ok and answer.data["attempt"]) or {}
    return str(attempt.get("url") or attempt.get("client_secret") or "")
