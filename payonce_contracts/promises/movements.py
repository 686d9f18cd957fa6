"""What else moves a balance. The service books each once by its id, so none may be left out."""

import pytest

from payments.providers.interface import Unavailable
from payonce_contracts.counter import around_now
from payonce_contracts.selection import in_each_currency, needs

with_movements = needs(lambda provider: provider.has_movements)


def listed_movements(counter):
    return list(counter.adapter.list_movements(*around_now()))


@with_movements
@in_each_currency
def test_a_settlement_is_listed_below_zero_in_minor_units(counter, currency):
    counter.sandbox.settlement(counter.name, currency, 1999)
    [fact] = listed_movements(counter)
    start, end = around_now()
    assert (fact.amount, fact.currency, fact.status) == (-1999, currency, "succeeded")
    assert fact.kind in ("settlement", "unknown")
    assert start < fact.occurred_at < end


@with_movements
def test_equal_settlements_keep_their_own_ids_on_every_page_and_after_a_failure(counter):
    counter.sandbox.configure(page_size=2)
    made = [counter.sandbox.settlement(counter.name, counter.currency, 500) for _ in range(3)]
    before = listed_movements(counter)
    ids = sorted({fact.id for fact in before})
    assert len(ids) == len(before) == 3
    can_fail = before[0].kind == "settlement"
    if can_fail:
        counter.sandbox.settlement_status(made[0]["id"], "failed")
    after = listed_movements(counter)
    assert sorted(fact.id for fact in after) == ids
    assert sum(fact.status == "failed" for fact in after) == can_fail


@with_movements
def test_what_another_list_shows_is_no_movement(counter):
    counter.sandbox.configure(fee_bps=100)
    counter.accepted(counter.refunding(counter.payment(10_000), 10_000))
    if counter.rules.payouts:
        counter.accepted(counter.paying_out())
    returned = [("fee", 100)] if counter.fake.refunds_its_fee else []
    assert [(fact.kind, fact.amount) for fact in listed_movements(counter)] == returned


@with_movements
def test_movements_that_cannot_be_read_are_not_an_empty_list(counter):
    with pytest.raises(Unavailable):
        list(counter.with_a_wrong_key().list_movements(*around_now()))
