import pytest

from payments.providers.outcomes import Refused
from payonce_contracts.counter import around_now
from tests.contracts.choosing import only, the_four

both_flows = pytest.mark.parametrize("flow", ["hosted", "embedded"])


@only("stripe", "paystack", "wave")
def test_closing_a_paid_link_is_refused(counter):
    link = counter.link()
    counter.press(link)
    assert isinstance(counter.send(counter.closing(link)), Refused)


@only("stripe")
@both_flows
def test_a_customer_who_left_in_mid_authentication_can_be_shut_out(counter, flow):
    link = counter.link(flow=flow)
    counter.press(link, "authenticating")
    assert counter.read(link).status == "processing"
    assert counter.accepted(counter.closing(link)).status == "closed"
    assert (counter.read(link).status, counter.read(link).payments) == ("closed", ())


@only("flutterwave")
def test_a_link_paid_twice_has_two_payments(counter):
    counter.sandbox.configure(second_payment=True, lists_by_reference=True)
    link = counter.link()
    counter.press(link)
    counter.press(link)
    assert len({payment.id for payment in counter.read(link).payments}) == 2


@only("paystack")
def test_a_link_that_is_reversed_without_being_paid_is_no_payment(counter):
    link = counter.link()
    counter.sandbox.reverse_unpaid(link.url)
    found = counter.read(link)
    assert (found.status, found.payments, bool(found.attention)) == ("closed", (), True)
    assert counter.adapter.read_payment(link.id) is None
    assert list(counter.adapter.list_payments(*around_now())) == []


@the_four
def test_a_decline_has_a_code(counter):
    link = counter.link()
    counter.press(link, "declined")
    assert counter.read(link).decline_code
