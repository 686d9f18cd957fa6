"""Faults of the providers, the network and the queue."""

from sandbox.providers.switches import Switches
from tests.simulation.stage import Stage
from tests.simulation.world.providers import NAMES

_FAULTS = {
    "refuse": "refused",
    "rate_limit": "turned away with a 429",
    "error": "answered with a 500",
    "unavailable": "answered with a 503",
    "garbage": "answered with garbage",
    "drop": "cut off",
}
# Switches that stand for a passing trouble, and not for how an account is set up.
_TROUBLES = ("list_lag_seconds", "refunds", "payouts", "stale_refund_lists")
_BANS = ("refund_list_unauthorized", "dispute_list_unauthorized")


def fault(
    stage: Stage, kind: str, operation: str, when: str = "before", times: int | None = 1
) -> bool:
    stage.providers.controls.arm(kind=kind, operation=operation, when=when, times=times)
    which = {None: "Every", 1: "The next"}.get(times, f"{times} times, a")
    acted = ", after the provider has acted" if when == "after" else ""
    stage.tell(f"{which} {operation} call will be {_FAULTS[kind]}{acted}.")
    return True


def stall(stage: Stage, operation: str) -> bool:
    stage.network.stalls_next.append(operation)
    stage.tell(f"The next {operation} call will stall on its way.")
    return True


def land(stage: Stage, unannounced: bool = False) -> bool:
    with stage.post.losing_all(unannounced):
        return stage.network.deliver_stalled()


def outage(stage: Stage, about: str) -> bool:
    """Of a provider, or of the one that pays this seller."""
    provider = stage.evidence.setting(stage.shop.sellers.get(about, ""), "provider") or about
    if provider in NAMES:
        stage.network.unreachable.add(provider)
        stage.chronicle.fault("outage", f"{provider} is down.")
    return provider in NAMES


def switch(stage: Stage, provider: str | None = None, **switches: object) -> bool:
    stage.providers.switch(provider, **switches)
    stage.chronicle.faults.update(name for name in switches if name in _TROUBLES + _BANS)
    settings = ", ".join(f"{name}={value}" for name, value in switches.items())
    stage.tell(f"At {provider or 'every provider'}: {settings}.")
    return True


def run_dry(stage: Stage, left: int = 0) -> bool:
    for provider in NAMES:
        stage.providers.set_balance(provider, left)
    stage.chronicle.fault("dry_balance", f"Our balance at each provider falls to {left}.")
    return True


def unreliable_webhooks(stage: Stage, lost: float, doubled: float, late: float) -> bool:
    stage.post.lost, stage.post.doubled, stage.post.late = lost, doubled, late
    stage.tell(f"Of the webhooks, {lost:.0%} are lost, {doubled:.0%} doubled and {late:.0%} late.")
    return True


def lose_webhooks(stage: Stage) -> bool:
    stage.post.is_silent = True
    stage.tell("Webhooks stop arriving.")
    return True


def lose_messages(stage: Stage) -> bool:
    if messages := len(stage.queue.messages):
        stage.queue.messages.clear()
        stage.chronicle.fault("messages_lost", "Redis loses its messages.")
    return bool(messages)


def double_messages(stage: Stage) -> bool:
    if messages := len(stage.queue.messages):
        stage.queue.messages *= 2
        stage.chronicle.fault("messages_duplicated", "Redis delivers its messages twice.")
    return bool(messages)


def recover(stage: Stage, wholly: bool = False) -> bool:
    """What was made while lists lagged stays hidden for its time."""
    providers = stage.providers
    providers.controls.heal()
    stage.network.unreachable.clear()
    stage.network.stalls_next.clear()
    stage.post.is_silent = False
    for provider in NAMES:
        providers.set_balance(provider, None)
        for name in _TROUBLES + _BANS if wholly else _TROUBLES:
            if getattr(providers[provider].switches, name) != getattr(Switches, name):
                providers.switch(provider, **{name: getattr(Switches, name)})
    stage.tell("Faults stop for good." if wholly else "The providers recover.")
    return True


STEPS = (
    *(fault, stall, land, outage, switch, run_dry, recover),
    *(unreliable_webhooks, lose_webhooks, lose_messages, double_messages),
)
