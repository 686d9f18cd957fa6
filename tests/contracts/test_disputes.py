import pytest

from payments.providers.interface import LookUpNotAllowed, Unavailable
from tests.contracts.counter import around_now, only

with_disputes = only("stripe", "paystack", "flutterwave")
with_optional_lists = only("paystack", "flutterwave")


def disputes(counter, payment):
    return counter.adapter.read_disputes(payment.id, payment.alias)


def test_the_rules_say_who_reports_disputes(counter):
    assert counter.rules.reports_disputes == (counter.name != "wave")
    assert disputes(counter, counter.payment()) == []


@pytest.mark.parametrize(("amount", "currency"), [(10_007, "XOF"), (1999, "GHS")])
@with_disputes
def test_a_dispute_is_followed_to_its_end(counter, amount, currency):
    payment = counter.payment(25_000, currency)
    held_at_once = counter.name != "paystack"
    for status, withdrawn in [("open", held_at_once), ("won", False), ("lost", True)]:
        made = counter.sandbox.dispute(payment.id, status, amount)
        [dispute] = disputes(counter, payment)
        assert (dispute.id, dispute.status, dispute.withdrawn) == (made["id"], status, withdrawn)
        assert (dispute.amount, dispute.currency, dispute.inquiry) == (amount, currency, False)
        assert dispute.payment_id in (payment.id, payment.alias)
        assert around_now()[0] < dispute.occurred_at < around_now()[1]
        assert counter.adapter.read_disputes(payment.id) == [dispute]
        assert list(counter.adapter.list_disputes(*around_now())) == [dispute]


@with_disputes
def test_finding_that_a_payment_has_no_dispute_takes_one_call(counter):
    payment = counter.payment()
    counter.sandbox.dispute(counter.payment().id)
    calls = len(counter.sandbox.calls())
    assert disputes(counter, payment) == []
    assert len(counter.sandbox.calls()) == calls + 1


@with_disputes
def test_a_payment_shows_its_open_dispute_only_where_the_rules_say_so(counter):
    payment = counter.payment()
    counter.sandbox.dispute(payment.id)
    assert counter.adapter.read_payment(payment.id).touched == counter.rules.marks_disputes


@with_disputes
def test_the_list_lags_pages_and_outlasts_a_failure(counter):
    payments = [counter.payment() for _ in range(3)]
    counter.sandbox.configure(page_size=2, list_lag_seconds=600)
    made = {counter.sandbox.dispute(payment.id)["id"] for payment in payments}
    assert disputes(counter, payments[0]) == []
    counter.sandbox.advance(600)
    counter.sandbox.fault("error", operation="list", times=2)
    assert {dispute.id for dispute in counter.adapter.list_disputes(*around_now())} == made


@pytest.mark.parametrize("fault", ["error", "garbage", "drop"])
@with_disputes
def test_a_failed_look_up_is_neither_empty_nor_final(counter, fault):
    payment = counter.payment()
    counter.sandbox.fault(fault, operation="list", times=None)
    with pytest.raises(Unavailable) as raised:
        disputes(counter, payment)
    assert not isinstance(raised.value, LookUpNotAllowed)


@with_disputes
def test_an_unknown_status_is_open(counter):
    payment = counter.payment()
    counter.sandbox.dispute(payment.id, "won")
    counter.sandbox.fault("unknown_status", operation="list")
    assert [(each.status, each.inquiry) for each in disputes(counter, payment)] == [("open", False)]


@with_optional_lists
def test_an_account_that_may_not_read_disputes_is_not_told_that_it_has_none(counter):
    payment = counter.payment()
    counter.sandbox.configure(dispute_list_unauthorized=True)
    with pytest.raises(LookUpNotAllowed):
        disputes(counter, payment)
    with pytest.raises(LookUpNotAllowed):
        list(counter.adapter.list_disputes(*around_now()))


@with_optional_lists
def test_a_wrong_key_is_not_taken_for_a_list_that_is_closed_for_good(counter):
    payment = counter.payment()
    with pytest.raises(Unavailable, match="credentials") as raised:
        counter.connect(secret_key="sk_test_wrong").read_disputes(payment.id, payment.alias)
    assert not isinstance(raised.value, LookUpNotAllowed)


@with_disputes
def test_a_dispute_event_names_the_dispute_and_its_payment(counter, read_notifications):
    payment = counter.payment()
    made = counter.sandbox.dispute(payment.id, "lost", 10_000)
    told = [each for each in read_notifications() if each.subject == "dispute"]
    # Flutterwave's event names no currency, without which its amount cannot be read.
    amount = 0 if counter.name == "flutterwave" else 10_000
    assert {(n.object_id, n.announced, n.amount) for n in told} == {(made["id"], "", amount)}
    assert all(each.payment_id in (payment.id, payment.alias) for each in told)


@pytest.mark.parametrize(("ending", "inquiry"), [("won", True), ("open", False)])
@only("stripe")
def test_an_inquiry_leaves_the_payment_refundable(counter, ending, inquiry):
    payment = counter.payment()
    counter.sandbox.dispute(payment.id, "inquiry")
    [dispute] = disputes(counter, payment)
    assert (dispute.status, dispute.inquiry, dispute.withdrawn) == ("open", True, False)
    counter.accepted(counter.refunding(payment))
    counter.sandbox.dispute(payment.id, ending)
    [dispute] = disputes(counter, payment)
    assert (dispute.status, dispute.inquiry, dispute.withdrawn) == (ending, inquiry, not inquiry)


@pytest.mark.parametrize("way", ["named", "unnamed"])
@only("paystack")
def test_a_part_is_accepted_and_may_be_listed_as_a_refund_too(counter, way):
    counter.sandbox.configure(lost_dispute_as_refund=way)
    payment = counter.payment()
    counter.sandbox.dispute(payment.id)
    assert [dispute.amount for dispute in disputes(counter, payment)] == [25_000]
    counter.sandbox.dispute(payment.id, "lost", 10_000)
    [dispute], [refund] = disputes(counter, payment), counter.refunds(payment)
    assert (dispute.amount, refund.amount, refund.marker) == (10_000, 10_000, "")
    assert refund.dispute_id == (dispute.id if way == "named" else "")
    assert counter.adapter.read_disputes(payment.alias) == [dispute]
