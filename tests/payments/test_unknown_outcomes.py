import pytest

from payments.models import Case, Operation, Seller
from payments.providers.interface import Unavailable
from payments.services.actions import pause, resolutions
from payments.services.actions.cases import close_case
from payments.services.base.errors import Invalid, Refusal
from payments.services.sync.fetch import fetch_operation
from tests.support.shop import PROVIDERS, expect, in_background

BY = {"by": "awa", "reason": "The provider's support says so"}


def ask_for(shop, kind, provider):
    if kind == "refund":
        return expect(shop.refund(shop.paid_order(provider)), 202)
    seller = shop.seller(provider)
    shop.paid_order(splits=[{"seller": seller["id"], "amount": 25_000}])
    return expect(shop.payout(seller, 25_000), 202)


def operation(kind):
    return Operation.objects.get(kind=kind)


def sends(shop, kind):
    return len(shop.sandbox.calls(operation=kind))


@pytest.mark.parametrize("provider", PROVIDERS)
@pytest.mark.parametrize("kind", ["refund", "payout"])
@pytest.mark.parametrize("fault", ["drop", "error", "unavailable", "garbage"])
def test_money_that_left_without_a_reply_is_found_and_not_sent_again(shop, provider, kind, fault):
    transfer = ask_for(shop, kind, provider)
    shop.sandbox.fault(fault, operation=kind, when="after")
    shop.work()
    shop.webhooks()
    shop.settle()
    assert (shop.moved(kind), shop.read(transfer)["status"]) == ([25_000], "succeeded")
    assert shop.cases() == []


@pytest.mark.parametrize("provider", PROVIDERS)
@pytest.mark.parametrize("kind", ["refund", "payout"])
def test_a_send_that_never_arrived_is_resent_only_where_that_is_safe(shop, provider, kind):
    transfer = ask_for(shop, kind, provider)
    shop.sandbox.fault("drop", operation=kind)
    shop.settle(8)

    transfer = shop.read(transfer)
    if provider == "flutterwave" or (provider, kind) == ("paystack", "refund"):
        assert (sends(shop, kind), shop.cases()) == (1, ["unknown_outcome"])
        assert (transfer["status"], transfer["needs_review"]) == ("pending", True)
    else:
        assert (shop.moved(kind), transfer["status"]) == ([25_000], "succeeded")


@pytest.mark.parametrize("provider", ["paystack", "flutterwave"])
def test_a_refund_that_is_never_resent_is_only_looked_for(shop, provider):
    ask_for(shop, "refund", provider)
    shop.sandbox.fault("drop", operation="refund")
    shop.work()
    asked_before = len(shop.sandbox.calls())
    shop.settle(4)

    paths = [call["path"] for call in shop.sandbox.calls()[asked_before:]]
    assert any("refund" in path for path in paths)
    assert [path for path in paths if "dispute" in path or "chargeback" in path] == []


@pytest.mark.parametrize(
    ("provider", "kind", "tries"),
    [
        ("paystack", "refund", 21),
        ("flutterwave", "refund", 21),
        ("flutterwave", "payout", 21),
        ("paystack", "payout", 1),
        ("stripe", "refund", 1),
    ],
)
def test_a_release_starts_the_back_off_again_only_for_a_resend(shop, provider, kind, tries):
    ask_for(shop, kind, provider)
    shop.sandbox.fault("drop", operation=kind, times=None)
    shop.work()
    pause.pause("awa")
    Operation.objects.filter(kind=kind).update(tries=20, due_at="2099-01-01T00:00Z")

    pause.resume("awa")
    shop.work()
    assert (operation(kind).status, operation(kind).tries) == ("unknown", tries)


@pytest.mark.parametrize("provider", PROVIDERS)
@pytest.mark.parametrize("kind", ["refund", "payout"])
def test_a_lagging_list_does_not_make_money_move_twice(shop, provider, kind):
    transfer = ask_for(shop, kind, provider)
    shop.sandbox.configure(list_lag_seconds=3600, refund_cap=False)
    shop.sandbox.fault("drop", operation=kind, when="after")
    for _ in range(12):
        shop.work()
        shop.pass_time(seconds=61)
    assert shop.moved(kind) == [25_000]

    shop.sandbox.advance(3601)
    shop.settle(hours=1)
    assert (shop.read(transfer)["status"], shop.cases()) == ("succeeded", [])


def test_a_flutterwave_that_would_pay_a_reference_twice_never_gets_it_twice(shop):
    payout = ask_for(shop, "payout", "flutterwave")
    shop.sandbox.configure(list_lag_seconds=3600, pays_repeated_reference=True)
    shop.sandbox.fault("drop", operation="payout", when="after")
    for _ in range(4):
        shop.work()
        shop.pass_time(minutes=10)
    assert (sends(shop, "payout"), shop.cases()) == (1, ["unknown_outcome"])

    shop.sandbox.advance(3601)
    shop.settle(hours=1)
    assert (shop.moved("payout"), shop.cases()) == ([25_000], [])
    assert shop.read(payout)["status"] == "succeeded"


@pytest.mark.parametrize("kind", ["refund", "payout"])
@pytest.mark.parametrize("listed", [True, False])
def test_nothing_is_resent_once_stripe_may_have_forgotten_the_key(shop, kind, listed):
    transfer = ask_for(shop, kind, "stripe")
    shop.sandbox.configure(refund_cap=False, list_lag_seconds=0 if listed else 30 * 3600)
    shop.sandbox.fault("drop", operation=kind, when="after")
    shop.work()
    shop.webhooks()
    shop.sandbox.advance(25 * 3600)
    shop.pass_time(hours=25)
    if kind == "payout":
        expect(shop.payout({"id": transfer["seller"]}, 1000), 409, "insufficient_balance")
    shop.settle()

    assert (sends(shop, kind), shop.moved(kind)) == (1, [25_000])
    assert shop.read(transfer)["status"] == ("succeeded" if listed else "pending")
    assert shop.cases() == ([] if listed else ["unknown_outcome"])


@pytest.mark.parametrize("provider", PROVIDERS)
@pytest.mark.parametrize("kind", ["refund", "payout"])
def test_a_send_that_was_turned_away_is_sent_later(shop, provider, kind):
    ask_for(shop, kind, provider)
    shop.sandbox.fault("rate_limit", operation=kind, times=2, seconds=0)
    shop.settle()
    assert (shop.moved(kind), shop.cases()) == ([25_000], [])


def test_a_provider_that_keeps_turning_us_away_reaches_a_person(shop):
    ask_for(shop, "refund", "paystack")
    shop.sandbox.fault("error", operation="refund", times=None, status=401)
    shop.settle(hours=1)
    assert shop.cases() == ["attention"]
    shop.sandbox.heal()
    shop.settle(hours=1)
    assert (shop.moved("refund"), shop.cases()) == ([25_000], [])


def test_a_refusal_says_nothing_about_an_earlier_send_that_is_still_running(shop):
    payout = ask_for(shop, "payout", "paystack")
    shop.sandbox.fault("hold", operation="payout")
    with in_background(shop.work) as first:
        shop.sandbox.wait_held()
        shop.sandbox.fault("refuse", operation="payout")
        shop.pass_time(seconds=61)
        shop.work()
        assert (sends(shop, "payout"), shop.read(payout)["status"]) == (2, "pending")
        shop.sandbox.release()
        first.result()
    shop.settle()
    assert (shop.moved("payout"), shop.read(payout)["status"]) == ([25_000], "succeeded")


def test_a_refusal_that_comes_after_the_lease_still_ends_the_only_send(shop):
    refund = ask_for(shop, "refund", "paystack")
    shop.sandbox.fault("hold", operation="refund")
    with in_background(shop.work) as first:
        shop.sandbox.wait_held()
        shop.settle(4)
        assert shop.cases() == ["unknown_outcome"]
        shop.sandbox.dashboard_refund(shop.sandbox.movements()[0]["id"], 1000)
        shop.sandbox.release()
        first.result()
    assert (shop.read(refund)["status"], shop.cases()) == ("failed", [])


def lost_refund(shop, provider="paystack"):
    refund = ask_for(shop, "refund", provider)
    shop.sandbox.fault("drop", operation="refund")
    shop.settle(4)
    return refund


def test_never_happened_needs_time_a_reason_and_an_empty_look_up(shop):
    refund = lost_refund(shop)
    with pytest.raises(Refusal, match="still be working"):
        resolutions.declare_never_happened(operation("refund"), **BY)
    with pytest.raises(Refusal, match="reserved"):
        close_case(Case.objects.get(), **BY)
    shop.pass_time(minutes=30)
    with pytest.raises(Invalid):
        resolutions.declare_never_happened(operation("refund"), by="awa", reason=" ")
    shop.sandbox.fault("unavailable", operation="list")
    with pytest.raises(Unavailable):
        resolutions.declare_never_happened(operation("refund"), **BY)

    resolutions.declare_never_happened(operation("refund"), **BY)
    assert (shop.read(refund)["failure_code"], shop.cases()) == ("never_happened", [])
    expect(shop.refund({"id": refund["order"]}), 202)


@pytest.mark.parametrize("lag_is_over", [True, False])
def test_money_that_did_move_is_booked_whatever_a_person_declares(shop, lag_is_over):
    refund = ask_for(shop, "refund", "paystack")
    shop.sandbox.configure(list_lag_seconds=7200)
    shop.sandbox.fault("drop", operation="refund", when="after")
    shop.work()
    shop.pass_time(minutes=31)
    if lag_is_over:
        shop.sandbox.advance(7201)
        with pytest.raises(Refusal, match="did happen"):
            resolutions.declare_never_happened(operation("refund"), **BY)
    else:
        resolutions.declare_never_happened(operation("refund"), **BY)
        shop.sandbox.advance(7201)
    shop.settle()

    assert (shop.read(refund)["status"], shop.ledger()) == ("succeeded", {})
    assert shop.cases() == ([] if lag_is_over else ["turned_up"])


def test_a_wave_refund_is_given_up_on_the_strength_of_its_statement(shop):
    refund = ask_for(shop, "refund", "wave")
    shop.sandbox.fault("drop", operation="refund")
    shop.sandbox.fault("refuse", operation="refund", times=None)
    shop.settle()
    shop.pass_time(minutes=31)
    resolutions.declare_never_happened(operation("refund"), **BY)
    assert shop.read(refund)["status"] == "failed"
    expect(shop.refund({"id": refund["order"]}, external=True), 202)


@pytest.mark.parametrize("as_a_retry", [True, False])
def test_a_payout_that_turns_up_stops_its_unsent_replacement(shop, as_a_retry):
    payout = ask_for(shop, "payout", "flutterwave")
    shop.sandbox.configure(list_lag_seconds=7200)
    shop.sandbox.fault("drop", operation="payout", when="after")
    shop.work()
    shop.pass_time(minutes=31)
    resolutions.declare_never_happened(operation("payout"), **BY)
    shop.sandbox.advance(7201)
    if as_a_retry:
        second = expect(shop.post(f"payouts/{payout['id']}/retry"), 202)
    else:
        second = expect(shop.payout({"id": payout["seller"]}, 25_000), 202)
        shop.deliver()
    shop.work()

    assert (shop.moved("payout"), shop.cases()) == ([25_000], ["turned_up"])
    code = "paid_meanwhile" if as_a_retry else "possible_duplicate"
    assert shop.read(second)["failure_code"] == code


def test_a_payout_that_stopped_its_retry_and_then_came_back_keeps_its_case(shop):
    test_a_payout_that_turns_up_stops_its_unsent_replacement(shop, as_a_retry=True)
    expect(shop.post(f"sellers/{Seller.objects.get().id}", {"payouts": "automatic"}), 200)
    shop.sandbox.settle(shop.sandbox.movements(kind="payout")[0]["id"], "failed")
    shop.deliver()
    with pytest.raises(Refusal, match="still owed"):
        close_case(Case.objects.get(kind="late_failure"), **BY)


def test_asking_the_provider_sends_nothing(shop):
    lost_refund(shop)
    for _ in range(3):
        fetch_operation(operation("refund"), "awa")
    assert (sends(shop, "refund"), operation("refund").status) == (1, "unknown")


def test_a_person_names_the_object_where_lists_are_refused(shop):
    shop.sandbox.configure(refund_list_unauthorized=True, refund_webhooks=False)
    refund = ask_for(shop, "refund", "flutterwave")
    shop.sandbox.fault("drop", operation="refund", when="after")
    shop.work()
    shop.webhooks()
    shop.settle()
    assert shop.cases() == ["unknown_outcome"]

    resolutions.identify_object(operation("refund"), shop.sandbox.movements()[-1]["id"], **BY)
    shop.settle()
    assert (shop.read(refund)["status"], shop.ledger(), shop.cases()) == ("succeeded", {}, [])


def test_an_object_already_booked_as_a_dashboard_refund_is_not_booked_twice(shop):
    refund = lost_refund(shop)
    by_hand = shop.sandbox.dashboard_refund(shop.sandbox.movements()[0]["id"])
    shop.settle()
    resolutions.identify_object(operation("refund"), by_hand["id"], **BY)
    shop.settle()

    assert shop.read(refund)["status"] == "succeeded"
    assert shop.read({"id": refund["order"]})["amount_refunded"] == 25_000
    assert (shop.ledger(), shop.cases()) == ({}, [])


def test_an_object_on_other_terms_is_not_adopted(shop):
    refund = lost_refund(shop)
    shop.paid_order("paystack")
    ours, other = (charge["id"] for charge in shop.sandbox.movements())
    for wrong in (shop.sandbox.dashboard_refund(other), shop.sandbox.dashboard_refund(ours, 900)):
        with pytest.raises(Refusal, match="another amount"):
            resolutions.identify_object(operation("refund"), wrong["id"], **BY)
    with pytest.raises(Invalid):
        resolutions.identify_object(operation("refund"), "999", **BY)
    assert shop.read(refund)["status"] == "pending"
