"""What shops and customers do. Many of these run at once."""

from collections.abc import Callable
from dataclasses import dataclass

from sandbox.drill.play import NOT_PAYABLE, TRY_A_NEW_KEY, Play, link_in, together
from sandbox.drill.provider_faults import ProviderFaults
from sandbox.drill.script import PROVIDERS
from sandbox.drill.stack_faults import StackFaults

TOO_MUCH = ("amount_exceeds_refundable",)


@dataclass(frozen=True)
class Scenario:
    play: Callable[[Play], object]
    providers: tuple[str, ...] = PROVIDERS
    has_seller: bool = False
    # An aimed fault, which follows `play` while no other fault strikes.
    strike: Callable[[Play, StackFaults, ProviderFaults], None] | None = None


def double_click(play: Play) -> None:
    """Each request is sent three times at once, under one key."""
    play.clicks = 3
    play.buy()
    play.refund("a", play.part(30))


def lost_key(play: Play) -> None:
    """Each request is sent again under a new key."""
    play.loses_keys = True
    play.buy()
    play.refund("a", play.part(30))


def two_tabs(play: Play) -> None:
    """Two providers are asked at once, and the customer pays every link that comes."""
    play.create()

    def tab(provider: str) -> str:
        terms = play.checkout_terms(provider)
        return link_in(play.post("checkout", terms, NOT_PAYABLE + TRY_A_NEW_KEY))

    links = together(lambda: tab(play.plan.provider), lambda: tab(play.plan.other))
    play.arm("refund", play.aim(play.plan.amount))
    if not any([play.press(link) for link in links]):  # noqa: C419 (every link is pressed)
        play.pay(play.plan.provider)


def switch(play: Play) -> None:
    """The customer changes provider, and then tries to pay both links."""
    play.create()
    links = [play.link(play.plan.provider), play.link(play.plan.other)]
    play.arm("refund", play.aim(play.plan.amount))
    for link in play.dice.sample(links, 2):
        play.press(link)


def impatient(play: Play) -> None:
    """The customer pays, sees no receipt, and at once pays another way."""
    play.create()
    play.pay(play.plan.provider)
    play.pay(play.plan.other)


def complaint(play: Play) -> None:
    """The customer pays twice, and the shop refunds the order while the surplus goes back."""
    play.create()
    first = play.link(play.plan.provider)
    play.pay(play.plan.other)
    play.press(first)
    play.leave_open()
    play.refund("a", play.plan.amount)


def decline(play: Play) -> None:
    """A decline, then a success on the same link or at another provider."""
    play.create()
    link = play.link(play.plan.provider)
    play.press(link, "declined")
    if play.dice.random() < 0.5 or not play.press(link):
        play.pay(play.plan.other)


def slow_payment(play: Play) -> None:
    """While the first payment awaits its PIN, the customer asks for another, and walks away."""
    play.create()
    link = play.link(play.plan.provider)
    play.press(link, "authenticating")
    request = play.request("checkout", play.checkout_terms(play.plan.other))
    second = link_in(play.api.send(play.story, request))
    play.press(link)
    play.press(second)


def cancellation(play: Play) -> None:
    """The shop cancels as the customer pays, or just before."""
    play.create()
    link = play.link(play.plan.provider)
    play.arm("refund", play.aim(play.plan.amount))
    pause_seconds = play.dice.choice((0, 0.05, 1))

    def pay() -> object:
        play.clock.sleep(pause_seconds)
        return play.press(link)

    together(pay, lambda: play.act("cancel", ("order_already_paid", *TRY_A_NEW_KEY)))


def capture(play: Play) -> None:
    """An authorisation is captured, whole or in part, and sometimes cancelled at the same time."""
    play.create(capture="manual")
    play.pay("stripe")
    play.leave_open()
    amount = play.part(play.dice.choice((70, 100)))
    play.arm("capture", play.aim(amount))
    steps = [lambda: play.act("capture", NOT_PAYABLE, amount=amount)]
    if play.dice.random() < 0.4:
        steps.append(lambda: play.act("cancel", (*NOT_PAYABLE, *TRY_A_NEW_KEY)))
    together(*play.dice.sample(steps, len(steps)))


def partial_refunds(play: Play) -> None:
    """Two equal refunds, which are not duplicates, and a third that is one too many."""
    play.buy()
    play.refund("a", play.part(40))
    play.refund("b", play.part(40))
    play.refund("c", play.part(40), TOO_MUCH)


def refund_race(play: Play) -> None:
    """Two refunds at once, with room for one."""
    play.buy()
    together(
        lambda: play.refund("a", play.part(60), TOO_MUCH),
        lambda: play.refund("b", play.part(60), TOO_MUCH),
    )


def payout_race(play: Play) -> None:
    """Two payouts at once, with room for one."""
    amount = play.sell().net * 3 // 5
    together(
        lambda: play.pay_out("a", amount, ("insufficient_balance",)),
        lambda: play.pay_out("b", amount, ("insufficient_balance",)),
    )


def payout_retry(play: Play) -> None:
    """The provider refuses a payout, and two people retry it at once."""
    net = play.sell().net
    play.sandbox.fault("refuse", play.plan.provider, "payout", contains=play.aim(net))
    path = f"payouts/{play.pay_out('a', net).data['id']}"
    # It may instead be in doubt, or paid after a refusal whose reply was lost.
    payout = play.wait(
        path, "the payout to end", lambda row: row["status"] != "pending" or row["needs_review"]
    )
    if payout["status"] == "failed":
        together(*[lambda: play.post(f"{path}/retry", {})] * 2)


def automatic_payout(play: Play) -> None:
    """A seller that many orders share is paid as each one is."""
    play.sell(automatic=True)


ORDINARY = {
    "purchase": Scenario(Play.buy),
    "double_click": Scenario(double_click),
    "lost_key": Scenario(lost_key),
    "two_tabs": Scenario(two_tabs),
    "switch": Scenario(switch),
    "impatient": Scenario(impatient),
    "complaint": Scenario(complaint, ("paystack",)),
    "decline": Scenario(decline),
    "slow_payment": Scenario(slow_payment),
    "cancellation": Scenario(cancellation),
    "capture": Scenario(capture, ("stripe",)),
    "partial_refunds": Scenario(partial_refunds, ("paystack", "stripe", "flutterwave")),
    "refund_race": Scenario(refund_race),
    "payout_race": Scenario(payout_race, has_seller=True),
    "payout_retry": Scenario(payout_retry, has_seller=True),
    "automatic_payout": Scenario(automatic_payout, has_seller=True),
}
