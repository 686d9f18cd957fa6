import dataclasses
import hmac

import pytest

from payments.providers.facts import Fee
from payments.providers.outcomes import NotSent, Refused, Unknown
from payments.providers.requests import CloseLink
from tests.payments.providers.scripted import KEY, payout, refund, send
from tests.payments.providers.signing import notification_for

SESSION = "cos-1b01sghpg100j"


@pytest.fixture
def session(sample):
    return sample("wave/webhook-checkout.session.completed.raw")["data"]


@pytest.mark.parametrize(
    ("checkout", "payment", "status", "received"),
    [
        ("complete", "succeeded", "closed", [100]),
        ("open", "processing", "open", []),
        ("open", "cancelled", "open", []),
        ("expired", "processing", "closed", []),
        ("complete", "processing", "processing", []),
        ("expired", "novel", "processing", []),
        ("novel", "processing", "processing", []),
    ],
)
def test_only_succeeded_means_paid(server, session, checkout, payment, status, received):
    server.reply(session | {"checkout_status": checkout, "payment_status": payment})
    link = server.adapter("wave").read_link(KEY, SESSION)
    assert (link.status, [paid.received for paid in link.payments]) == (status, received)


def test_a_part_is_never_asked_for_because_wave_would_refund_the_whole(server, session):
    outcome = send(server.reply(session).adapter("wave"), refund(SESSION, amount=40))
    assert outcome.code == "partial_refund"
    assert [call.method for call in server.received] == ["GET"]


@pytest.mark.parametrize(
    ("body", "status", "outcome"),
    [
        (b"<html>", 200, Unknown),
        ({"code": "checkout-refund-failed", "message": "No."}, 400, Refused),
        ({"code": "checkout-refund-failed", "message": "No."}, 409, Refused),
    ],
)
def test_a_refund_is_done_only_by_an_empty_success(server, session, body, status, outcome):
    server.reply(session).reply(body, status)
    assert isinstance(send(server.adapter("wave"), refund(SESSION, amount=100)), outcome)


def test_an_unknown_payment_status_puts_a_refund_off(server, session):
    adapter = server.reply(session | {"payment_status": "novel"}).adapter("wave")
    assert isinstance(send(adapter, refund(SESSION, amount=100)), NotSent)


def test_a_failed_look_up_is_not_sent_before_the_send_and_unknown_after_it(server):
    adapter = server.reply({}, 500).reply({}, 409).reply({}, 429).adapter("wave")
    assert isinstance(send(adapter, refund(SESSION)), NotSent)
    assert isinstance(send(adapter, CloseLink(key=KEY, link_id=SESSION, url="")), Unknown)


def test_payouts_are_read_and_a_200_can_hold_a_failure(server, sample):
    for name in ("200-succeeded", "object-failed", "search-200"):
        server.reply(sample(f"wave/payout-{name}"))
    adapter = server.adapter("wave")
    paid, failed = send(adapter, payout()).fact, send(adapter, payout()).fact
    [found] = adapter.read_payouts("FAH.4827.1734")
    assert (paid.status, paid.amount, paid.fee) == ("succeeded", 500, Fee(5, "XOF"))
    assert (failed.status, failed.failure_code) == ("failed", "recipient-limit-exceeded")
    assert (found.marker, found.destination) == ("", {"mobile": "+221555110233"})


@pytest.mark.parametrize(
    ("name", "code", "words"),
    [
        ("missing-idempotency-key", "request-validation-error", "header is required"),
        ("payout-execution", "insufficient-funds", "Insufficient funds"),
        ("validation", "request-validation-error", "Unknown currency"),
    ],
)
def test_sample_errors_are_refusals(server, sample, name, code, words):
    outcome = send(server.reply(sample(f"wave/error-{name}"), 400).adapter("wave"), payout())
    assert outcome.failure_code == code
    assert words in outcome.message


@pytest.mark.parametrize("status", [400, 409, 422])
def test_a_key_mismatch_is_never_a_refusal(server, status):
    server.reply({"error": "idempotency-mismatch", "message": "No."}, status)
    assert isinstance(send(server.adapter("wave"), payout()), Unknown)


def test_requests_are_signed_over_the_time_and_the_exact_body(server):
    adapter = server.reply({}, 500).reply({"result": []}).adapter("wave", signing_secret="AKS")
    send(adapter, dataclasses.replace(payout(), name="Thiès"))
    adapter.check_credentials()
    for call in server.received:
        at, signature = call.headers["Wave-Signature"].removeprefix("t=").split(",v1=")
        assert signature == hmac.new(b"AKS", at.encode() + call.body, "sha256").hexdigest()


def test_sample_events_point_at_their_session(samples):
    paid, failed = (
        notification_for(
            "wave", (samples / f"wave/webhook-checkout.session.{name}.json").read_bytes()
        )
        for name in ("completed.raw", "payment_failed")
    )
    assert (paid.event_id, paid.announced, paid.link_id) == (
        "AE_ijzo7oGgrlM7",
        "succeeded",
        SESSION,
    )
    assert (failed.subject, failed.announced) == ("payment", "")
    assert failed.link_id == "cos-18qq25rgr100a"
    assert notification_for("wave", {"id": "EV_1", "type": "test.test_event"}).subject == "none"
