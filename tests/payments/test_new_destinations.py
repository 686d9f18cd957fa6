from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.db import IntegrityError
from django.db.models import F

from payments.models import DestinationChange, Operation, Seller
from payments.services.actions import pause
from payments.services.actions.destinations import approve_destination, refuse_destination
from payments.services.base.destination_emails import email_destination_changes
from payments.services.base.errors import Refusal
from tests.payments.steps import balance, retry, shared
from tests.support.shop import DESTINATIONS, at_once, expect

B, C = {"mobile": "+221770009998"}, {"mobile": "+221770009999"}


@pytest.fixture
def finance(shop):
    user = User.objects.create(username="fatou", email="fatou@example.com", is_staff=True)
    return {"by": user, "reason": "I called the seller"}


def earning(shop, **terms):
    seller = shop.seller("wave", **terms)
    shop.paid_order(splits=shared(seller))
    return seller


def move(shop, seller, destination, **terms):
    expect(shop.post(f"sellers/{seller['id']}", {"destination": destination, **terms}), 200)
    return DestinationChange.objects.order_by("id").last()


def paid_to(shop):
    return [movement["destination"] for movement in shop.sandbox.movements(kind="payout")]


def after(shop, **duration):
    shop.pass_time(**duration)
    shop.work()


@pytest.mark.parametrize("provider", ["wave", "paystack"])
def test_a_payout_to_a_new_destination_leaves_by_itself_after_24_hours(shop, provider):
    seller, new = earning(shop), DESTINATIONS[provider](77)
    change = move(shop, seller, new, provider=provider)
    payout = expect(shop.payout(seller, 25_000), 202)
    assert payout["waiting_for"] == "new_destination"
    shop.work()
    after(shop, hours=23, minutes=58)
    assert (shop.read(payout)["waiting_for"], paid_to(shop)) == ("new_destination", [])
    change.refresh_from_db()
    assert (Operation.objects.get(payout=payout["id"]).due_at, shop.cases()) == (
        change.clears_at,
        [],
    )
    after(shop, minutes=2)
    assert shop.moved("payout", provider) == [25_000]


def test_a_first_destination_or_the_same_one_again_is_no_change(shop):
    seller = earning(shop)
    spaced = {"mobile": " ".join(seller["destination"]["mobile"])}
    assert move(shop, seller, spaced, name="Another name") is None
    expect(shop.payout(seller, 25_000), 202)
    shop.work()
    assert paid_to(shop) == [seller["destination"]]


def test_the_released_spelling_of_a_destination_is_the_same_destination(shop):
    typed = {"bank_code": "ORANGEMONEY", "account_number": "221770000000"}
    seller = shop.seller("flutterwave", destination=typed)
    Seller.objects.update(destination=typed | {"bank_code": "orangemoney"})
    assert move(shop, seller, typed) is None


def test_the_wait_is_a_setting_and_a_longer_one_holds_no_earlier_change(shop, settings):
    seller, settings.PAYONCE_DESTINATION_WAIT_HOURS = earning(shop), 0
    move(shop, seller, B)
    settings.PAYONCE_DESTINATION_WAIT_HOURS = 48
    expect(shop.payout(seller, 1000), 202)
    shop.work()
    change = move(shop, seller, C)
    assert paid_to(shop) == [B]
    assert abs(change.clears_at - change.created_at - timedelta(hours=48)) < timedelta(minutes=1)


def test_approval_frees_requested_and_automatic_payouts(shop, finance):
    seller = earning(shop)
    change = move(shop, seller, B, payouts="automatic")
    expect(shop.payout(seller, 25_000), 202)
    shop.paid_order(splits=shared(seller))
    shop.work()
    assert [p["waiting_for"] for p in shop.get("payouts").json()["results"]] == [
        "new_destination"
    ] * 2
    approve_destination(change, **finance)
    shop.work()
    assert paid_to(shop) == [B, B]


def test_money_never_reaches_a_refused_destination(shop, finance):
    seller = earning(shop)
    change = move(shop, seller, B, payouts="automatic")
    requested = expect(shop.payout(seller, 25_000), 202)
    shop.paid_order(splits=shared(seller))
    shop.work()
    refuse_destination(change, **finance)
    assert shop.read(seller)["destination"] == seller["destination"]
    shop.work()
    assert shop.read(requested)["failure_code"] == "destination_not_approved"
    assert paid_to(shop) == [seller["destination"]]

    # Whoever holds the key sets it again, by way of another, and waits.
    for destination in (B, C, B):
        again = move(shop, seller, destination)
    successor = expect(retry(shop, requested), 202)
    after(shop, days=30)
    assert (shop.read(successor)["waiting_for"], len(paid_to(shop))) == ("new_destination", 1)
    approve_destination(again, **finance)
    shop.work()
    assert paid_to(shop) == [seller["destination"], B]


def test_going_back_during_the_wait_frees_the_old_destination_and_not_the_new(shop):
    seller = earning(shop)
    pause.pause("finance")
    to_a = expect(shop.payout(seller, 1000), 202)
    move(shop, seller, B)
    to_b = expect(shop.payout(seller, 2000), 202)
    move(shop, seller, seller["destination"])
    expect(shop.payout(seller, 3000), 202)
    shop.pass_time(days=2)
    pause.resume("finance")
    shop.settle(1)
    assert (shop.read(to_a)["status"], sorted(shop.moved("payout"))) == ("succeeded", [1000, 3000])
    assert shop.read(to_b)["failure_code"] == "destination_not_approved"
    assert balance(shop, seller) == 21_000


def test_a_second_change_starts_a_whole_new_wait_and_ends_the_first(shop, finance):
    seller = earning(shop)
    to_b = move(shop, seller, B)
    payout = expect(shop.payout(seller, 25_000), 202)
    after(shop, hours=23)
    to_c = move(shop, seller, C)
    with pytest.raises(Refusal, match="no longer waiting"):
        approve_destination(to_b, **finance)
    shop.work()
    successor = expect(retry(shop, payout), 202)
    after(shop, hours=23)
    assert (shop.read(successor)["waiting_for"], paid_to(shop)) == ("new_destination", [])
    refuse_destination(to_c, **finance)
    assert shop.read(seller)["destination"] == seller["destination"]


def test_going_back_after_the_wait_is_a_change_like_any_other(shop):
    seller = earning(shop)
    move(shop, seller, B)
    shop.pass_time(hours=25)
    move(shop, seller, seller["destination"])
    assert expect(shop.payout(seller, 1000), 202)["waiting_for"] == "new_destination"


def test_a_payout_that_may_have_moved_is_resent_to_where_it_first_went(shop):
    seller = earning(shop)
    payout = expect(shop.payout(seller, 25_000), 202)
    shop.sandbox.fault("drop", operation="payout")
    shop.work()
    move(shop, seller, B)
    shop.settle(2)
    assert (shop.read(payout)["status"], paid_to(shop)) == ("succeeded", [seller["destination"]])


def test_of_an_approval_and_a_refusal_at_once_one_counts(shop, finance):
    seller = earning(shop)
    move(shop, seller, B)
    expect(shop.payout(seller, 25_000), 202)

    def answering(answer):
        try:
            return answer(DestinationChange.objects.get(), **finance)
        except Refusal as error:
            return error.code

    codes = at_once(lambda: answering(approve_destination), lambda: answering(refuse_destination))
    shop.work()
    assert (codes, paid_to(shop)) in [([None, "stale_page"], [B]), (["stale_page", None], [])]


def test_the_database_refuses_an_approval_by_whoever_made_the_change(shop, finance):
    move(shop, shop.seller("wave"), B)
    DestinationChange.objects.update(made_by=finance["by"])
    with pytest.raises(IntegrityError, match="nobody_approves_their_own_change"):
        DestinationChange.objects.update(outcome="approved", answered_by=F("made_by"))


def test_staff_are_emailed_each_change_once_and_in_full(shop, finance, settings, mailoutbox):
    settings.PAYONCE_SENDS_EMAIL, settings.PAYONCE_EMAIL_LANGUAGES = True, ["en", "fr"]
    seller = shop.seller("wave", name="Atelier")
    change = move(shop, seller, B)
    settings.EMAIL_BACKEND = "tests.payments.test_new_destinations.BrokenMail"
    email_destination_changes()
    settings.EMAIL_BACKEND = "django.core.mail.backends.locmem.EmailBackend"
    at_once(email_destination_changes, email_destination_changes)
    email_destination_changes()
    (email,) = mailoutbox
    assert email.to == ["fatou@example.com"]
    for words in (
        f"Before: Wave · {seller['destination']['mobile']}",
        f"Now: Wave · {B['mobile']}",
        f"Atelier ({seller['reference']}, at Boutique) was changed by api key …{shop.token[-4:]}",
        "Payouts to it wait until",
        "Les versements vers cette destination attendent",
        f"https://pay.example.com/admin/payments/destinationchange/{change.id}/change/",
    ):
        assert words in email.body

    move(shop, seller, C)
    move(shop, seller, seller["destination"])
    email_destination_changes()
    assert C["mobile"] in mailoutbox[1].body
    assert "This undoes a change" in mailoutbox[1].body


class BrokenMail:
    def __init__(self, **_options):
        raise ConnectionRefusedError
