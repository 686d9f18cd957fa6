"""Each fault, before and after the provider acts, on each operation. The fakes' books judge."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from payments.providers.interface import Unavailable
from payments.providers.outcomes import Accepted, NotSent, Refused, Unknown
from payments.providers.requests import CancelAuthorization
from payonce_contracts.counter import new_key
from payonce_contracts.selection import each, needs, with_payouts


def operations_of(provider):
    rules = provider.rules
    offered = {
        "start": True,
        "close": rules.closes_links,
        "capture": rules.manual_capture,
        "cancel": rules.manual_capture,
        "recipient": rules.needs_recipient,
    }
    return [name for name, is_offered in offered.items() if is_offered] + provider.money_out


def with_a_status(provider):
    return [kind for kind in provider.money_out if kind not in provider.fake.statusless]


every_operation = each("operation", operations_of)
SILENT_FAULTS = ["drop", "error", "unavailable", "garbage"]


def prepare(counter, operation):
    """A request, and a function that counts how often the provider has carried it out."""

    def count(kind, status=None):
        return lambda: len(counter.sandbox.objects(counter.name, kind, status))

    match operation:
        case "start":
            return counter.starting(), count("link")
        case "close":
            return counter.closing(counter.link()), count("link", "closed")
        case "capture":
            held = counter.payment(manual_capture=True)
            return counter.capturing(held, 10_000), lambda: len(counter.moved("charge"))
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
def test_a_refund_that_moved_unanswered_is_found(counter, fault):
    payment = counter.payment()
    request = counter.refunding(payment)
    counter.sandbox.fault(fault, operation="refund", when="after")
    counter.send(request)
    [found] = counter.refunds(payment)
    assert found.amount == request.amount
    # A payment that is refunded only in full has one refund, which needs no marker.
    assert found.marker == request.key or not (found.marker or counter.rules.partial_refunds)


@with_payouts
@pytest.mark.parametrize("fault", SILENT_FAULTS)
def test_a_payout_that_moved_unanswered_is_found_by_its_marker(counter, fault):
    request = counter.paying_out()
    counter.sandbox.fault(fault, operation="payout", when="after")
    counter.send(request)
    [found] = counter.adapter.read_payouts(request.key)
    assert (found.amount, found.marker) == (25_000, request.key)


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
def test_a_call_that_outlasts_its_time_is_unknown(counter, when):
    operation = counter.money_out[-1]
    request, times_done = prepare(counter, operation)
    counter.adapter = counter.connect(timeout_seconds=2)
    counter.sandbox.fault("hold", operation=operation, when=when)
    assert isinstance(counter.send(request), Unknown)
    counter.sandbox.wait_held()
    assert times_done() == (when == "after")


@needs(lambda provider: provider.rules.payouts and provider.rules.resend_payout)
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


@needs(lambda provider: "payout" in with_a_status(provider))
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
        *([lambda: counter.adapter.read_payouts(new_key())] if counter.rules.payouts else []),
    ):
        with pytest.raises(Unavailable):
            look_up()


def test_an_unknown_payment_status_is_not_money(counter):
    link = counter.link()
    counter.press(link)
    counter.sandbox.fault("unknown_status", times=None)
    found = counter.read(link)
    assert (found.status, found.payments) == ("processing", ())


@each("operation", with_a_status)
def test_an_unknown_status_of_money_going_out_is_pending(counter, operation):
    request, _ = prepare(counter, operation)
    counter.sandbox.fault("unknown_status", operation=operation)
    assert counter.accepted(request).status == "pending"
