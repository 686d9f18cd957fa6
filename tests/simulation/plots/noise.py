"""What is thrown in at random, so that a world is more than the plots that someone thought of."""

from tests.simulation.audit.evidence import HOUR, LEASE
from tests.simulation.plan import POINTS, Interruption, Step, do
from tests.simulation.plots.cast import CATCH_UP, PART, PRICE, PROVIDERS, Cast, Scene

_OPERATIONS = ("start", "close", "capture", "refund", "recipient", "payout", "read", "list")


# What ends each lasting trouble. Left on, it would stop every later plot at its start.
ENDINGS = {
    "pause": do.resume(),
    "restart": do.wait(seconds=CATCH_UP),
    **dict.fromkeys(("outage", "run_dry", "switch"), do.recover()),
}


def climate(cast: Cast) -> Scene:
    """How the accounts are set up, and how the webhooks fare, for the whole of a world."""
    chances = {name: cast.one_of(0, 0.1, 0.4) for name in ("lost", "doubled", "late")}
    echo = cast.one_of("named", "unnamed")
    switches = [
        (0.5, do.unreliable_webhooks(**chances)),
        (0.3, do.switch(fee_bps=150)),
        (0.1, do.switch(page_size=2)),
        (0.2, do.switch(refund_cap=False)),
        (0.2, do.switch(provider="paystack", lost_dispute_as_refund=echo)),
        (0.05, do.switch(provider="paystack", dispute_list_unauthorized=True)),
        (0.05, do.switch(provider="flutterwave", dispute_list_unauthorized=True)),
        (0.05, do.switch(provider="flutterwave", refund_list_unauthorized=True)),
        (0.1, do.switch(provider="flutterwave", refund_webhooks=False)),
        (0.2, do.switch(provider="flutterwave", second_payment=True)),
    ]
    return [step for probability, step in switches if cast.chance(probability)]


def any_step(cast: Cast) -> Step:
    order, provider = cast.one_of(*cast.orders), cast.one_of(*PROVIDERS)
    seller = cast.one_of(*cast.sellers)
    if cast.is_marketplace and cast.chance(0.35):
        return cast.one_of(*[any_sellers_step(cast, order, seller)] * 5, _new_terms(cast, seller))
    about = cast.one_of(order, seller)
    kind = cast.one_of("drop", "error", "unavailable", "garbage")
    operation = cast.one_of(*_OPERATIONS)
    return cast.one_of(
        do.check_out(order=order, provider=provider),
        do.pay(order=order, link=cast.one_of(0, -1), unannounced=cast.chance()),
        do.cancel(order=order),
        do.refund(order=order, amount=cast.one_of(2000, PART, PRICE), own_part=cast.chance(0.2)),
        do.pay_out(seller=seller, amount=cast.one_of(None, PART)),
        do.replace_failed(about=about),
        do.replace_stuck(about=order),
        do.repeat_request(),
        do.set_payouts(seller=seller, payouts=cast.one_of("manual", "automatic", "paused")),
        do.change_destination(seller=seller, provider=provider),
        do.pause(),
        cast.one_of(do.give_up, do.identify, do.withdraw, do.retry)(about=about),
        do.declare_final(about=order),
        do.refund_payment(order=order, external=cast.chance(0.3)),
        do.record_result(order=order, won=cast.chance()),
        do.close_cases(),
        do.ask_provider(order=order),
        do.reprocess_webhook(),
        cast.taken_back(order, payment=cast.one_of(0, -1)),
        do.dispute(order=order, status=cast.one_of("won", "lost"), unannounced=cast.chance()),
        do.fail_late(about=about, unannounced=cast.chance()),
        do.revive(about=order, unannounced=cast.chance()),
        do.pay_in_dashboard(seller=seller, amount=cast.one_of(2000, PART)),
        do.stray_payment(provider=provider, amount=PRICE),
        do.fault(kind=kind, operation=operation, when=cast.one_of("before", "after")),
        do.fault(kind=kind, operation=cast.one_of("read", "list"), times=3),
        do.fault(kind="rate_limit", operation=operation),
        cast.refusal(cast.one_of("start", "refund", "payout")),
        do.stall(operation=cast.one_of("refund", "payout")),
        do.land(),
        do.outage(about=provider),
        do.switch(provider=provider, list_lag_seconds=cast.one_of(LEASE, HOUR)),
        do.switch(provider=provider, stale_refund_lists=True),
        do.switch(provider=provider, refunds="pending", payouts="pending"),
        do.run_dry(),
        do.recover(),
        do.restart(),
        do.lose_messages(),
        do.double_messages(),
        do.work(),
        do.idle(seconds=cast.one_of(15, 2 * LEASE, HOUR)),
        do.wait(seconds=cast.one_of(15, 2 * LEASE, HOUR)),
        do.reconcile(nightly=cast.chance(0.2)),
    )


def any_sellers_step(cast: Cast, order: str, seller: str) -> Step:
    person, otherwise = cast.person(), cast.one_of("payout", "collector")
    return cast.one_of(
        cast.one_of(do.approve_destination, do.refuse_destination)(seller=seller, by=person),
        do.move_back(seller=seller),
        do.set_limit(amount=cast.one_of(None, 0, 5000)),
        do.approve_payouts(by=person, count=cast.one_of(1, None)),
        do.top_up(amount=cast.one_of(None, PART)),
        do.start_run(by=cast.one_of("api", person), minimum=cast.one_of(0, 5000)),
        do.retry_run(by=cast.one_of("api", person)),
        do.press_pay(seller=seller, by=person, amount=cast.one_of(None, PART)),
        do.pay_in_cash(order=order, collected_by=cast.one_of("", seller)),
        do.adjust(seller=seller, amount=cast.one_of(-5000, -1500, 500, 2500)),
        do.pay_by_hand(seller=seller, amount=cast.one_of(None, PART)),
        do.refund(order=order, amount=cast.one_of(2000, PART), otherwise=otherwise),
    )


def _new_terms(cast: Cast, seller: str) -> Step:
    """Restored worlds leave these out: their auditor takes them to be in the backup."""
    return cast.one_of(
        do.set_payouts(seller=seller, payouts="scheduled"),
        do.schedule_runs(by=cast.person()),
        do.switch(provider=cast.one_of(*PROVIDERS), balance_unauthorized=True),
    )


def any_interruption(cast: Cast, step: Step) -> Interruption:
    kind = cast.one_of("crash", "freeze")
    # A process that freezes inside a transaction loses it to a time-out, as if it had crashed.
    point = cast.one_of(*(POINTS if kind == "crash" else POINTS[1:]))
    is_long = step.name in ("work", "wait", "reconcile") and "send" not in point
    nth = cast.dice.randint(1, 12) if is_long else cast.one_of(1, 1, 1, 2, 3)
    return Interruption(kind, point, 1 if "send" in point else nth, cast.dice.randint(1, 5))
