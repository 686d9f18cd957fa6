import pytest

from payments.models import Case, Operation
from payments.services.actions import pause, resolutions
from payments.services.actions.cases import close_case
from payments.services.base.errors import Refusal
from tests.payments.books.reading import succeeds
from tests.payments.steps import BY, retry
from tests.support.shop import expect


def unsent(transfer):
    return next(
        o for o in Operation.objects.filter(status="queued") if o.subject_id == transfer["id"]
    )


def test_a_refund_that_cannot_be_sent_is_withdrawn_and_repaid_by_other_means(shop):
    order = shop.paid_order("paystack")
    refund = expect(shop.refund(order), 202)
    shop.sandbox.fault("error", "paystack", times=None, status=401)
    shop.settle(hours=1)
    with pytest.raises(Refusal, match="reserved"):
        close_case(Case.objects.get(), **BY)

    resolutions.withdraw_unsent(unsent(refund), **BY)
    expect(shop.refund(order, external=True), 202)
    shop.sandbox.heal()
    shop.settle(hours=1)
    assert (shop.read(refund)["failure_code"], shop.moved("refund")) == ("withdrawn", [])
    assert shop.cases() == []


def test_the_case_that_it_cannot_be_sent_gives_way_once_it_may_have_left(shop):
    expect(shop.refund(shop.paid_order("paystack")), 202)
    shop.sandbox.fault("error", "paystack", times=None, status=401)
    shop.settle(hours=1)
    assert shop.cases() == ["attention"]

    shop.sandbox.heal()
    shop.sandbox.fault("error", "paystack", "refund", when="before")
    shop.settle(hours=1)
    assert shop.cases() == ["unknown_outcome"]


def test_the_time_of_a_pause_does_not_count_as_time_spent_failing(shop):
    expect(shop.refund(shop.paid_order("paystack")), 202)
    shop.sandbox.fault("error", "paystack", times=None, status=401)
    shop.work()
    pause.pause("finance", "A doubt")
    shop.pass_time(hours=2)
    succeeds("resume")
    shop.work()
    assert (Operation.objects.get(kind="refund").status, shop.cases()) == ("queued", [])


@pytest.mark.usefixtures("no_destination_wait")
def test_a_withdrawn_payout_is_retried_to_the_corrected_destination(shop):
    seller = shop.seller("wave")
    shop.paid_order(splits=[{"seller": seller["id"], "amount": 25_000}])
    pause.pause("finance", "The number is not the seller's")
    payout = expect(shop.payout(seller, 25_000), 202)
    shop.work()
    resolutions.withdraw_unsent(unsent(payout), **BY)
    right = {"mobile": "+221770009999"}
    expect(shop.post(f"sellers/{seller['id']}", {"destination": right}), 200)
    successor = expect(retry(shop, payout), 202)
    pause.resume("finance", "It is corrected")
    shop.settle()
    assert (shop.moved("payout"), shop.read(successor)["destination"]) == ([25_000], right)


@pytest.mark.usefixtures("no_destination_wait")
def test_a_payout_withdrawn_from_a_dead_provider_is_retried_at_another(shop):
    seller = shop.seller("flutterwave")
    shop.paid_order(splits=[{"seller": seller["id"], "amount": 25_000}])
    shop.sandbox.fault("error", "flutterwave", times=None, status=401)
    payout = expect(shop.payout(seller, 25_000), 202)
    shop.work()
    resolutions.withdraw_unsent(unsent(payout), **BY)
    moved = {"provider": "wave", "destination": {"mobile": "+221770009999"}}
    expect(shop.post(f"sellers/{seller['id']}", moved), 200)
    expect(retry(shop, payout), 202)
    shop.settle()
    assert shop.moved("payout", "wave") == [25_000]


def test_what_has_been_sent_cannot_be_withdrawn(shop):
    refund = expect(shop.refund(shop.paid_order("paystack")), 202)
    as_the_page_showed_it = unsent(refund)
    shop.sandbox.fault("drop", operation="refund")
    shop.work()
    with pytest.raises(Refusal, match="no longer waiting"):
        resolutions.withdraw_unsent(as_the_page_showed_it, **BY)
    assert shop.read(refund)["status"] == "pending"
    assert pause.resume("finance") == 0


def test_a_payout_is_withdrawn_while_its_recipient_is_unknown(shop):
    seller = shop.seller("paystack")
    shop.paid_order(splits=[{"seller": seller["id"], "amount": 25_000}])
    payout = expect(shop.payout(seller, 25_000), 202)
    shop.sandbox.fault("drop", operation="recipient")
    shop.work()
    resolutions.withdraw_unsent(Operation.objects.get(status="unknown"), **BY)
    shop.settle()
    assert (shop.read(payout)["failure_code"], shop.moved("payout")) == ("withdrawn", [])
