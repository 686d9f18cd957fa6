import pytest

from payments.providers.interface import LookUpNotAllowed
from payments.providers.outcomes import Refused
from payonce_contracts.counter import around_now
from payonce_contracts.promises import money_out
from tests.contracts.choosing import only

BANK = {"type": "nuban", "bank_code": "058", "account_number": "0123456789"}


@only("paystack")
def test_a_reference_finds_the_payment_and_its_refunds(counter):
    payment = counter.payment()
    refund = counter.accepted(counter.refunding(payment))
    assert counter.adapter.read_payment(payment.alias).id == payment.id
    assert [found.id for found in counter.adapter.read_refunds(payment.alias, "")] == [refund.id]


@only("wave")
def test_a_refund_without_an_id_has_the_same_one_in_the_statement(counter):
    payment = counter.payment()
    refund = counter.accepted(counter.refunding(payment))
    assert [(found.id, found.marker) for found in counter.refunds(payment)] == [(refund.id, "")]
    with pytest.raises(LookUpNotAllowed):
        counter.adapter.read_refunds(payment.id, "")


@only("wave")
def test_a_bounded_search_says_when_it_stopped_short(counter):
    counter.sandbox.configure(page_size=2)
    refunded, kept = counter.payment(), counter.payment()
    refund = counter.accepted(counter.refunding(refunded))
    counter.payment()

    def search(payment, most_rows):
        found = counter.connect().search_refunds(payment.id, "", *around_now(), most_rows)
        return [each.id for each in found]

    assert search(refunded, 3) == search(refunded, None) == [refund.id]
    assert search(kept, 4) == search(kept, None) == []
    for payment, most_rows in [(refunded, 2), (kept, 3), (kept, 0)]:
        with pytest.raises(LookUpNotAllowed):
            search(payment, most_rows)


@only("paystack")
def test_the_least_payout_is_the_one_that_the_rules_declare(counter):
    least = counter.rules.payouts["NGN"].minimum
    assert isinstance(counter.send(counter.paying_out(least - 1, "NGN", BANK)), Refused)
    counter.accepted(counter.paying_out(least, "NGN", BANK))
    assert counter.sandbox.calls(operation="payout")[-1]["body"]["amount"] == 10_000


@only("stripe", "paystack", "flutterwave")
def test_only_flutterwave_may_revive_a_failed_refund(counter):
    payment = counter.payment()
    counter.accepted(counter.refunding(payment))
    counter.settle("refund", "failed")
    assert [each.may_revive for each in counter.refunds(payment)] == [counter.name == "flutterwave"]


@only("flutterwave")
def test_word_of_a_duplicate_is_no_refusal_even_where_we_never_resend(counter):
    money_out.test_another_amount_under_a_used_key_is_neither_paid_nor_refused(counter)
