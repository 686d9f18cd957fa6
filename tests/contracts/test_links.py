import pytest

from payments.providers.interface import Unavailable
from payments.providers.outcomes import NotSent, Refused
from payments.providers.requests import CancelAuthorization, Capture
from tests.contracts.counter import around_now, new_key, only
from tests.payments.providers.scripted import start

closing_providers = only("stripe", "flutterwave", "wave")
both_flows = pytest.mark.parametrize("flow", ["hosted", "embedded"])


def test_a_link_stays_open_through_a_decline_and_is_then_paid_once(counter):
    key = new_key()
    link = counter.accepted(start(key=key))
    untouched = counter.read(link)
    counter.press(link, "declined")
    declined = counter.read(link)
    counter.press(link)
    [payment] = counter.read(link).payments

    assert (untouched.status, untouched.decline_code, untouched.payments) == ("open", "", ())
    assert (declined.status, bool(declined.decline_code), declined.payments) == ("open", True, ())
    assert (link.marker, payment.marker, payment.status) == (key, key, "succeeded")
    assert not payment.live
    assert counter.adapter.read_payment(payment.id) == payment
    assert counter.moved("charge") == [(25_000, "XOF")]


@only("stripe", "paystack", "flutterwave")
def test_a_payment_in_progress_is_not_money(counter):
    link = counter.link()
    counter.press(link, "processing")
    assert (counter.read(link).status, counter.read(link).payments) == ("processing", ())


def test_what_was_never_made_is_absent(counter):
    link = counter.adapter.read_link(new_key(), "")
    assert link is None or link.payments == ()
    assert counter.adapter.read_payment("pi_0" if counter.name == "stripe" else "404") is None
    assert counter.adapter.read_payouts(new_key()) == []


@closing_providers
def test_a_closed_link_takes_no_money_and_closing_can_be_repeated(counter):
    link = counter.link()
    request = counter.closing(link)
    assert counter.accepted(request).status == counter.accepted(request).status == "closed"
    assert not counter.press(link)
    assert counter.moved("charge") == []


@only("stripe", "paystack", "wave")
def test_closing_a_paid_link_is_refused(counter):
    link = counter.link()
    counter.press(link)
    assert isinstance(counter.send(counter.closing(link)), Refused)


@only("stripe")
@both_flows
def test_closing_never_releases_an_authorization(counter, flow):
    link = counter.link(flow=flow, manual_capture=True)
    counter.press(link)
    assert isinstance(counter.send(counter.closing(link)), Refused)
    assert [payment.status for payment in counter.read(link).payments] == ["authorized"]


@only("stripe")
@both_flows
def test_a_customer_who_left_in_mid_authentication_can_be_shut_out(counter, flow):
    link = counter.link(flow=flow)
    counter.press(link, "authenticating")
    assert counter.read(link).status == "processing"
    assert counter.accepted(counter.closing(link)).status == "closed"
    assert (counter.read(link).status, counter.read(link).payments) == ("closed", ())


@only("stripe")
@both_flows
def test_a_part_capture_is_repeatable_and_excludes_a_cancellation(counter, flow):
    held = counter.payment(flow=flow, manual_capture=True)
    assert (held.status, held.received, counter.moved("charge")) == ("authorized", 0, [])
    capture = Capture(key=new_key(), payment_id=held.id, amount=10_000, currency="XOF")
    for taken in (counter.accepted(capture), counter.accepted(capture)):
        assert (taken.status, taken.asked, taken.received) == ("succeeded", 25_000, 10_000)
    assert isinstance(counter.send(CancelAuthorization(key=new_key(), payment_id=held.id)), Refused)
    assert counter.moved("charge") == [(10_000, "XOF")]


@only("stripe")
def test_a_lapsed_authorization_is_canceled_and_cannot_be_captured(counter):
    held = counter.payment(manual_capture=True)
    counter.sandbox.advance(8 * 86_400)
    assert counter.adapter.read_payment(held.id).status == "canceled"
    capture = Capture(key=new_key(), payment_id=held.id, amount=25_000, currency="XOF")
    assert isinstance(counter.send(capture), Refused)


@only("flutterwave")
def test_a_link_paid_twice_has_two_payments(counter):
    counter.sandbox.configure(second_payment=True, lists_by_reference=True)
    link = counter.link()
    counter.press(link)
    counter.press(link)
    assert len({payment.id for payment in counter.read(link).payments}) == 2


def test_a_wrong_key_fails_the_check_and_sends_nothing(counter):
    counter.adapter.check_credentials()
    counter.adapter = counter.connect(secret_key="sk_test_wrong")
    with pytest.raises(Unavailable, match="credentials"):
        counter.adapter.check_credentials()
    assert isinstance(counter.send(start()), NotSent)


@only("paystack")
def test_a_link_that_is_reversed_without_being_paid_is_no_payment(counter):
    link = counter.link()
    counter.sandbox.reverse_unpaid(link.url)
    found = counter.read(link)
    assert (found.status, found.payments, bool(found.attention)) == ("closed", (), True)
    assert counter.adapter.read_payment(link.id) is None
    assert list(counter.adapter.list_payments(*around_now())) == []
