"""Each fault, before and after the provider acts, on each operation. The fakes' books judge."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from payments.providers.interface import Unavailable
from payments.providers.outcomes import Accepted, NotSent, Refused, Unknown
from payments.providers.registry import ADAPTERS
from payments.providers.requests import CancelAuthorization, Capture
from tests.contracts.counter import new_key, only
from tests.payments.providers.scripted import start

OPERATIONS = [
    (name, operation)
    for name, adapter in ADAPTERS.items()
    for operation, offered in {
        "start": True,
        "close": adapter.rules.closes_links,
        "capture": adapter.rules.manual_capture,
        "cancel": adapter.rules.manual_capture,
        "refund": True,
        "recipient": adapter.rules.needs_recipient,
        "payout": True,
    }.items()
    if offered
]
every_operation = pytest.mark.parametrize(
    ("counter", "operation"), OPERATIONS, indirect=["counter"]
)
SILENT_FAULTS = ["drop", "error", "unavailable", "garbage"]


def prepare(counter, operation):
    """A request, and a function that counts how often the provider has carried it out."""

    def count(kind, status=None):
        return lambda: len(counter.sandbox.objects(counter.name, kind, status))

    match operation:
        case "start":
            return start(key=new_key()), count("link")
        case "close":
            return counter.closing(counter.link()), count("link", "closed")
        case "capture":
            held = counter.payment(manual_capture=True)
            request = Capture(key=new_key(), payment_id=held.id, amount=10_000, currency="XOF")
            return request, lambda: len(counter.moved("charge"))
        case "cancel":
            held = counter.payment(manual_capture=True)
            return CancelAuthorization(key=new_key(), payment_id=held.id), count("link", "closed")
        case "refund":
            return counter.refunding(counter.payment()), lambda: len(counter.moved("refund"))
        case "recipient":
            return counter.registering(), count("recipient")
    return counter.paying_out(), lambda: len(counter.moved("payout"))


@every_operation
@pytest.mark.parametrize("when", ["before", "after"])
@pytest.mark.parametrize("fault", SILENT_FAULTS)
def test_a_lost_answer_is_unknown_and_an_allowed_resend_acts_once(counter, operation, fault, when):
    request, times_done = prepare(counter, operation)
    counter.sandbox.fault(fault, operation=operation, when=when)
    assert isinstance(counter.send(request), Unknown)
    assert times_done() == (when == "after")
    assert len(counter.sandbox.calls(counter.name, operation)) == 1

    guarded_by_state = not hasattr(counter.rules, f"resend_{operation}")
    if guarded_by_state:
        counter.accepted(request)
        assert times_done() == 1
    elif getattr(counter.rules, f"resend_{operation}"):
        outcome = counter.send(request)
        assert isinstance(outcome, Accepted | Unknown)
        stored_failure = isinstance(outcome, Unknown) and outcome.replayed
        assert times_done() == (0 if stored_failure and when == "before" else 1)


@pytest.mark.parametrize("fault", SILENT_FAULTS)
def test_money_that_moved_unanswered_is_found_by_its_marker(counter, fault):
    payment = counter.payment()
    refund, payout = counter.refunding(payment), counter.paying_out()
    for request in (refund, payout):
        counter.sandbox.fault(fault, operation=request.kind, when="after")
        counter.send(request)
    [refunded], [paid] = counter.refunds(payment), counter.adapter.read_payouts(payout.key)
    assert refunded.marker == ("" if counter.name == "wave" else refund.key)
    assert (refunded.amount, paid.amount, paid.marker) == (refund.amount, 25_000, payout.key)


@every_operation
def test_a_refusal_is_reported_and_does_nothing(counter, operation):
    request, times_done = prepare(counter, operation)
    counter.sandbox.fault("refuse", operation=operation)
    outcome = counter.send(request)
    assert isinstance(outcome, Refused), outcome
    assert outcome.code
    assert times_done() == 0


@every_operation
def test_a_rate_limit_is_not_sent_and_says_how_long_to_wait(counter, operation):
    request, times_done = prepare(counter, operation)
    counter.sandbox.fault("rate_limit", operation=operation, seconds=30)
    outcome = counter.send(request)
    assert (type(outcome), outcome.retry_after_seconds, times_done()) == (NotSent, 30, 0)


@every_operation
def test_nothing_is_sent_past_the_deadline(counter, operation):
    request, times_done = prepare(counter, operation)
    assert isinstance(counter.adapter.send(request, time.monotonic()), NotSent)
    assert (counter.sandbox.calls(counter.name, operation), times_done()) == ([], 0)


@pytest.mark.parametrize("when", ["before", "after"])
@pytest.mark.slow
def test_a_call_that_outlasts_its_time_is_unknown(counter, when):
    request, times_done = prepare(counter, "payout")
    counter.adapter = counter.connect(timeout_seconds=2)
    counter.sandbox.fault("hold", operation="payout", when=when)
    assert isinstance(counter.send(request), Unknown)
    counter.sandbox.wait_held()
    assert times_done() == (when == "after")


@only("stripe", "paystack", "wave")
def test_a_resend_that_overtakes_the_first_send_pays_once(counter):
    request, times_done = prepare(counter, "payout")
    counter.sandbox.fault("hold", operation="payout")
    with ThreadPoolExecutor() as threads:
        first = threads.submit(counter.send, request)
        counter.sandbox.wait_held()
        second = counter.send(request)
        counter.sandbox.release()
    assert {type(first.result()), type(second)} <= {Accepted, Unknown}
    assert times_done() == 1


@only("paystack", "flutterwave", "wave")
def test_a_payout_that_fails_at_once_is_accepted_as_failed(counter):
    request = counter.paying_out()
    counter.sandbox.fault("refuse", operation="payout", when="after")
    assert counter.accepted(request).status == "failed"
    assert counter.moved("payout") == []


@pytest.mark.parametrize("fault", [*SILENT_FAULTS, "rate_limit"])
def test_a_failed_look_up_never_means_absent(counter, fault):
    link, payment = counter.link(), counter.payment()
    counter.sandbox.fault(fault, times=None)
    for look_up in (
        lambda: counter.read(link),
        lambda: counter.adapter.read_payment(payment.id),
        lambda: counter.refunds(payment),
        lambda: counter.adapter.read_refund("1"),
        lambda: counter.adapter.read_payouts(new_key()),
    ):
        with pytest.raises(Unavailable):
            look_up()


def test_an_unknown_payment_status_is_not_money(counter):
    link = counter.link()
    counter.press(link)
    counter.sandbox.fault("unknown_status", times=None)
    found = counter.read(link)
    assert (found.status, found.payments) == ("processing", ())


@pytest.mark.parametrize(
    ("counter", "operation"),
    [
        *((name, "refund") for name in ("stripe", "paystack", "flutterwave")),
        *((name, "payout") for name in ("paystack", "flutterwave", "wave")),
    ],
    indirect=["counter"],
)
def test_an_unknown_status_of_money_going_out_is_pending(counter, operation):
    request, _ = prepare(counter, operation)
    counter.sandbox.fault("unknown_status", operation=operation)
    assert counter.accepted(request).status == "pending"
