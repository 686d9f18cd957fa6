"""One module, so that the database is filled once however the tests are shared out."""

from collections import Counter
from contextlib import suppress
from urllib.parse import urlsplit

import pytest
from django.core.management import CommandError
from django.test import Client
from standardwebhooks import Webhook

from tests.payments.statements.reading import assert_each_line_holds_its_totals, whole
from tests.support.shop import PROVIDERS, expect
from tests.upgrade.comparing import differences
from tests.upgrade.shop import command, open_cases, resume_session, sign_in

pytestmark = pytest.mark.slow

# Situations that return a refund or payout: those that today's code must send, and must not.
STILL_TO_SEND = [
    "queued_refund",
    "unknown_refund_that_stripe_never_got",
    "due_webhook_of_a_surplus",
    "queued_payout",
    "queued_automatic_payout",
]
ALREADY_SENT = ["unknown_refund_that_left", "due_webhook_of_a_refund"]


# What the release left


def test_the_release_filled_every_table_with_every_kind_of_row(record):
    def listed(kind):
        return record["reads"][f"{kind}?limit=500"]["results"]

    assert [table for table, rows in record["rows"].items() if not rows] == []
    orders = {(a["provider"], o["status"]) for o in listed("orders") for a in o["attempts"]}
    statuses = ["open", "paid", "partially_refunded", "refunded", "canceled"]
    assert orders == {(p, s) for p in PROVIDERS for s in statuses} | {("stripe", "authorized")}
    origins = {refund["origin"] for refund in listed("refunds")}
    assert origins == {"requested", "automatic", "external", "found"}
    assert {payout["origin"] for payout in listed("payouts")} == {"requested", "automatic", "found"}


def test_each_object_reads_the_same(upgraded, record):
    today = {path: expect(upgraded.get(path), 200) for path in record["reads"]}
    assert differences(record["reads"], today) == []


def test_the_books_and_the_open_cases_are_the_same(upgraded, record):
    command("verify_books")
    assert upgraded.ledger() == record["ledger"]
    before, now = record["cases"], open_cases()
    for old, new in zip(before, now, strict=False):
        # A dispute that was only a case has a row now, and the case is about that row.
        if old["kind"] == "dispute" and old["subject"].startswith("pay_"):
            assert new["subject"].startswith("dsp_")
            new["subject"] = old["subject"]
    assert differences(before, now[: len(before)]) == []
    debt = upgraded.old["wrong_amount_whose_case_was_closed"]["id"]
    assert [(case["kind"], case["order"]) for case in now[len(before) :]] == [
        ("wrong_amount", debt)
    ]


def test_each_statement_closes_on_the_balance_that_the_release_showed(upgraded, record):
    types = set()
    for seller in record["reads"]["sellers?limit=500"]["results"]:
        for currency, balance in seller["balances"].items():
            statement = whole(upgraded, seller, currency=currency)
            assert statement["closing"] == balance
            assert statement["closing_held"] == seller["held"][currency]
            types |= {line["type"] for line in statement["results"]}
    assert types >= {"sale", "payout", "payout_returned"}
    assert_each_line_holds_its_totals()


def test_old_request_keys_replay(upgraded, record):
    for old in record["replays"]:
        response = upgraded.post(**old["request"])
        assert differences(old["body"], expect(response, old["status"])) == [], old["request"]
        assert response["Idempotent-Replayed"] == "true"


def test_old_references_name_the_same_objects_under_new_keys(upgraded, record):
    for old in record["replays"]:
        path, body = old["request"]["path"], old["request"]["body"]
        if "reference" in (body or {}):
            assert expect(upgraded.post(path, body), 200)["id"] == old["body"]["id"]


def test_keys_and_tokens_open_what_they_did(upgraded):
    keys, order = upgraded.old["other_api_keys"], upgraded.old["open_links"][0]["order"]
    expect(upgraded.get("orders", token=keys["revoked"]), 401)
    expect(upgraded.get("payouts", token=keys["payments_only"]), 403)
    theirs = upgraded.listed("orders", token=keys["other_merchant"])
    assert [order["id"] for order in theirs] == [keys["other_order"]]
    expect(upgraded.get(f"orders/{order['id']}", token=order["client_token"]), 200)
    assert Client().get(urlsplit(order["pay_url"]).path).status_code == 200


def test_the_back_office_opens_the_old_rows(upgraded, record):
    client = resume_session(upgraded.old["staff"]["administrator"])
    statuses = {page: client.get(page).status_code for page in ["/admin/", *record["pages"]]}
    assert {page: status for page, status in statuses.items() if status != 200} == {}


@pytest.mark.parametrize(("role", "ledger"), [("viewer", 403), ("operator", 403), ("finance", 200)])
def test_staff_sign_in_and_keep_their_roles(upgraded, role, ledger):
    client = sign_in(upgraded.old["staff"][role])
    assert client.get("/admin/payments/order/").status_code == 200
    assert client.get("/admin/payments/posting/").status_code == ledger


# The work in flight


@pytest.mark.parametrize("situation", STILL_TO_SEND + ALREADY_SENT)
def test_a_transfer_in_flight_finishes_once(finished, situation):
    transfer = finished.old[situation]
    assert (finished.read(transfer)["status"], finished.times_moved(transfer)) == ("succeeded", 1)


def test_no_other_money_moves(finished, moved_since):
    def counted(transfers):
        return Counter((transfer["provider"], transfer["amount"]) for transfer in transfers)

    due = counted(finished.old[situation] for situation in STILL_TO_SEND)
    # These are owed, so paying them unasked is no fault. Paying them twice is.
    due += counted(finished.old["shares_left_in_a_balance"]["automatic"])
    owed = [finished.old["automatic_payout_never_retried"], finished.old["future_retry"]["payout"]]
    assert due <= counted(moved_since) <= due + counted(owed)
    command("verify_books")


def test_a_pending_checkout_is_finished_with_its_one_link(finished):
    old = finished.old["pending_checkout"]
    response = finished.checkout(**old)
    links = [link["url"] for link in finished.sandbox.links() if link["amount"] == 31_000]
    assert [expect(response, 200)["attempt"]["url"]] == links
    assert response["Idempotent-Replayed"] == "true"


def test_a_pending_cancellation_is_finished(finished):
    old = finished.old["pending_cancel"]
    assert finished.events(old["order"]) == ["order.canceled"]
    expect(finished.post(f"orders/{old['order']['id']}/cancel", key=old["key"]), 202)
    assert finished.sandbox.pay(old["url"]).status_code == 409


def test_old_links_can_still_be_paid(finished):
    for old in finished.old["open_links"]:
        finished.pay(old["url"])
        assert finished.events(old["order"]) == ["order.paid"]


def test_the_shop_hears_each_event_once_under_its_old_secret(finished, receiver):
    old = finished.old["endpoints"]
    finished.work()
    events = [event["id"] for event in finished.listed("events", after=old["after"])]
    assert sorted(receiver.event_ids) == sorted(events)
    for request in receiver.requests:
        Webhook(old["secret"]).verify(request.body, request.headers)


def test_what_needs_a_person_stands_in_an_open_case(finished):
    cases = open_cases()
    about_orders = {(case["order"], case["kind"]) for case in cases}
    assert (finished.old["dispute_case"]["id"], "dispute") in about_orders
    assert (finished.old["wrong_amount"]["id"], "wrong_amount") in about_orders
    refund = finished.old["unknown_refund_that_paystack_never_got"]
    assert (refund["id"], "unknown_outcome") in {(case["subject"], case["kind"]) for case in cases}


def test_a_refund_that_flutterwave_may_retry_is_not_paid_twice(finished):
    old = finished.old["refund_that_flutterwave_may_retry"]
    expect(finished.refund(old["order"], amount=old["refund"]["amount"]), 409)
    finished.sandbox.settle(old["at_provider"], "succeeded")
    finished.settle(1, hours=2)
    assert finished.read(old["order"])["status"] == "refunded"
    assert finished.times_moved(old["refund"]) == 1


@pytest.mark.parametrize("replacement", ["its_retry", "a_new_reference"])
def test_a_payout_that_turned_up_stops_its_replacement(finished, replacement):
    old = finished.old[f"payout_turned_up_after_{replacement}"]
    assert finished.read(old["first"])["status"] == "succeeded"
    assert finished.times_moved(old["first"]) == 1


def test_a_failed_automatic_payout_is_paid_once_when_retried(finished):
    payout = finished.old["automatic_payout_never_retried"]
    for _ in range(2):
        assert finished.post(f"payouts/{payout['id']}/retry").status_code in (202, 409)
        finished.work()
    assert finished.times_moved(payout) == 1


def test_what_a_seller_earned_on_request_stays_in_its_balance(finished):
    seller = finished.old["shares_left_in_a_balance"]["seller"]
    assert finished.read(seller)["balances"] == {"XOF": 6100}


def test_a_dispute_that_was_only_a_case_reserves_its_money_and_ends_its_case(finished):
    order = finished.old["dispute_case"]
    assert finished.read(order)["amount_disputed"] == order["amount"]
    expect(finished.refund(order), 409, "amount_exceeds_refundable")


def test_a_lost_dispute_that_was_booked_as_a_refund_is_not_counted_again(finished):
    with suppress(SystemExit, CommandError):  # other situations have left differences
        command("reconcile", "--provider", "flutterwave")
    order = finished.read(finished.old["lost_dispute_booked_as_a_refund"])
    assert (order["amount_refunded"], order["amount_disputed"]) == (2400, 2400)
    expect(finished.refund(order, amount=order["amount"] - 2400), 202)
    command("verify_books")


# What the release would have derived


def test_new_business_gets_the_ids_and_provider_keys_that_the_release_would_give(finished):
    shop, foretold = finished, finished.old["future_business"]
    seller = shop.seller(reference="later", payouts="automatic")
    order = shop.order(reference="later", splits=[{"seller": seller["id"], "amount": 8100}])
    attempt = expect(shop.checkout(order, "stripe"), 200)["attempt"]
    shop.pay(shop.link(order, "paystack"))
    shop.work()
    made = {
        "seller": seller,
        "order": order,
        "attempt": attempt,
        "event": shop.listed("events", order=order["id"], type="order.paid")[0],
        "share": shop.listed("payouts", order=order["id"])[0],
        "refund": expect(shop.refund(order, reference="later", amount=8200, splits=[]), 202),
        "payout": expect(
            shop.payout({"id": shop.old["queued_payout"]["seller"]}, 8300, reference="later"), 202
        ),
    }
    shop.work()
    assert {name: thing["id"] for name, thing in made.items()} == foretold["ids"]
    assert [n for n, key in foretold["keys"].items() if not shop.sandbox.calls(contains=key)] == []


def test_a_retry_gets_the_id_that_the_release_would_give(finished):
    old = finished.old["future_retry"]
    assert expect(finished.post(f"payouts/{old['payout']['id']}/retry"), 202)["id"] == old["retry"]


@pytest.mark.parametrize("action", ["capture", "cancel"])
def test_an_authorization_ends_under_the_key_that_the_release_would_give(finished, action):
    old = finished.old["future_ends_of_authorizations"][action]
    expect(finished.post(f"orders/{old['order']['id']}/{action}"), 202)
    finished.work()
    assert len(finished.sandbox.calls(contains=old["key"])) == 1
