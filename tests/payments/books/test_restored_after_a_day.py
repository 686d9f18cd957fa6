"""The controls on payouts hold after the restore of a backup that is more than a day old."""

from datetime import timedelta

from django.contrib.auth.models import User
from django.db.models import F

from payments.models import DestinationChange, Installation
from payments.services.actions.approvals import set_approval_limit
from payments.services.actions.destinations import refuse_destination
from tests.payments.books.test_reconciling import earning_seller
from tests.payments.books.test_recovery import end_recovery
from tests.payments.steps import BY
from tests.support.shop import expect


def move_to(shop, seller, mobile):
    expect(shop.post(f"sellers/{seller['id']}", {"destination": {"mobile": mobile}}), 200)


def test_a_forgotten_send_of_an_old_payout_counts_in_the_day(shop, backup):
    set_approval_limit("XOF", 10_000, **BY)
    seller = earning_seller(shop, "wave")
    expect(shop.payout(seller, 6000), 202)
    shop.pass_time(hours=25)
    backup.take()
    shop.work()

    backup.restore()
    end_recovery(shop)
    second = expect(shop.payout(seller, 6000), 202)
    shop.work()
    assert (shop.read(second)["waiting_for"], shop.moved("payout")) == ("approval", [6000])


def test_a_change_before_the_first_sweep_does_not_clear_the_one_that_waited(shop, backup):
    seller, refused = earning_seller(shop, "wave"), "+221770009991"
    move_to(shop, seller, refused)
    payout = expect(shop.payout(seller, 10_000), 202)
    backup.take()
    finance = User.objects.create(username="fatou")
    refuse_destination(DestinationChange.objects.get(), by=finance, reason="It is not theirs")

    backup.restore()
    shop.pass_time(hours=25)
    Installation.objects.update(heartbeat_at=F("heartbeat_at") - timedelta(hours=25))
    move_to(shop, seller, "+221770009992")
    end_recovery(shop)
    assert shop.read(payout)["failure_code"] == "destination_not_approved"
    # Nor does going back to it pass for a return to a trusted one.
    move_to(shop, seller, refused)
    assert expect(shop.payout(seller, 10_000), 202)["waiting_for"] == "new_destination"
    assert shop.moved("payout") == []
