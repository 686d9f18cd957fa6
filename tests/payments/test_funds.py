import re
from functools import partial

import pytest

from payments.models import Case, Funds, Operation, Payout
from payments.providers.facts import PayoutFact
from payments.providers.registry import get_provider
from payments.services.actions import pause
from payments.services.actions.cases import close_case
from payments.services.actions.resolutions import withdraw_unsent
from payments.services.apply import apply_fact
from payments.services.base.errors import Refusal
from payments.services.dispatch import funding_of, send_operation
from payments.services.sync import fresh_funds, observe, reconcile_recent_days
from tests.payments.steps import BY, balance, shared
from tests.support.shop import PROVIDERS, at_once, expect


def owed(shop, provider, *amounts):
    """A payout of each amount, each to its own seller."""
    sellers = [shop.seller(provider) for _ in amounts]
    splits = [shared(seller, amount)[0] for seller, amount in zip(sellers, amounts, strict=True)]
    shop.paid_order(amount=sum(amounts), splits=splits)
    return [expect(shop.payout({"id": s["seller"]}, s["amount"]), 202) for s in splits]


def standing(shop, payout):
    now = shop.read(payout)
    return now["status"], now["waiting_for"]


def case_text():
    return " ".join(Case.objects.get(closed_at=None).detail.split())


def to_add():
    return int(re.match(r"Add at least ([\d ]+) F", case_text())[1].replace(" ", ""))


def sends(shop):
    return len(shop.sandbox.calls(operation="payout"))


@pytest.mark.parametrize("provider", PROVIDERS)
def test_payouts_wait_in_one_case_and_leave_by_themselves_after_a_top_up(shop, provider):
    shop.sandbox.set_balance(provider, "XOF", 12_000)
    _, second, third = owed(shop, provider, 10_000, 9000, 8000)
    shop.settle(2, hours=1)
    assert [standing(shop, each) for each in (second, third)] == [("pending", "funds")] * 2
    assert (shop.cases(), to_add(), sends(shop)) == (["funds"], 15_000, 1)
    with pytest.raises(Refusal, match="closes by itself"):
        close_case(Case.objects.get(), **BY)

    shop.sandbox.top_up(provider, "XOF", 8000)
    shop.settle(1)
    assert (shop.moved("payout"), to_add()) == ([10_000, 9000], 7000)
    shop.sandbox.top_up(provider, "XOF", 7000)
    shop.settle(2)
    assert (shop.moved("payout"), sends(shop)) == ([10_000, 9000, 8000], 3)
    assert (shop.cases(), Case.objects.count(), "payout.failed" in shop.events()) == ([], 1, False)


def test_workers_share_one_balance_and_one_reading(shop, monkeypatch):
    shop.sandbox.set_balance("wave", "XOF", 10_000)
    wave, reads = get_provider("wave"), []
    read = wave.read_balances
    monkeypatch.setattr(wave, "read_balances", lambda: reads.append(1) or read())
    assert fresh_funds("wave", "XOF").available == 10_000
    owed(shop, "wave", *[4000] * 4)
    Funds.objects.update(next_read_at="2100-01-01T00:00Z")
    calls = Operation.objects.filter(kind="payout").values_list("id", flat=True)
    at_once(*(partial(send_operation, call) for call in calls))
    assert (shop.moved("payout"), sends(shop), len(reads)) == ([4000, 4000], 2, 1)

    # While it is short, the account is read, and the payouts that wait make no call at all.
    looks = len(shop.sandbox.calls())
    shop.settle(3)
    assert (len(reads), len(shop.sandbox.calls()) - looks <= 4 + 2) == (1 + 4, True)
    assert funding_of("wave", "XOF").shortfall == to_add() == 6000


def test_a_payout_in_flight_counts_against_the_reading(shop):
    shop.sandbox.set_balance("wave", "XOF", 10_000)
    first, second = owed(shop, "wave", 6000, 6000)
    Operation.objects.filter(payout=first["id"]).update(
        status="sending", last_sent_at=Payout.objects.get(id=first["id"]).created_at
    )
    send_operation(Operation.objects.get(payout=second["id"]).id)
    assert (standing(shop, second), sends(shop)) == (("pending", "funds"), 0)


def test_the_case_follows_what_is_withdrawn_or_paused(shop):
    shop.sandbox.set_balance("wave", "XOF", 0)
    first, _ = owed(shop, "wave", 10_000, 9000)
    shop.work()
    withdraw_unsent(Operation.objects.get(payout=first["id"]), **BY)
    shop.settle(1)
    assert to_add() == 9000
    pause.pause("finance")
    shop.settle(1)
    assert shop.cases() == []
    pause.resume("finance")
    shop.settle(1)
    assert to_add() == 9000


def test_small_payouts_pass_a_large_one_for_a_day_and_no_longer(shop):
    shop.sandbox.set_balance("wave", "XOF", 10_000)
    owed(shop, "wave", 20_000, 1000)
    shop.settle(1, hours=25)
    (late,) = owed(shop, "wave", 2000)
    shop.settle(1)
    assert (shop.moved("payout"), standing(shop, late)) == ([1000], ("pending", "funds"))
    shop.sandbox.top_up("wave", "XOF", 11_000)
    shop.settle(1)
    assert (shop.moved("payout"), to_add()) == ([1000, 20_000], 2000)


def test_fees_count_once_payouts_have_shown_them(shop):
    shop.sandbox.configure(fee_bps=100)
    owed(shop, "wave", 5000, 10_000)
    shop.settle(1)
    shop.sandbox.set_balance("wave", "XOF", 50_000)
    shop.pass_time(minutes=1)
    owed(shop, "wave", 50_000)
    shop.work()
    assert (to_add(), sends(shop)) == (500, 2)


@pytest.mark.parametrize(
    ("fee_is_a_rate", "amount", "cost"),
    [(False, 100, 101), (False, 9000, 9010), (True, 9000, 9090)],
)
def test_a_fee_that_may_be_flat_is_never_guessed_too_high(fee_is_a_rate, amount, cost):
    assert Funds(fee=10, fee_on=1000, fee_is_a_rate=fee_is_a_rate).cost_of(amount) == cost


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_refusal_for_lack_of_funds_makes_the_same_payout_wait(shop, provider):
    shop.sandbox.configure(balance_unauthorized=True)
    shop.sandbox.set_balance(provider, "XOF", 0)
    payouts = owed(shop, provider, 9000, 9000, 9000)
    shop.work()
    assert sends(shop) == 1
    shop.settle(2, hours=13)
    assert [standing(shop, each) for each in payouts] == [("pending", "funds")] * 3
    assert (sends(shop), Case.objects.count()) == (3, 1)
    assert "cannot read the balance. Bring it to 27 000 F" in case_text()

    shop.sandbox.top_up(provider, "XOF", 27_000)
    shop.settle(4, minutes=11)
    reconcile_recent_days()
    assert [standing(shop, each) for each in payouts] == [("succeeded", None)] * 3
    assert (shop.moved("payout"), Payout.objects.count(), shop.cases()) == ([9000] * 3, 3, [])
    assert ("payout.failed" in shop.events(), Case.objects.count()) == (False, 1)
    assert balance(shop, {"id": payouts[0]["seller"]}) == 0


def test_a_refusal_over_unknown_fees_outweighs_the_reading_until_it_rises(shop):
    shop.sandbox.configure(fee_bps=100)
    shop.sandbox.set_balance("wave", "XOF", 10_000)
    owed(shop, "wave", 10_000)
    shop.work()
    assert (sends(shop), "Add enough for its fees" in case_text()) == (1, True)
    shop.sandbox.top_up("wave", "XOF", 100)
    shop.settle(1, seconds=6)
    assert (shop.moved("payout"), shop.cases()) == ([10_000], [])


def test_a_failed_read_stops_no_payout(shop):
    shop.sandbox.fault("error", "wave", "read", times=None, contains="balance")
    owed(shop, "wave", 9000)
    shop.work()
    assert (shop.moved("payout"), shop.cases(), shop.sandbox.fired()["error"]) == ([9000], [], 1)


def test_a_refusal_after_an_unanswered_send_spends_no_key(shop):
    (payout,) = owed(shop, "wave", 9000)
    shop.sandbox.fault("drop", operation="payout")
    shop.work()
    shop.sandbox.set_balance("wave", "XOF", 0)
    shop.settle(1)
    call = Operation.objects.get(payout=payout["id"])
    assert (call.sends, call.status, call.key_number) == (2, "unknown", 0)


def test_a_lost_reply_under_a_later_key_is_found_at_flutterwave(shop):
    shop.sandbox.configure(balance_unauthorized=True)
    shop.sandbox.set_balance("flutterwave", "XOF", 0)
    (payout,) = owed(shop, "flutterwave", 9000)
    shop.sandbox.fault("drop", operation="payout", when="after", times=2)
    shop.work()
    shop.sandbox.set_balance("flutterwave", "XOF", 100_000)
    for _ in range(4):
        shop.pass_time(minutes=1)
        shop.work()
    assert (standing(shop, payout), shop.moved("payout")) == (("succeeded", None), [9000])
    assert (sends(shop), shop.cases()) == (2, [])


def test_old_news_of_a_failed_try_never_spends_the_key_of_a_later_one(shop):
    shop.sandbox.configure(payouts="pending")
    (payout,) = owed(shop, "wave", 9000)
    shop.work()
    ours = Payout.objects.get()

    def told(status, id=ours.provider_id):
        terms = {"amount": 9000, "currency": "XOF", "destination": ours.destination}
        terms |= {"status": status, "lacks_funds": status == "failed"}
        fact = PayoutFact(id=id, marker=ours.marker, **terms)
        apply_fact(fact, observe("wave", "poll"))
        return Operation.objects.values_list("status", "key_number").get(payout=ours)

    assert (told("failed"), standing(shop, payout)) == (("queued", 1), ("pending", "funds"))
    Operation.objects.filter(payout=ours).update(status="unknown", unanswered=1)
    assert {told("pending"), told("failed"), told("failed", "pt-other")} == {("unknown", 1)}
    assert (told("succeeded"), shop.read(payout)["status"]) == (("accepted", 1), "succeeded")


def test_a_share_at_stripe_draws_on_its_charge_and_waits_for_no_balance(shop):
    shop.sandbox.configure("stripe", opening_float=0)
    seller = shop.seller("stripe", payouts="automatic")
    shop.paid_order("stripe", splits=shared(seller, 20_000))
    shop.settle(1)
    assert funding_of("stripe", "XOF").balance == 0
    assert (shop.moved("payout"), Case.objects.count()) == ([20_000], 0)
