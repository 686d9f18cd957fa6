"""Disputes in the shapes that Paystack and Flutterwave document, and the fakes never send."""

from datetime import UTC, datetime

import pytest

from payments.providers.interface import LookUpNotAllowed, Unavailable
from tests.payments.providers.signing import notification_for

PERIOD = datetime(2026, 10, 28, tzinfo=UTC), datetime(2026, 10, 29, tzinfo=UTC)
DISPUTE = {
    "id": 3,
    "status": "pending",
    "resolution": None,
    "refund_amount": 1_000_000,
    "currency": "XOF",
    "transaction": {"id": 7, "reference": "ref", "amount": 2_500_000, "currency": "XOF"},
}
CHARGEBACK = {"id": 3, "status": "initiated", "amount": 19.99, "flw_ref": "ref"}
TRANSACTION = {"id": 7, "status": "successful", "amount": 50, "currency": "GHS", "flw_ref": "ref"}


def paystack(*rows):
    return {"status": True, "data": rows, "meta": {"pageCount": 1}}


def flutterwave(data):
    return {"status": "success", "data": data, "meta": {"page_info": {"total_pages": 1}}}


@pytest.mark.parametrize(
    ("word", "resolution", "status"),
    [
        ("awaiting-merchant-feedback", None, "open"),
        ("awaiting-bank-feedback", "declined", "open"),
        ("archived", None, "open"),
        ("resolved", "merchant-accepted", "lost"),
        ("resolved", "auto-accepted", "lost"),
        ("resolved", "declined", "won"),
        ("resolved", "novel", "open"),
        ("resolved", None, "open"),
    ],
)
def test_paystack_takes_the_money_only_once_a_dispute_is_accepted(server, word, resolution, status):
    server.reply(paystack(DISPUTE | {"status": word, "resolution": resolution}))
    [fact] = server.adapter("paystack").read_disputes("7")
    assert (fact.status, fact.withdrawn, fact.amount) == (status, status == "lost", 10_000)
    assert server.received[0].path.startswith("/dispute?transaction=7&")


@pytest.mark.parametrize("amount", [None, 0])
def test_a_paystack_dispute_without_an_amount_is_of_the_whole_payment(server, amount):
    row = DISPUTE | {"refund_amount": amount, "currency": None}
    [fact] = server.reply(paystack(row)).adapter("paystack").read_disputes("7")
    assert (fact.amount, fact.currency) == (25_000, "XOF")
    event = {"event": "charge.dispute.remind", "data": row}
    assert notification_for("paystack", event).amount == 25_000


@pytest.mark.parametrize(
    ("word", "status"),
    [
        ("initiated", "open"),
        ("declined", "open"),
        ("novel", "open"),
        ("accepted", "lost"),
        ("lost", "lost"),
        ("won", "won"),
    ],
)
def test_flutterwave_holds_the_money_until_a_chargeback_is_won(server, word, status):
    server.reply(flutterwave([CHARGEBACK | {"status": word}])).reply(flutterwave(TRANSACTION))
    [fact] = server.adapter("flutterwave").read_disputes("7", "ref")
    assert (fact.status, fact.withdrawn) == (status, status != "won")
    assert (fact.amount, fact.currency) == (1999, "GHS")
    assert server.received[0].path.startswith("/chargebacks?flw_ref=ref&")


def test_a_filter_that_is_ignored_brings_in_no_other_payments_dispute(server):
    server.reply(paystack(DISPUTE | {"id": 4, "transaction": {"id": 8}}, DISPUTE))
    assert [fact.id for fact in server.adapter("paystack").read_disputes("7", "ref")] == ["3"]
    server.reply(flutterwave([CHARGEBACK | {"flw_ref": "other", "transaction_id": 7}]))
    assert server.adapter("flutterwave").read_disputes("7", "ref") == []


@pytest.mark.parametrize(
    ("name", "page"),
    [
        ("paystack", paystack(DISPUTE | {"transaction": None})),
        ("flutterwave", flutterwave([CHARGEBACK | {"flw_ref": None}])),
    ],
)
def test_a_dispute_that_names_no_payment_is_not_passed_over(server, name, page):
    with pytest.raises(Unavailable, match="no readable"):
        server.reply(page).adapter(name).read_disputes("7", "ref")


def test_a_listed_chargeback_never_takes_another_payments_currency(server):
    server.reply(flutterwave([CHARGEBACK | {"transaction_id": 9}]))
    server.reply(flutterwave(TRANSACTION | {"id": 9, "flw_ref": "other", "currency": "XOF"}))
    server.reply(flutterwave([TRANSACTION]))
    [fact] = server.adapter("flutterwave").list_disputes(*PERIOD)
    assert (fact.amount, fact.currency) == (1999, "GHS")


@pytest.mark.parametrize("name", ["paystack", "flutterwave"])
def test_a_missing_route_is_not_an_empty_list(server, name):
    with pytest.raises(LookUpNotAllowed):
        server.reply(b"<html>Cannot GET</html>", 404).adapter(name).read_disputes("7", "ref")


@pytest.mark.parametrize(("currency", "amount"), [("GHS", 1999), (None, 0)])
def test_a_chargeback_event_has_an_amount_only_with_a_currency(currency, amount):
    event = {"event": "chargeback.initiated", "data": CHARGEBACK | {"currency": currency}}
    told = notification_for("flutterwave", event)
    assert (told.object_id, told.payment_id, told.amount) == ("3", "ref", amount)
