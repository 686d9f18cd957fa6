"""A marker derives from a reference, so after a restore two accounts can both have used it."""

import pytest

from payments.models import Payment
from tests.payments.books.conftest import backup as backup
from tests.payments.books.reading import run, succeeds, yesterday
from tests.payments.steps import balance, shared
from tests.support.shop import expect

pytestmark = pytest.mark.slow


@pytest.mark.usefixtures("no_destination_wait")
def test_a_payout_forgotten_at_one_account_is_not_paid_again_at_the_other(
    shop, set_account, elsewhere, backup
):
    set_account("wave_ci", elsewhere)
    seller = shop.seller("wave")
    shop.paid_order(splits=shared(seller))
    backup.take()
    moved = {"provider": "wave_ci", "destination": {"mobile": "+2250707070707"}}
    expect(shop.post(f"sellers/{seller['id']}", moved), 200)
    expect(shop.payout(seller, 10_000, reference="june"), 202)
    shop.work()

    backup.restore()
    expect(shop.payout(seller, 10_000, reference="june"), 202)
    shop.settle(1)
    run("resume")
    shop.settle(2)
    assert ([row["amount"] for row in elsewhere.movements()], shop.moved("payout")) == (
        [10_000],
        [],
    )
    assert shop.ledger()["provider:wave_ci"] == -10_000
    assert balance(shop, seller) == 15_000


@pytest.mark.parametrize("provider", ["wave", "paystack"])
def test_a_payment_forgotten_at_one_account_pays_its_order(
    shop, set_account, elsewhere, backup, provider
):
    set_account(f"{provider}_ci", elsewhere)
    order = shop.order()
    backup.take()
    shop.pay(shop.link(order, provider))

    backup.restore()
    shop.link(order, f"{provider}_ci")
    shop.settle(1)
    succeeds("resume")
    assert (shop.read(order)["status"], shop.cases()) == ("paid", [])
    assert shop.ledger()[f"provider:{provider}"] == 25_000


def test_one_account_under_two_names_books_once_whichever_name_sees_it_first(shop, set_account):
    set_account("stripe_eu", shop.sandbox)
    seller = shop.seller("stripe", payouts="automatic")
    shop.sandbox.pay(shop.link(shop.order(splits=shared(seller)), "stripe"))
    shop.sandbox.fault("drop", operation="payout", when="after")
    for _ in range(2):
        run("reconcile", "--provider", "stripe_eu", "--from", yesterday())
        shop.deliver()
        shop.work()
    shop.settle(1)
    assert (Payment.objects.get().provider, shop.moved("payout")) == ("stripe", [25_000])
    assert (balance(shop, seller), shop.cases()) == (0, ["attention"])
