"""What a restore forgets of the controls on payouts must not let money out."""

import pytest
from django.contrib.auth.models import User

from payments.models import DestinationChange
from payments.services.actions.destinations import refuse_destination
from tests.payments.books.test_reconciling import earning_seller
from tests.payments.books.test_recovery import end_recovery, move
from tests.payments.steps import balance
from tests.support.shop import expect


def test_a_forgotten_refusal_lets_nothing_reach_the_destination(shop, backup):
    seller = earning_seller(shop, "wave")
    move(shop, seller)
    payout = expect(shop.payout(seller, 25_000), 202)
    backup.take()
    finance = User.objects.create(username="fatou")
    refuse_destination(DestinationChange.objects.get(), by=finance, reason="It is not theirs")

    backup.restore()
    end_recovery(shop)
    shop.settle(1, days=2)
    assert (shop.read(payout)["waiting_for"], shop.moved("payout")) == ("new_destination", [])


@pytest.mark.parametrize("provider", ["stripe", "flutterwave", "wave"])
def test_a_payout_made_under_a_forgotten_key_is_not_made_again(shop, backup, provider):
    seller = earning_seller(shop, provider)
    shop.sandbox.configure(balance_unauthorized=True)
    shop.sandbox.set_balance(provider, "XOF", 0)
    payout = expect(shop.payout(seller, 10_000), 202)
    backup.take()
    shop.work()
    shop.sandbox.top_up(provider, "XOF", 50_000)
    shop.settle(2)
    assert shop.moved("payout") == [10_000]

    backup.restore()
    shop.sandbox.forget_keys()
    end_recovery(shop)
    assert (shop.read(payout)["status"], shop.moved("payout")) == ("succeeded", [10_000])
    assert balance(shop, seller) == 15_000
