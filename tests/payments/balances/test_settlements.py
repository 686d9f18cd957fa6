import pytest

from payments.models import Movement, Posting
from tests.payments.balances.steps import assert_explained, compared, enter, open_details, slow
from tests.payments.books.direct import sql
from tests.payments.books.reading import run
from tests.support.shop import at_once, expect


@pytest.mark.parametrize("provider", ["stripe", slow("paystack"), slow("flutterwave")])
def test_a_settlement_goes_to_the_bank_once_and_comes_back_if_it_fails(shop, provider):
    shop.paid_order(provider)
    settlement = shop.sandbox.settlement(provider, "XOF", 20_000, "pending")
    # Only Stripe says that a pending one has left its balance.
    booked = provider == "stripe"
    assert_explained(shop, provider, 4_750, in_transit=0 if booked else -20_000)
    assert shop.ledger().get(f"in_transit:{provider}") == (20_000 if booked else None)

    shop.sandbox.settlement_status(settlement["id"], "succeeded")
    at_once(lambda: compared(provider), lambda: compared(provider))
    postings = Posting.objects.count()
    assert_explained(shop, provider, 4_750)
    assert (shop.ledger()["bank"], Posting.objects.count()) == (20_000, postings)

    shop.sandbox.settlement_status(settlement["id"], "failed")
    assert_explained(shop, provider, 24_750)
    assert shop.ledger() == {f"provider:{provider}": 24_750, "fees": 250, "sales": -25_000}


@pytest.mark.slow
def test_amounts_with_decimals_keep_their_unit(shop):
    for provider in ("stripe", "paystack", "flutterwave"):
        shop.sandbox.settlement(provider, "GHS", 1999)
        assert compared(provider, "GHS").unexplained == 0
    assert shop.ledger("GHS")["bank"] == 3 * 1999


def test_a_disputes_fee_is_booked_and_comes_back_if_stripe_returns_it(shop):
    shop.sandbox.configure(dispute_fee=1_500, dispute_fee_returned=True)
    shop.paid_order()
    [charge] = shop.sandbox.movements(kind="charge")
    shop.sandbox.dispute(charge["id"])
    assert_explained(shop, "stripe", -1_750)
    assert shop.ledger()["fees"] == 1_750
    shop.sandbox.dispute(charge["id"], "won")
    assert_explained(shop, "stripe", 24_750)
    assert shop.ledger()["fees"] == 250


@pytest.mark.slow
def test_the_fee_that_wave_gives_back_with_a_refund_is_booked(shop):
    expect(shop.refund(shop.paid_order("wave")), 202)
    shop.work()
    assert_explained(shop, "wave", 0)
    assert shop.ledger() == {}


def test_a_withdrawal_in_waves_portal_is_shown_and_left_to_finance(shop):
    shop.paid_order("wave")
    compared("wave")
    shop.sandbox.settlement("wave", "XOF", 24_750)
    assert compared("wave").unexplained == -24_750
    assert "bank" not in shop.ledger()
    assert "which rows of its statement are withdrawals" in open_details()[0]
    row = Movement.objects.get()
    assert (row.kind, row.description, row.amount) == ("unknown", "merchant_sweep", -24_750)
    enter("withdrawal", "wave", -24_750)
    assert_explained(shop, "wave", 0)


@pytest.mark.slow
def test_a_settlement_to_flutterwaves_wallet_is_not_booked(shop):
    shop.paid_order("flutterwave")
    shop.sandbox.settlement("flutterwave", "XOF", 24_750, destination="wallet")
    assert_explained(shop, "flutterwave", 24_750)
    assert Movement.objects.get().kind == "unknown"


@pytest.mark.slow
def test_a_settlement_that_the_opening_balance_includes_is_never_booked_but_its_return_is(shop):
    shop.paid_order()
    shop.sandbox.configure(list_lag_seconds=600)
    settlement = shop.sandbox.settlement("stripe", "XOF", 20_000)
    assert compared("stripe").unexplained == -20_000
    enter("opening", "stripe", -20_000)
    # Stripe's times are whole seconds, so the opening is put clearly after the settlement.
    sql("UPDATE payments_balancereading SET opening_read_at = opening_read_at + interval '1 s'")
    shop.sandbox.advance(600)
    assert_explained(shop, "stripe", 4_750)
    assert not Movement.objects.exists()

    sql("SELECT pg_sleep_until(max(opening_read_at)) FROM payments_balancereading")
    shop.sandbox.settlement_status(settlement["id"], "failed")
    assert_explained(shop, "stripe", 24_750)
    assert shop.ledger()["bank"] == -20_000


@pytest.mark.slow
def test_a_list_of_settlements_that_fails_proposes_no_opening_balance(shop):
    shop.sandbox.settlement("paystack", "XOF", 500)
    shop.sandbox.fault("error", "paystack", "list", contains="/settlement", times=None)
    row = compared("paystack")
    assert (row.provider, row.unexplained, row.needs_opening) == (-500, None, False)
    shop.sandbox.heal()
    assert_explained(shop, "paystack", -500)


def test_a_settlement_has_the_same_id_after_a_restore(shop, backup):
    backup.take()
    shop.sandbox.settlement("stripe", "XOF", 500)
    compared("stripe")
    facts = sorted(Posting.objects.values_list("fact", flat=True))
    backup.restore()
    assert not Posting.objects.exists()
    compared("stripe")
    assert sorted(Posting.objects.values_list("fact", flat=True)) == facts != []


def test_verifying_notices_a_settlement_that_was_changed_by_hand(shop):
    shop.sandbox.settlement("stripe", "XOF", 500)
    compared("stripe")
    sql("UPDATE payments_movement SET status = 'pending'")
    status, output = run("verify_books")
    assert (status, "settlement on bank" in output) == (1, True)
