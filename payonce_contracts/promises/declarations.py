"""What an adapter and its fake say of themselves."""

import dataclasses
import re

import pytest

from payments.money import DIGITS, MAX_AMOUNT
from payments.providers.destinations import BadDestination
from payments.providers.methods import KINDS
from payments.providers.outcomes import Refused
from payments.providers.requests import SendPayout
from payonce_contracts.counter import new_key
from payonce_contracts.selection import with_payouts


def test_the_adapter_and_the_fake_name_the_same_variables(counter):
    endings = dataclasses.asdict(counter.adapter_class.variables)
    assert endings.pop("default_api_url").startswith("https://")
    assert endings == {purpose: getattr(counter.fake.keys, purpose) for purpose in endings}


def test_a_made_up_key_is_not_live(counter):
    assert not counter.adapter.live
    assert not re.search(counter.fake.keys.live_pattern, counter.adapter.account.secret_key)


def test_the_rules_stay_within_the_money_that_we_can_count(counter):
    for currency, limits in [*counter.rules.payments.items(), *counter.rules.payouts.items()]:
        assert currency in DIGITS
        assert 0 < limits.minimum < limits.maximum <= MAX_AMOUNT


def test_the_payment_page_has_a_method_to_offer(counter):
    assert all(method.kind in KINDS for method in counter.rules.methods)
    assert any(counter.currency in method.currencies for method in counter.rules.methods)


def test_the_rules_claim_what_the_fake_does(counter):
    rules, fake = counter.rules, counter.fake
    assert rules.reports_disputes == fake.has_disputes
    assert rules.partial_refunds == fake.partial_refunds
    assert bool(rules.payouts) == bool(fake.destination(1))


@with_payouts
def test_a_destination_has_labelled_fields_and_one_spelling(counter):
    adapter, fields = counter.adapter, counter.rules.destination
    assert all(text.en and text.fr for field in fields for text in (field.label, field.hint))
    clean = adapter.clean_destination(counter.fake.destination(1))
    assert adapter.clean_destination({name: f" {text} " for name, text in clean.items()}) == clean
    assert adapter.clean_destination(counter.fake.destination(2)) != clean
    adapter.check_payable(clean, counter.currency)
    for bad in ({}, {**clean, "no_such_field": "1"}):
        with pytest.raises(BadDestination):
            adapter.clean_destination(bad)


def test_a_seller_is_paid_only_where_the_rules_declare_payouts(counter):
    if counter.rules.payouts:
        counter.accepted(counter.paying_out())
    else:
        with pytest.raises(BadDestination):
            counter.adapter.clean_destination({})
        terms = {"amount": 25_000, "currency": counter.currency, "name": "Shop", "destination": {}}
        assert isinstance(counter.send(SendPayout(key=new_key(), **terms)), Refused)
    sent = 1 if counter.rules.payouts else 0
    assert len(counter.listed("payouts")) == len(counter.moved("payout")) == sent
