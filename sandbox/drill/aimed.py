"""Faults aimed at the moments that matter, most of them while a provider holds a call."""

import contextlib
import json
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

from sandbox.drill.history import Row
from sandbox.drill.play import Play
from sandbox.drill.provider_faults import ProviderFaults
from sandbox.drill.scenarios import TOO_MUCH, Scenario
from sandbox.drill.script import LEASE_SECONDS, LONGEST_LAG_LEASES, Conditions
from sandbox.drill.stack_faults import StackFaults

SILENCE = Conditions(copies=0, lag_leases=LONGEST_LAG_LEASES)


def kill_web_mid_checkout(
    play: Play, stack_faults: StackFaults, provider_faults: ProviderFaults
) -> None:
    """The provider has made a link, and the web server dies before it hears of it."""
    web = play.dice.choice(stack_faults.stack.webs)
    request = play.request("checkout", play.checkout_terms(play.plan.provider))
    aim = play.aim(play.plan.amount)
    with ThreadPoolExecutor(1) as pool:
        _hold(play, "start", aim)
        # Just after another fault, the first try may get 503 and never reach the provider.
        pool.submit(play.api.insist, play.story, request, url=stack_faults.stack.urls[web])
        call = _held(play, "start", aim)
        with stack_faults.dead("kill_web", web):
            play.sandbox.release(call["id"])
        play.api.insist(play.story, request)
    play.pay(play.plan.provider)


def kill_worker_mid_refund(
    play: Play, stack_faults: StackFaults, provider_faults: ProviderFaults
) -> None:
    """The provider has refunded, and the worker dies before it hears so."""
    worker, call = _on_one_worker(play, stack_faults, _held_refund)
    with stack_faults.dead("kill_worker", worker):
        play.sandbox.release(call["id"])


def freeze_worker_mid_payout(
    play: Play, stack_faults: StackFaults, provider_faults: ProviderFaults
) -> None:
    """A worker sleeps through its lease, and wakes with a reply to a payout since taken over."""
    worker, call = _on_one_worker(play, stack_faults, _held_payout)
    with stack_faults.frozen("freeze_worker", worker):
        play.sandbox.release(call["id"])
        play.clock.sleep(1.4 * LEASE_SECONDS)


def crash_database_mid_payout(
    play: Play, stack_faults: StackFaults, provider_faults: ProviderFaults
) -> None:
    """The provider has paid, and its reply finds no database to be written to."""
    call = _held_payout(play)
    with stack_faults.dead("crash_database", "database"):
        play.sandbox.release(call["id"])


def refund_while_pending(
    play: Play, stack_faults: StackFaults, provider_faults: ProviderFaults
) -> None:
    """A second refund is asked for while the first, which leaves no room, is on its way."""
    call = _held_refund(play, percent=60, when="before")
    play.refund("b", play.part(60), TOO_MUCH)
    play.sandbox.release(call["id"])


def lost_refund_reply(
    play: Play, stack_faults: StackFaults, provider_faults: ProviderFaults
) -> None:
    """A provider with no keys refunds, drops the reply, and leaves the refund out of its list."""
    with _under(provider_faults, SILENCE):
        call = _held_refund(play)
        with _until_looked_for(play, call):
            play.sandbox.release(call["id"], then="drop")


def day_long_outage(play: Play, stack_faults: StackFaults, provider_faults: ProviderFaults) -> None:
    """Stripe refunds as the workers die. A day later it has forgotten the key, and cannot list."""
    aim = play.aim(play.part(30))
    _hold(play, "refund", aim)
    # A worker that tires of waiting must not learn the truth before it is killed.
    barrier = play.sandbox.fault("unavailable", "stripe", "refund", times=None, contains=aim)
    with _under(provider_faults, SILENCE):
        play.refund("a", play.part(30))
        call = _held(play, "refund", aim)
    with (
        contextlib.ExitStack() as after_restart,
        stack_faults.dead("kill_worker", *stack_faults.stack.workers),
    ):
        play.sandbox.release(call["id"], then="drop")
        stack_faults.age_stripe_sends()
        provider_faults.forget_keys()
        play.story.note("a day passes, and Stripe forgets its keys")
        play.sandbox.heal(barrier)
        play.sandbox.fault("unavailable", "stripe", "list", contains=_payment_in(call))
        after_restart.enter_context(_until_looked_for(play, call))


def lost_webhook(play: Play, stack_faults: StackFaults, provider_faults: ProviderFaults) -> None:
    """The customer pays and closes the tab, and no webhook ever comes."""
    with _under(provider_faults, Conditions(copies=0)):
        play.pay(play.plan.provider)


def _hold(play: Play, operation: str, aim: str, when: str = "after") -> None:
    play.sandbox.fault("hold", play.plan.provider, operation, when=when, contains=aim)


def _held(play: Play, operation: str, aim: str) -> Row:
    calls = (
        call
        # At once, since the caller gives up after 0.6 of a lease.
        for _ in play.clock.tries(f"the {operation} to reach its provider", longest_seconds=0.05)
        for call in play.sandbox.held(timeout=1)
        if aim in json.dumps(call)
    )
    call = next(calls)
    play.story.note(f"{call['provider']} holds the {operation}, {call['when']} acting")
    return call


def _held_refund(play: Play, percent: int = 30, when: str = "after") -> Row:
    amount = play.part(percent)
    aim = play.refund_aim(play.plan.provider, amount)
    _hold(play, "refund", aim, when)
    play.refund("a", amount)
    return _held(play, "refund", aim)


def _held_payout(play: Play) -> Row:
    assert play.story.share
    amount = play.story.share.net // 3
    _hold(play, "payout", play.aim(amount))
    play.pay_out("a", amount)
    return _held(play, "payout", play.aim(amount))


def _on_one_worker(
    play: Play, stack_faults: StackFaults, hold: Callable[[Play], Row]
) -> tuple[str, Row]:
    """With the other worker stopped for a moment, we know whose call is held."""
    worker, other = play.dice.sample(stack_faults.stack.workers, 2)
    with stack_faults.frozen("pause_worker", other):
        return worker, hold(play)


@contextlib.contextmanager
def _under(provider_faults: ProviderFaults, conditions: Conditions) -> Iterator[None]:
    before = provider_faults.conditions
    provider_faults.set_conditions(conditions)
    try:
        yield
    finally:
        provider_faults.set_conditions(before)


@contextlib.contextmanager
def _until_looked_for(play: Play, refund_call: Row) -> Iterator[None]:
    """After the block, wait until the service has searched in vain: its moment of temptation."""

    def searches() -> int:
        return len(
            play.sandbox.calls(play.plan.provider, "list", contains=_payment_in(refund_call))
        )

    before = searches()
    yield
    for _ in play.clock.tries("the refund to be looked for"):
        refunds = play.api.get(f"refunds?order={play.story.order_id}")["results"]
        if searches() > before or all(refund["status"] != "pending" for refund in refunds):
            return


def _payment_in(refund_call: Row) -> str:
    body = refund_call["body"]
    named = body.get("payment_intent") or body.get("transaction")
    return str(named or refund_call["path"].split("/")[-2])


AIMED = {
    "kill_web_mid_checkout": Scenario(Play.create, strike=kill_web_mid_checkout),
    "kill_worker_mid_refund": Scenario(Play.buy, strike=kill_worker_mid_refund),
    "freeze_worker_mid_payout": Scenario(Play.sell, strike=freeze_worker_mid_payout),
    "crash_database_mid_payout": Scenario(Play.sell, strike=crash_database_mid_payout),
    "refund_while_pending": Scenario(Play.buy, strike=refund_while_pending),
    "lost_refund_reply": Scenario(Play.buy, ("paystack", "flutterwave"), strike=lost_refund_reply),
    "day_long_outage": Scenario(Play.buy, ("stripe",), strike=day_long_outage),
    "lost_webhook": Scenario(Play.create, strike=lost_webhook),
}
