import pytest

from payments.providers.interface import LookUpNotAllowed, Unavailable
from payonce_contracts.counter import around_now
from tests.contracts.choosing import only

with_optional_lists = only("paystack", "flutterwave")


@with_optional_lists
def test_an_account_that_may_not_read_disputes_is_not_told_that_it_has_none(counter):
    payment = counter.payment()
    counter.sandbox.configure(dispute_list_unauthorized=True)
    with pytest.raises(LookUpNotAllowed):
        counter.disputes(payment)
    with pytest.raises(LookUpNotAllowed):
        list(counter.adapter.list_disputes(*around_now()))


@with_optional_lists
def test_a_wrong_key_is_not_taken_for_a_list_that_is_closed_for_good(counter):
    payment = counter.payment()
    with pytest.raises(Unavailable, match="credentials") as raised:
        counter.with_a_wrong_key().read_disputes(payment.id, payment.alias)
    assert not isinstance(raised.value, LookUpNotAllowed)


@pytest.mark.parametrize(("ending", "inquiry"), [("won", True), ("open", False)])
@only("stripe")
def test_an_inquiry_leaves_the_payment_refundable(counter, ending, inquiry):
    payment = counter.payment()
    counter.sandbox.dispute(payment.id, "inquiry")
    [dispute] = counter.disputes(payment)
    assert (dispute.status, dispute.inquiry, dispute.withdrawn) == ("open", True, False)
    counter.accepted(counter.refunding(payment))
    counter.sandbox.dispute(payment.id, ending)
    [dispute] = counter.disputes(payment)
    assert (dispute.status, dispute.inquiry, dispute.withdrawn) == (ending, inquiry, not inquiry)


@pytest.mark.parametrize("way", ["named", "unnamed"])
@only("paystack")
def test_a_part_is_accepted_and_may_be_listed_as_a_refund_too(counter, way):
    counter.sandbox.configure(lost_dispute_as_refund=way)
    payment = counter.payment()
    counter.sandbox.dispute(payment.id)
    assert [dispute.amount for dispute in counter.disputes(payment)] == [25_000]
    counter.sandbox.dispute(payment.id, "lost", 10_000)
    [dispute], [refund] = counter.disputes(payment), counter.refunds(payment)
    assert (dispute.amount, refund.amount, refund.marker) == (10_000, 10_000, "")
    assert refund.dispute_id == (dispute.id if way == "named" else "")
    assert counter.adapter.read_disputes(payment.alias) == [dispute]


@only("stripe", "paystack", "flutterwave")
def test_a_dispute_event_has_its_amount_where_it_names_a_currency(counter, read_notifications):
    counter.sandbox.dispute(counter.payment().id, "lost", 10_000)
    amounts = {each.amount for each in read_notifications() if each.subject == "dispute"}
    assert amounts == {0 if counter.name == "flutterwave" else 10_000}
