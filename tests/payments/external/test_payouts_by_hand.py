from functools import partial

import pytest

from payments.models import Payout
from tests.payments.books.reading import assert_true_books, reconciled, succeeds
from tests.payments.steps import balance, retry, shared
from tests.support.shop import at_once, expect


def earning(shop, amount=25_000, **terms):
    seller = shop.seller(**terms)
    shop.cash_order(amount=amount, splits=shared(seller, amount))
    return seller


def test_it_is_booked_once_within_the_balance_and_never_sent(shop, sandbox):
    seller = earning(shop)
    ask = partial(shop.payout, seller, 20_000, reference="june")
    payout = expect(ask(external=True), 202)
    assert (payout["status"], payout["origin"], payout["external"]) == (
        "succeeded",
        "external",
        True,
    )
    assert expect(ask(external=True), 200) == payout
    expect(ask(), 409, "reference_conflict")
    expect(shop.payout(seller, 5001, external=True), 409, "insufficient_balance")
    expect(shop.payout(seller, 1, "EUR", external=True), 409, "insufficient_balance")
    expect(retry(shop, payout), 409, "payout_not_failed")
    shop.settle()
    assert (balance(shop, seller), shop.ledger()["external"], sandbox.calls()) == (5000, 5000, [])
    assert shop.events() == ["order.paid", "payout.succeeded"]
    reconciled()
    assert shop.cases() == []


def test_the_reference_of_a_sent_payout_cannot_book_another(shop):
    ask = partial(shop.payout, earning(shop), 5000, reference="june")
    payout = expect(ask(), 202)
    assert expect(ask(external=False), 200)["id"] == payout["id"]
    expect(ask(external=True), 409, "reference_conflict")


def test_no_pause_and_no_providers_limit_applies(shop, settings):
    seller = earning(shop, payouts="paused")
    succeeds("pause")
    settings.PAYONCE_PROVIDERS = {}
    assert expect(shop.payout(seller, 1, external=True), 202)["status"] == "succeeded"


def test_a_paused_seller_is_not_paid_it_again_when_the_pause_ends(shop):
    seller = earning(shop, 50_000)
    shop.change(seller, payouts="paused")
    shop.cash_order(splits=shared(seller))
    expect(shop.payout(seller, 20_000, external=True), 202)
    shop.change(seller, payouts="automatic")
    shop.work()
    assert (shop.moved("payout"), balance(shop, seller)) == ([5000], 50_000)


@pytest.mark.parametrize(
    ("by_hand", "sent"), [(50_000, []), (30_000, [20_000]), (1, [24_999, 25_000])]
)
def test_it_takes_the_place_of_automatic_payouts_that_have_not_left(shop, by_hand, sent):
    seller = earning(shop, payouts="automatic")
    shop.cash_order(splits=shared(seller))
    expect(shop.payout(seller, 50_001, external=True), 409, "insufficient_balance")
    expect(shop.payout(seller, by_hand, external=True), 202)
    shop.settle(1)
    assert (sorted(shop.moved("payout")), balance(shop, seller)) == (sent, 0)
    assert "payout.failed" not in shop.events()


def test_a_debt_is_counted_before_an_unsent_payout_gives_way(shop):
    seller = earning(shop, payouts="automatic")
    expect(shop.adjust(seller, -1000), 201)
    expect(shop.payout(seller, 25_000, external=True), 409, "insufficient_balance")
    expect(shop.payout(seller, 20_000, external=True), 202)
    shop.work()
    assert (shop.moved("payout"), balance(shop, seller)) == ([4000], 0)


def test_a_payout_that_may_have_left_or_was_asked_for_does_not_give_way(shop, sandbox):
    automatic = earning(shop, payouts="automatic")
    sandbox.fault("drop", operation="payout", when="after")
    shop.work()
    expect(shop.payout(automatic, 25_000, external=True), 409, "insufficient_balance")

    manual = earning(shop)
    expect(shop.payout(manual, 25_000), 202)
    assert "withdraw it" in expect(shop.payout(manual, 25_000, external=True), 409)["detail"]


def test_it_ends_the_case_of_a_failed_payout_whose_retry_then_pays_nothing(shop, sandbox):
    sandbox.fault("refuse", operation="payout")
    seller = earning(shop, payouts="automatic")
    shop.work()
    assert shop.cases() == ["failed_payout"]
    expect(shop.payout(seller, 25_000, external=True), 202)
    expect(retry(shop, {"id": Payout.objects.get(status="failed").id}), 409, "insufficient_balance")
    shop.settle(1)
    assert (shop.cases(), shop.moved("payout"), balance(shop, seller)) == ([], [], 0)


@pytest.mark.parametrize("round_", range(4))
def test_of_the_worker_and_two_bookings_only_one_pays_the_share(shop, sandbox, round_):
    seller = earning(shop, payouts="automatic")
    book = partial(shop.payout, seller, 25_000, external=True)
    *answers, _ = at_once(book, book, shop.work)
    shop.settle(1)
    booked = [answer for answer in answers if answer.status_code == 202]
    assert (len(booked) + len(shop.moved("payout")), balance(shop, seller)) == (1, 0)
    assert_true_books(sandbox)
