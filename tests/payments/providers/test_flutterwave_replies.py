import json
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from payments.money import MAX_AMOUNT
from payments.providers.facts import Fee
from payments.providers.flutterwave.objects import wire_amount
from payments.providers.interface import LookUpNotAllowed, Unavailable
from payments.providers.outcomes import NotSent, Refused, Unknown
from payments.providers.requests import CloseLink
from tests.payments.providers.scripted import KEY, payout, refund, send, start
from tests.payments.providers.signing import notification_for

FLW_REF = "FLW-MOCK-1f880e899320a79fff8df457d83c3e07"


@pytest.fixture
def answering(server, sample):
    def answering(name, http_status=200, **changes):
        body = sample(f"flutterwave/{name}")
        if changes:
            body.get("data", body).update(changes)
        return server.reply(body, http_status).adapter("flutterwave")

    return answering


def error(message, data=None):
    return {"status": "error", "message": message, "data": data}


def listing(*rows):
    return {"status": "success", "meta": {"page_info": {"total_pages": 1}}, "data": rows}


@given(st.integers(1, MAX_AMOUNT))
def test_every_amount_is_exact_on_the_wire(amount):
    assert Decimal(json.dumps(wire_amount(amount, "NGN"))) * 100 == amount
    assert json.dumps(wire_amount(amount, "XOF")) == str(amount)


def test_a_link_is_made_and_disabled_twice(answering):
    link = send(answering("v3-payments-200"), start()).fact
    assert (link.marker, link.status) == (KEY, "open")
    assert link.url.endswith("/flwlnk-01hynrt7cd1fpm6gtef6khn93g")
    close = CloseLink(key=KEY, link_id=link.id, url=link.url)
    assert send(answering("v3-link-disable-200"), close).fact.status == "closed"
    assert send(answering("v3-link-disable-400-inactive", 400), close).fact.status == "closed"


def test_not_found_is_an_open_link_without_payments(answering):
    link = answering("recorded-verify-400-unpaid", 400).read_link(KEY, "")
    assert (link.status, link.payments) == ("open", ())


def test_a_payments_fee_is_all_that_was_not_settled(answering):
    paid = answering("recorded-verify-200").read_payment("10579745")
    assert (paid.id, paid.alias, paid.marker) == ("10579745", FLW_REF, "")
    assert (paid.asked, paid.received, paid.fee) == (750_000, 750_000, Fee(11_288, "NGN"))


def test_every_success_under_one_reference_is_a_payment(answering, server, sample):
    row = sample("flutterwave/recorded-verify-200")["data"] | {"tx_ref": KEY}
    adapter = answering("recorded-verify-200", tx_ref=KEY, status="failed", id=1)
    server.reply(listing(row | {"id": "2"}, row | {"id": "3"}, row | {"tx_ref": "other"}))
    assert [payment.id for payment in adapter.read_link(KEY, KEY).payments] == ["2", "3"]


def test_refunds_belong_to_a_payment_by_flw_ref_and_take_its_currency(answering):
    created = send(answering("recorded-refund-create-200"), refund(currency="NGN")).fact
    fetched = answering("recorded-refund-fetch-200").read_refund("110122", "NGN")
    answering("recorded-verify-200")
    answering("recorded-refund-list-200")
    assert answering("recorded-refund-list-200").read_refunds("10579745", FLW_REF) == [created]
    assert fetched == created
    assert (created.payment_id, created.status, created.amount) == (FLW_REF, "pending", 10_000)


@pytest.mark.parametrize(
    ("change", "status"),
    [
        ({"status": "completed-momo"}, "succeeded"),
        ({"status": "completed-novel"}, "pending"),
        ({"status": "pending-momo"}, "pending"),
        ({"status": "failed"}, "failed"),
        ({"meta": '{"disburse_status": "failed"}'}, "failed"),
        ({"status": "completed-momo", "meta": {"disburse_status": "failed"}}, "failed"),
    ],
)
def test_a_refund_succeeds_only_once_it_is_paid_out(answering, change, status):
    fact = answering("recorded-refund-fetch-200", **change).read_refund("110122", "NGN")
    assert (fact.status, fact.may_revive) == (status, status == "failed")


def test_a_refused_refund_list_is_not_an_empty_one(answering, server):
    adapter = answering("recorded-verify-200")
    server.reply(error("unauthorized"), 400)
    with pytest.raises(LookUpNotAllowed):
        adapter.read_refunds("10579745", FLW_REF)


def test_transfers_are_read(answering):
    fact = send(answering("v3-transfer-create-200"), payout()).fact
    assert (fact.id, fact.status, fact.amount) == ("396432", "pending", 550_000)
    assert fact.fee == Fee(2688, "NGN")
    assert fact.destination == {"bank_code": "044", "account_number": "0690000040"}
    assert answering("recorded-transfer-list-200-empty").read_payouts(KEY) == []


def test_a_transfer_that_failed_at_creation_is_a_failed_payout(server, sample):
    failed = {"status": "FAILED", "complete_message": "Insufficient funds"}
    transfer = sample("flutterwave/v3-transfer-create-200")["data"] | failed
    server.reply(error("Transfer creation failed", transfer), 400)
    fact = send(server.adapter("flutterwave"), payout()).fact
    assert (fact.status, fact.failure_code) == ("failed", "insufficient_funds")


def test_recorded_errors_have_their_meaning(answering):
    assert send(answering("recorded-payments-400", 400), start()) == Refused(
        "redirect_url_is_required", "Redirect URL is required"
    )
    assert isinstance(send(answering("recorded-401", 401), refund()), NotSent)
    assert isinstance(send(answering("v3-timeout-503", 503), refund()), Unknown)
    with pytest.raises(Unavailable, match="credentials"):
        answering("recorded-401", 401).check_credentials()


@pytest.mark.parametrize(
    ("body", "outcome"),
    [
        (error("Some error occured", "Error: Insufficient Wallet Balance"), Refused),
        (error("Some error occured", "A partial refund is currently processing on this"), NotSent),
        (error("Please enable IP Whitelisting to access this service"), Refused),
        (error("Payout with this ref already exists"), Unknown),
        (error("Some error occured"), Unknown),
    ],
)
def test_an_error_is_judged_by_its_true_cause(server, body, outcome):
    assert isinstance(send(server.reply(body, 400).adapter("flutterwave"), payout()), outcome)


def test_sample_events_point_at_their_subject(sample):
    charge, transfer, refunded = (
        notification_for("flutterwave", sample(f"flutterwave/v3-webhook-{name}"))
        for name in ("charge.completed", "transfer.completed", "refund")
    )
    assert (charge.subject, charge.announced) == ("payment", "succeeded")
    assert charge.payment_id == "285959875"
    assert (transfer.subject, transfer.object_id, transfer.marker) == ("payout", "33286", "")
    assert (refunded.subject, refunded.announced) == ("refund", "failed")
    assert (refunded.payment_id, refunded.object_id) == ("flwm3s4m0c1754324273641", "89074")


def test_legacy_events_point_at_their_subject_and_a_failed_try_hides_no_success():
    flat = {"id": 7, "txRef": KEY, "event.type": "CARD_TRANSACTION"}
    failed, paid = (
        notification_for("flutterwave", flat | {"status": s}) for s in ("failed", "successful")
    )
    assert (failed.announced, paid.announced) == ("", "succeeded")
    assert (paid.marker, paid.payment_id) == (KEY, "7")
    assert failed.event_id != paid.event_id
    transfer = {"id": 8, "reference": KEY, "status": "FAILED"}
    notification = notification_for("flutterwave", {"event.type": "Transfer", "transfer": transfer})
    assert (
        notification.subject,
        notification.announced,
        notification.marker,
        notification.object_id,
    ) == ("payout", "failed", KEY, "8")
