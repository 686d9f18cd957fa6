import pytest

from payments.providers.facts import Fee
from payonce_contracts.counter import around_now
from payonce_contracts.promises import webhooks
from tests.contracts.choosing import the_four


@the_four
def test_a_listed_payment_has_its_fee(counter):
    counter.sandbox.configure(fee_bps=100)
    counter.payment()
    assert [paid.fee for paid in counter.adapter.list_payments(*around_now())] == [Fee(250, "XOF")]


@the_four
@pytest.mark.parametrize("older_scheme", [False, True])
def test_each_success_is_announced_in_either_scheme(counter, read_notifications, older_scheme):
    counter.sandbox.configure(legacy_webhooks=older_scheme, bearer_webhooks=older_scheme)
    webhooks.test_every_webhook_is_authentic_and_leads_to_what_it_announces(
        counter, read_notifications
    )
    subjects = {told.subject for told in read_notifications() if told.announced == "succeeded"}
    assert subjects == ({"payment"} if counter.name == "wave" else {"payment", "refund", "payout"})
