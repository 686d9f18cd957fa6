"""The recovery's page, its banner on the home page, and ending it."""

import pytest

from payments.models import History, Installation, Recovery
from payments.services.actions.pause import pause
from tests.backoffice.restores import backup as backup
from tests.backoffice.restores import forget_a_payout, lose_the_refund_list
from tests.backoffice.staff import page_of
from tests.payments.books.test_recovery import restart
from tests.support.shop import expect


@pytest.fixture
def restored(shop, backup, viewer, operator, finance):
    """The staff come first, so that the backup has them."""
    return forget_a_payout(shop, backup)


def page(name="change"):
    return page_of("recovery", Recovery.objects.get().id, name)


def is_open():
    return Recovery.objects.get().ended_at is None


def test_the_home_page_tells_a_restart_from_a_restore(shop, backup, viewer):
    assert "See what was found" not in viewer.read("/admin/")
    restart()
    shop.work()
    assert "Catching up with the providers" in viewer.read("/admin/")
    Installation.objects.update(lineage="another")
    shop.work()
    assert "The database has been restored" in viewer.read("/admin/")
    assert f'href="{page()}"' in viewer.get("/admin/").text


def test_the_page_shows_what_was_found_and_what_will_leave(shop, restored, viewer):
    text = viewer.read(page())
    assert "waiting for the shop to repeat its request · 1 (9 000" in text
    assert "Found, and matched · 1 (25 000" in text
    assert "To be sent when the recovery ends · 1 (500" in text

    expect(shop.payout(restored, 9000, reference="weekly"), 200)
    text = viewer.read(page())
    assert "repeat its request" not in text
    assert "Found, and matched · 2 (34 000" in text


def test_only_finance_ends_it_and_sees_first_what_will_leave(
    shop, restored, viewer, operator, finance
):
    form = finance.open(page("end_recovery"))
    for staff in (viewer, operator):
        assert "End the recovery" not in staff.read(page())
        assert staff.client.post(form, {"reason": "Mine"}).status_code == 403
    text = finance.read(page("end_recovery"))
    assert "Refunds and payouts that will be sent: 1 (500" in text
    assert "the shop has not repeated: 1 (9 000" in text
    assert "This field is required" in finance.submit(form, reason="")
    assert (is_open(), shop.moved("refund")) == (True, [])

    assert "The recovery has ended." in finance.submit(form)
    assert "was last done by kofi" in finance.submit(form)
    shop.work()
    assert (shop.moved("refund"), shop.moved("payout")) == ([500], [9000])
    assert "has been restored" not in viewer.read("/admin/")


def test_ending_it_leaves_a_pause_in_force(shop, restored, finance):
    pause("awa")
    assert "Outgoing money is also paused" in finance.read(page("end_recovery"))
    finance.act(page("end_recovery"))
    shop.work()
    assert (is_open(), shop.moved("refund")) == (False, [])


def test_a_page_from_before_another_restore_ends_nothing(shop, restored, finance):
    form = finance.open(page("end_recovery"))
    Installation.objects.update(lineage="another")
    assert "nothing was done" in finance.submit(form)
    assert Recovery.objects.get().accepted_at is None


def test_a_page_from_before_more_was_found_ends_nothing(shop, backup, finance):
    backup.take()
    shop.sandbox.configure(list_lag_seconds=200)
    shop.paid_order()
    backup.restore()
    shop.settle(1)
    form = finance.open(page("end_recovery"))
    shop.sandbox.advance(201)
    shop.settle(1, minutes=5)
    assert "nothing was done" in finance.submit(form)
    assert is_open()


def test_an_override_covers_only_the_lists_that_its_page_named(shop, restored, finance):
    lose_the_refund_list(shop)
    form = finance.open(page("end_recovery"))
    shop.sandbox.fault("unavailable", "wave", "list", times=None)
    shop.settle(1, hours=1)
    assert "nothing was done" in finance.submit(form, waive_lists="on")
    assert is_open()


def test_an_unchecked_list_can_be_read_again(shop, restored, operator, finance):
    lose_the_refund_list(shop)
    assert "Flutterwave Not checked" in operator.read(page())
    assert "still cannot be read" in operator.act(page("check_lists"))
    shop.sandbox.configure(refund_list_unauthorized=False)
    assert "Every list has been read." in operator.act(page("check_lists"))
    assert "The recovery has ended." in finance.act(page("end_recovery"))


def test_an_unchecked_list_refuses_the_end_unless_finance_overrides_it(shop, restored, finance):
    lose_the_refund_list(shop)
    assert "unchecked lists of Flutterwave" in finance.read(page("end_recovery"))
    form = finance.open(page("end_recovery"))
    assert "not been checked" in finance.submit(form)
    finance.submit(form, reason=" ", waive_lists="on")
    assert is_open()

    text = finance.submit(form, reason="Compared with the dashboard", waive_lists="on")
    assert ("The recovery has ended." in text, is_open()) == (True, False)
    waiver = History.objects.get(what="staff.waive_lists")
    assert (waiver.source, waiver.detail) == ("kofi", "flutterwave: Compared with the dashboard")
    assert "Flutterwave: Compared with the dashboard" in text
