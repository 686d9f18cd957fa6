import dataclasses

import pytest

from payments.providers.facts import Fee
from payments.providers.outcomes import Accepted, NotSent, Refused, Unknown
from tests.payments.providers.scripted import KEY, payout, refund, send, start
from tests.payments.providers.signing import notification_for

INTENT = "pi_1PgafyB7WZ01zgkWSjxsAJo3"
CHARGE = "ch_1PgafuB7WZ01zgkWXYmPNZs8"


def listing(*rows):
    return {"object": "list", "data": rows, "has_more": False}


def test_new_sessions_and_intents_are_open_links(server, sample):
    session, intent = sample("stripe/checkout.session"), sample("stripe/payment_intent")
    adapter = server.reply(session).reply(intent).adapter("stripe")
    hosted, embedded = send(adapter, start()).fact, send(adapter, start(flow="embedded")).fact
    assert (hosted.id, hosted.url, hosted.status) == (session["id"], session["url"], "open")
    assert (embedded.id, embedded.client_secret) == (INTENT, "client_secret")
    assert hosted.payments == embedded.payments == ()
    assert "telemetry" not in str(server.received[1].headers).lower()


@pytest.mark.parametrize(
    ("session_status", "intent_status", "link_status", "payments"),
    [
        ("open", "requires_payment_method", "open", []),
        ("open", "requires_action", "processing", []),
        ("complete", "processing", "processing", []),
        ("complete", "requires_payment_method", "closed", []),
        ("complete", "requires_capture", "closed", ["authorized"]),
        ("complete", "succeeded", "closed", ["succeeded"]),
        ("complete", "novel", "processing", []),
        ("expired", "canceled", "closed", []),
        ("novel", "requires_payment_method", "processing", []),
    ],
)
def test_a_session_is_paid_only_when_its_intent_is(
    server, sample, session_status, intent_status, link_status, payments
):
    server.reply(sample("stripe/checkout.session") | {"status": session_status})
    server.reply(sample("stripe/payment_intent") | {"status": intent_status})
    link = server.adapter("stripe").read_link(KEY, "cs_1")
    assert (link.status, [payment.status for payment in link.payments]) == (link_status, payments)


def test_a_payment_has_what_was_captured_and_the_fee_in_its_own_currency(server, sample):
    booking = sample("stripe/balance_transaction") | {"fee": 59, "currency": "eur"}
    charge = sample("stripe/charge") | {"balance_transaction": booking}
    captured = {"status": "succeeded", "amount_received": 1000, "latest_charge": charge}
    server.reply(sample("stripe/payment_intent") | captured)
    paid = server.adapter("stripe").read_payment(INTENT)
    assert (paid.asked, paid.received, paid.currency, paid.live) == (1099, 1000, "USD", False)
    assert (paid.fee, paid.marker) == (Fee(59, "EUR"), "")


def test_the_sample_refund_is_a_success_without_our_marker(server, sample):
    fact = send(server.reply(sample("stripe/refund")).adapter("stripe"), refund()).fact
    assert (fact.status, fact.amount, fact.currency) == ("succeeded", 100, "USD")
    assert (fact.payment_id, fact.marker) == (CHARGE, "")


@pytest.mark.parametrize(
    ("change", "status", "code", "needs_person"),
    [
        ({}, "succeeded", "", False),
        ({"amount_reversed": 100}, "succeeded", "", True),
        ({"amount_reversed": 1100, "reversed": True}, "failed", "reversed", False),
    ],
)
def test_a_transfer_fails_only_by_full_reversal(server, sample, change, status, code, needs_person):
    server.reply(sample("stripe/transfer") | change)
    [fact] = server.adapter("stripe").read_payouts("", "tr_1")
    assert (fact.status, fact.failure_code, bool(fact.attention)) == (status, code, needs_person)
    assert (fact.amount, fact.destination) == (1100, {"account": "acct_1PgafTB7WZ01zgkW"})


@pytest.mark.parametrize(
    ("change", "status", "withdrawn"),
    [
        ({}, "open", False),
        ({"status": "warning_closed"}, "won", False),
        ({"status": "needs_response"}, "open", True),
        ({"status": "won"}, "won", False),
        ({"status": "lost"}, "lost", True),
        ({"status": "prevented"}, "won", False),
        ({"status": "prevented", "balance_transactions": [{"amount": -1000}]}, "lost", True),
        ({"status": "novel"}, "open", False),
    ],
)
def test_an_inquiry_is_told_from_a_dispute_that_took_money(
    server, sample, change, status, withdrawn
):
    server.reply(listing(sample("stripe/dispute") | change))
    [fact] = server.adapter("stripe").read_disputes(INTENT)
    assert (fact.status, fact.withdrawn, fact.amount) == (status, withdrawn, 1000)
    assert fact.inquiry == (change.get("status") in (None, "warning_closed"))


@pytest.mark.parametrize(
    ("status", "kind", "code", "outcome"),
    [
        (400, "invalid_request_error", "balance_insufficient", Refused),
        (402, "card_error", "card_declined", Refused),
        (400, "idempotency_error", None, Unknown),
        (409, "invalid_request_error", "idempotency_key_in_use", Unknown),
        (400, "invalid_request_error", "idempotency_key_in_use", Unknown),
        (400, "invalid_request_error", "rate_limit", NotSent),
        (429, "invalid_request_error", "lock_timeout", NotSent),
        (500, "api_error", None, Unknown),
    ],
)
def test_only_a_definite_no_is_a_refusal_and_the_sdk_never_retries(
    server, status, kind, code, outcome
):
    server.reply({"error": {"type": kind, "code": code, "message": "No."}}, status)
    assert isinstance(send(server.adapter("stripe"), payout()), outcome)
    assert [call.headers["Idempotency-Key"] for call in server.received] == [KEY]


def test_a_replay_is_marked_as_one(server, sample):
    replay = {"Idempotent-Replayed": "true"}
    server.reply(sample("stripe/transfer"), 200, replay).reply({}, 500, replay)
    server.reply({"error": {"type": "invalid_request_error", "message": "No."}}, 400, replay)
    outcomes = [send(server.adapter("stripe"), payout()) for _ in range(3)]
    assert [type(outcome) for outcome in outcomes] == [Accepted, Unknown, Refused]
    assert all(outcome.replayed for outcome in outcomes)


@pytest.mark.parametrize(
    ("kind", "name", "change", "subject", "announced", "payment_id"),
    [
        ("checkout.session.completed", "checkout.session", {}, "payment", "", INTENT),
        (
            "checkout.session.completed",
            "checkout.session",
            {"payment_status": "paid"},
            "payment",
            "succeeded",
            INTENT,
        ),
        ("payment_intent.payment_failed", "payment_intent", {}, "payment", "", INTENT),
        ("refund.updated", "refund", {}, "refund", "succeeded", CHARGE),
        ("refund.failed", "refund", {"status": "failed"}, "refund", "failed", CHARGE),
        ("charge.refunded", "charge", {"payment_intent": INTENT}, "refund", "", INTENT),
        ("charge.dispute.created", "dispute", {}, "dispute", "", CHARGE),
        ("transfer.reversed", "transfer", {"reversed": True}, "payout", "failed", ""),
        ("transfer.reversed", "transfer", {"amount_reversed": 1}, "payout", "succeeded", ""),
        ("payout.paid", "payout", {}, "none", "", ""),
    ],
)
def test_events_point_at_their_subject(sample, kind, name, change, subject, announced, payment_id):
    data = {"object": sample(f"stripe/{name}") | change}
    event = sample("stripe/event") | {"type": kind, "data": data}
    notification = notification_for("stripe", event)
    assert (notification.subject, notification.announced, notification.payment_id) == (
        subject,
        announced,
        payment_id,
    )
    assert (notification.event_id, notification.live) == (event["id"], False)
    assert notification_for("stripe", event | {"account": "acct_1"}).subject == "none"


def test_unneeded_and_thin_events_point_at_nothing(sample):
    thin = {"id": "evt_1", "object": "v2.core.event", "type": "v1.refund.succeeded"}
    assert notification_for("stripe", thin).subject == "none"
    assert notification_for("stripe", sample("stripe/event")).subject == "none"


def test_a_stored_payout_that_names_no_payment_goes_out_as_the_same_bytes(server, sample):
    stored = dataclasses.replace(payout(), seller_tag="PayOnce 0123456789ab")
    send(server.reply(sample("stripe/transfer")).adapter("stripe"), stored)
    assert [call.body.decode() for call in server.received] == [
        f"amount=25000&currency=xof&destination=acct_1&transfer_group={KEY}"
        f"&metadata[payonce_key]={KEY}&description=PayOnce+0123456789ab"
    ]
