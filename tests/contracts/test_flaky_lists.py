"""A list makes many calls, so one that fails must not end it."""

from datetime import timedelta

import pytest

from payments.providers.interface import Unavailable
from payonce_contracts.counter import around_now
from tests.contracts.choosing import only


@only("wave")
def test_a_list_outlasts_a_failed_read_of_one_of_its_objects(counter):
    for kind, made in counter.one_of_each().items():
        path = "/payouts/" if kind == "payouts" else "/sessions/"
        counter.sandbox.fault("error", contains=path, times=2)
        assert counter.listed(kind) == [made]
    assert counter.sandbox.fired()["error"] == 6


@only("flutterwave")
def test_refunds_outlast_a_failed_search_for_their_currency(counter):
    made = counter.one_of_each()
    counter.sandbox.fault("error", operation="list", contains="/transactions", times=2)
    assert counter.listed("refunds") == [made["refunds"]]


@only("wave")
def test_a_list_waits_as_long_as_it_is_asked_to(counter):
    payment = counter.payment()
    counter.sandbox.fault("rate_limit", operation="read", seconds=3)
    assert counter.listed("payments") == [payment.id]
    refused, granted = counter.sandbox.calls(operation="read")[-2:]
    assert (refused["status"], granted["status"]) == (429, 200)
    assert granted["at"] - refused["at"] >= 3


@only("stripe", "paystack", "flutterwave")
def test_a_look_up_that_someone_may_be_waiting_for_fails_at_once(counter):
    payment = counter.payment()
    counter.sandbox.fault("error", operation="list")
    with pytest.raises(Unavailable):
        counter.adapter.read_refunds(payment.id, payment.alias)


@only("wave")
def test_an_old_day_that_cannot_be_read_does_not_hide_today(counter):
    payment = counter.payment()
    start, end = around_now()
    start -= timedelta(days=3)
    counter.sandbox.fault("error", operation="list", contains=f"{start:%Y-%m-%d}", times=None)
    payments = counter.adapter.list_payments(start, end)
    assert next(payments).id == payment.id
    with pytest.raises(Unavailable):
        next(payments)
