import pytest

from payments.services.sync import reconcile_recent_days
from tests.payments.books.reading import reconciled, run, yesterday
from tests.support.shop import PROVIDERS


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_list_that_omits_a_payment_that_we_know_is_not_checked(shop, provider):
    shop.sandbox.configure(list_lag_seconds=60)
    shop.paid_order(provider)
    status, said = run("reconcile", "--from", yesterday())
    assert status == 1
    assert f"{provider} payments: 0 listed, 0 resolved, not checked: the list leaves out" in said
    shop.sandbox.advance(61)
    assert f"{provider} payments: 1 listed, 0 resolved, agrees" in reconciled()


def test_the_nightly_run_gives_a_list_an_hour(shop):
    shop.sandbox.configure(list_lag_seconds=86_400)
    shop.paid_order("flutterwave")
    reconcile_recent_days()
    assert shop.cases() == []
    shop.pass_time(hours=2)
    reconcile_recent_days()
    assert shop.cases() == ["difference"]
