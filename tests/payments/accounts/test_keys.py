import pytest
from django.core import checks

from payments.models import AccountKey, Payment
from tests.payments.books.reading import run, yesterday
from tests.payments.steps import shared
from tests.support.shop import PROVIDERS, expect


@pytest.mark.parametrize("provider", PROVIDERS)
def test_another_accounts_key_never_passes_for_not_found(
    shop, set_account, elsewhere, settings, provider
):
    order, ours = shop.paid_order(provider), settings.PAYONCE_PROVIDERS
    refund = expect(shop.refund(order), 202)
    set_account(provider, elsewhere)
    shop.settle(1)
    status, said = run("reconcile", "--provider", provider, "--from", yesterday())
    assert (status, "belongs to another account" in said) == (1, True)
    assert (shop.read(refund)["status"], shop.cases()) == ("pending", ["attention"])
    assert [call for call in elsewhere.calls() if call["method"] != "GET"] == []

    settings.PAYONCE_PROVIDERS = ours
    shop.settle(3, minutes=10)
    assert (shop.moved("refund"), shop.cases()) == ([25_000], [])


def test_a_new_key_of_the_same_account_is_checked_once(shop):
    order = shop.paid_order("wave")
    AccountKey.objects.update(fingerprint="that of the key before")
    expect(shop.refund(order), 202)
    shop.settle(1)
    assert (shop.moved("refund"), shop.cases()) == ([25_000], [])
    calls = len(shop.sandbox.calls())
    shop.link(shop.order(), "wave")
    assert len(shop.sandbox.calls()) == calls + 1


def test_a_key_from_before_keys_were_recorded_is_checked_too(shop, set_account, elsewhere):
    shop.paid_order("wave")
    AccountKey.objects.all().delete()
    set_account("wave", elsewhere)
    assert "belongs to another account" in run("doctor")[1]
    expect(shop.checkout(shop.order(), "wave"), 503, "provider_unavailable")
    assert elsewhere.links() == []


def test_one_account_under_two_names_books_a_payment_once(shop, set_account):
    set_account("stripe_eu", shop.sandbox)
    shop.paid_order("stripe")
    run("reconcile", "--from", yesterday())
    shop.settle(1)
    assert (Payment.objects.count(), shop.moved("refund"), shop.cases()) == (1, [], ["attention"])


def test_one_key_under_two_names_is_refused(shop, set_account):
    set_account("wave_ci", shop.sandbox)
    assert "payments.E003" in [error.id for error in checks.run_checks()]


def test_a_first_payout_of_unknown_outcome_is_not_resent_under_an_unproven_key(
    shop, set_account, elsewhere, settings
):
    seller, ours = shop.seller("wave"), settings.PAYONCE_PROVIDERS
    shop.paid_order("stripe", splits=shared(seller))
    payout = expect(shop.payout(seller, 10_000), 202)
    shop.sandbox.fault("drop", operation="payout", when="after")
    shop.work()
    set_account("wave", elsewhere)
    shop.settle(2, minutes=3)
    assert (elsewhere.calls(operation="payout"), shop.cases()) == ([], ["unknown_outcome"])

    settings.PAYONCE_PROVIDERS = ours
    shop.settle(1, minutes=10)
    assert (shop.read(payout)["status"], shop.moved("payout")) == ("succeeded", [10_000])
