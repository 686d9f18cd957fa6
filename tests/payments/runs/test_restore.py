from datetime import timedelta

import pytest

from payments.models import Installation, Payout, PayoutSchedule
from payments.services.actions.runs import schedules
from payments.services.base import clock
from payments.services.ledger.verifying import differences
from tests.payments.books.reading import succeeds
from tests.payments.runs.steps import (
    ask,
    earn,
    lines,
    outcomes,
    paid,
    refuse_payouts,
    run_now,
    sellers_owed,
)
from tests.support.shop import expect


def test_a_forgotten_run_is_found_though_the_balances_have_changed(shop, backup):
    richer, same = sellers_owed(shop, 5000, 6000)
    backup.take()
    # The first seller is paid by a retry. The provider keeps no trace of the refusal before it.
    refuse_payouts(shop)
    first = run_now(shop)
    expect(shop.post(f"payout-runs/{first['id']}/retry"), 202)
    shop.settle(rounds=1)
    backup.restore()
    earn(shop, (richer, 2000), reference="after the restore")

    again = expect(ask(shop), 202)
    assert (again["id"], again["waiting_for"]) == (first["id"], "recovery")
    shop.settle(rounds=2)
    assert shop.cases() == ["restore"]
    succeeds("resume")
    shop.settle(rounds=2)

    assert paid(shop) == [5000, 6000]
    assert outcomes(lines(shop, again)) == {
        richer["id"]: (5000, "already_sent"),
        same["id"]: (6000, "already_sent"),
    }
    assert shop.read(richer)["balances"] == {"XOF": 2000}
    assert (shop.cases(), list(differences())) == ([], [])


@pytest.mark.slow
def test_a_forgotten_payout_that_no_list_showed_is_found_before_the_send(shop, backup):
    (seller,) = sellers_owed(shop, 5000)
    backup.take()
    run_now(shop)
    backup.restore()
    # As if the recovery had ended before the provider's list showed the payout.
    shop.may_be_restored = False
    Installation.objects.all().delete()
    earn(shop, (seller, 2000), reference="after the restore")

    run = run_now(shop)
    assert paid(shop) == [5000]
    assert (run["succeeded"]["amount"], run["to_retry"]["count"]) == (5000, 0)
    assert shop.read(seller)["balances"] == {"XOF": 2000}
    assert (shop.cases(), list(differences())) == ([], [])


@pytest.mark.slow
def test_a_schedule_recognises_the_payouts_of_the_periods_that_were_forgotten(
    shop, backup, monkeypatch
):
    sellers_owed(shop, 5000)
    terms = {"frequency": "daily", "day": 1, "hour": 0, "source": "kofi"}
    schedule = schedules.set_schedule(shop.merchant, "XOF", **terms)
    PayoutSchedule.objects.update(due_at=schedule.due_at - timedelta(days=3))
    backup.take()
    with monkeypatch.context() as earlier:
        yesterday = clock.now() - timedelta(days=1)
        earlier.setattr(clock, "now", lambda: yesterday)
        schedules.start_scheduled_run(schedule.id)
    PayoutSchedule.objects.update(due_at=None)
    shop.settle(rounds=1)
    reference = Payout.objects.get().reference

    backup.restore()
    shop.settle(rounds=2)
    succeeds("resume")
    shop.settle(rounds=2)
    assert (paid(shop), Payout.objects.get().reference, shop.cases()) == ([5000], reference, [])
