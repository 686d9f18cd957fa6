import pytest

from payments.providers.facts import Fee
from payments.providers.interface import Unavailable
from tests.contracts.counter import around_now


def test_lists_are_followed_to_their_last_page(counter):
    counter.sandbox.configure(page_size=2, fee_bps=100)
    counter.press(counter.link(), "declined")
    payments = [counter.payment(amount) for amount in range(10_000, 15_000, 1000)]
    refunds = [counter.accepted(counter.refunding(payment)) for payment in payments]
    payouts = [counter.accepted(counter.paying_out(amount)) for amount in range(1000, 6000, 1000)]

    def summary(facts, *fields):
        return sorted(
            [getattr(fact, name) for name in ("id", "currency", *fields)] for fact in facts
        )

    adapter, period = counter.adapter, around_now()
    listed = list(adapter.list_payments(*period))
    assert summary(listed, "marker", "received") == summary(payments, "marker", "received")
    assert all(payment.fee == Fee(payment.received // 100, "XOF") for payment in listed)
    assert all(period[0] < payment.occurred_at < period[1] for payment in listed)
    assert summary(adapter.list_refunds(*period), "payment_id", "amount") == summary(
        refunds, "payment_id", "amount"
    )
    assert summary(adapter.list_payouts(*period), "marker", "amount") == summary(
        payouts, "marker", "amount"
    )


def test_what_we_never_asked_for_is_listed_without_a_marker(counter):
    counter.sandbox.stray_payment(counter.name, 7000, "XOF")
    counter.sandbox.dashboard_payout(counter.name, 3000, "XOF")
    [payment] = counter.adapter.list_payments(*around_now())
    [payout] = counter.adapter.list_payouts(*around_now())
    assert (payment.marker, payment.received, payout.marker, payout.amount) == ("", 7000, "", 3000)


def test_a_list_that_breaks_off_is_not_taken_for_whole(counter):
    counter.sandbox.configure(page_size=1)
    counter.payment()
    counter.payment()
    payments = counter.adapter.list_payments(*around_now())
    next(payments)
    counter.sandbox.fault("garbage", operation="list", times=None)
    with pytest.raises(Unavailable):
        list(payments)


def test_a_list_goes_on_from_a_page_that_failed(counter):
    counter.sandbox.configure(page_size=1)
    made = {counter.payment().id for _ in range(2)}
    payments = counter.adapter.list_payments(*around_now())
    first = next(payments)
    counter.sandbox.fault("error", operation="list", times=2)
    assert {first.id, *(payment.id for payment in payments)} == made


@pytest.mark.parametrize("older_scheme", [False, True])
def test_every_webhook_is_authentic_and_leads_to_what_it_announces(
    counter, read_notifications, older_scheme
):
    counter.sandbox.configure(legacy_webhooks=older_scheme, bearer_webhooks=older_scheme)
    link = counter.link()
    counter.press(link, "declined")
    assert not any(notification.announced for notification in read_notifications())
    counter.press(link)
    [payment] = counter.read(link).payments
    counter.accepted(counter.refunding(payment))
    payout = counter.accepted(counter.paying_out())
    counter.settle("refund", "succeeded")
    counter.settle("payout", "succeeded")

    successes = [
        notification
        for notification in read_notifications()
        if notification.announced == "succeeded"
    ]
    subjects = {"payment"} if counter.name == "wave" else {"payment", "refund", "payout"}
    assert {notification.subject for notification in successes} == subjects
    for notification in successes:
        if notification.subject == "payout":
            [found] = counter.adapter.read_payouts(notification.marker, notification.object_id)
            assert (found.id, found.status, notification.marker) == (
                payout.id,
                "succeeded",
                payout.marker,
            )
        else:
            assert notification.payment_id in (payment.id, payment.alias)
            assert notification.subject == "refund" or notification.marker == link.marker
