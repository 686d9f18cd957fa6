"""Starting a payment, reading it, closing its link and capturing it."""

import pytest

from payments.providers.interface import Unavailable
from payments.providers.outcomes import NotSent, Refused
from payments.providers.requests import CancelAuthorization
from payonce_contracts.counter import new_key
from payonce_contracts.selection import each, needs

with_manual_capture = needs(lambda provider: provider.rules.manual_capture)
in_each_flow = each("flow", lambda provider: sorted(provider.rules.flows))


def test_a_payment_in_progress_is_not_money(counter):
    link = counter.link()
    counter.press(link, "processing")
    status = "processing" if counter.rules.shows_payments_in_progress else "open"
    assert (counter.read(link).status, counter.read(link).payments) == (status, ())


def test_what_was_never_made_is_absent(counter):
    well_formed_id = counter.payment().id
    counter.sandbox.reset(wipe=True)
    link = counter.adapter.read_link(new_key(), "")
    assert link is None or link.payments == ()
    assert counter.adapter.read_payment(well_formed_id) is None
    assert counter.adapter.read_payouts(new_key()) == []


def test_a_link_stays_open_through_a_decline_and_is_then_paid_once(counter):
    key = new_key()
    link = counter.accepted(counter.starting(key=key))
    untouched = counter.read(link)
    counter.press(link, "declined")
    declined = counter.read(link)
    counter.press(link)
    [payment] = counter.read(link).payments

    assert (untouched.status, untouched.decline_code, untouched.payments) == ("open", "", ())
    assert (declined.status, declined.payments) == ("open", ())
    assert (link.marker, payment.marker, payment.status) == (key, key, "succeeded")
    assert not payment.live
    assert counter.adapter.read_payment(payment.id) == payment
    assert counter.moved("charge") == [(25_000, counter.currency)]


@needs(lambda provider: provider.rules.closes_links)
def test_a_closed_link_takes_no_money_and_closing_can_be_repeated(counter):
    link = counter.link()
    request = counter.closing(link)
    assert counter.accepted(request).status == counter.accepted(request).status == "closed"
    assert not counter.press(link)
    assert counter.moved("charge") == []


@with_manual_capture
@in_each_flow
def test_closing_never_releases_an_authorization(counter, flow):
    link = counter.link(flow=flow, manual_capture=True)
    counter.press(link)
    assert isinstance(counter.send(counter.closing(link)), Refused)
    assert [payment.status for payment in counter.read(link).payments] == ["authorized"]


@with_manual_capture
@in_each_flow
def test_a_part_capture_is_repeatable_and_excludes_a_cancellation(counter, flow):
    held = counter.payment(flow=flow, manual_capture=True)
    assert (held.status, held.received, counter.moved("charge")) == ("authorized", 0, [])
    capture = counter.capturing(held, 10_000)
    for taken in (counter.accepted(capture), counter.accepted(capture)):
        assert (taken.status, taken.asked, taken.received) == ("succeeded", 25_000, 10_000)
    assert isinstance(counter.send(CancelAuthorization(key=new_key(), payment_id=held.id)), Refused)
    assert counter.moved("charge") == [(10_000, counter.currency)]


@with_manual_capture
def test_a_lapsed_authorization_is_canceled_and_cannot_be_captured(counter):
    held = counter.payment(manual_capture=True)
    counter.sandbox.advance(8 * 86_400)
    assert counter.adapter.read_payment(held.id).status == "canceled"
    capture = counter.capturing(held, 25_000)
    assert isinstance(counter.send(capture), Refused)


def test_a_wrong_key_fails_the_check_and_sends_nothing(counter):
    counter.adapter.check_credentials()
    counter.adapter = counter.with_a_wrong_key()
    with pytest.raises(Unavailable, match="credentials"):
        counter.adapter.check_credentials()
    assert isinstance(counter.send(counter.starting()), NotSent)
