from datetime import UTC, datetime

import pytest

from payments.providers.facts import Fee, RecipientFact
from payments.providers.interface import Unavailable
from payments.providers.outcomes import Refused, Unknown
from payments.providers.requests import CreateRecipient
from tests.payments.providers.scripted import KEY, payout, refund, send, start
from tests.payments.providers.signing import notification_for

PERIOD = datetime(2026, 10, 28, tzinfo=UTC), datetime(2026, 10, 29, tzinfo=UTC)


@pytest.fixture
def answering(server, sample):
    def answering(name, http_status=200, **changes):
        body = sample(f"paystack/{name}")
        if changes:
            body["data"] |= changes
        return server.reply(body, http_status).adapter("paystack")

    return answering


def test_initialize_gives_an_open_link(answering):
    link = send(answering("initialize-200"), start()).fact
    assert (link.status, link.url) == ("open", "https://checkout.paystack.com/3ni8kdavz62431k")


def test_a_fee_that_the_customer_bore_is_neither_our_money_nor_our_cost(answering):
    paid = answering("verify-200").read_payment("re4lyvq3s3")
    assert (paid.id, paid.alias, paid.marker, paid.live) == ("4099260516", "re4lyvq3s3", "", False)
    assert (paid.asked, paid.received, paid.fee) == (30050, 30050, Fee(0, "NGN"))
    assert paid.occurred_at == datetime(2024, 8, 22, 9, 15, 2, tzinfo=UTC)


def test_less_than_was_requested_is_reported_as_less(answering):
    paid = answering("verify-200", amount=2499950, requested_amount=2500000, currency="XOF")
    assert paid.read_payment("re4lyvq3s3").received == 24_999


@pytest.mark.parametrize(
    ("status", "link_status"),
    [
        ("abandoned", "open"),
        ("failed", "open"),
        ("ongoing", "processing"),
        ("novel", "processing"),
        ("reversal-pending", "closed"),
        ("reversed", "closed"),
    ],
)
def test_no_status_of_an_unpaid_link_is_a_payment(answering, status, link_status):
    link = answering("recorded-verify-200-abandoned", status=status).read_link(KEY, KEY)
    assert (link.status, link.payments) == (link_status, ())
    assert bool(link.attention) == (link_status == "closed")


@pytest.mark.parametrize("status", ["reversal-pending", "reversed"])
@pytest.mark.parametrize("blank", ["paid_at", "paidAt"])
def test_a_reversed_transaction_was_paid_if_it_says_when(answering, status, blank):
    link = answering("verify-200", status=status, **{blank: None}).read_link(KEY, KEY)
    assert ([paid.touched for paid in link.payments], link.attention) == ([True], "")


@pytest.mark.parametrize("http_status", [400, 404])
def test_an_unknown_reference_is_absent(answering, http_status):
    assert answering("recorded-verify-400-not-found", http_status).read_link(KEY, "") is None
    assert answering("transfer-verify-404", 404).read_payouts(KEY) == []


def test_refunds_are_read_in_all_three_shapes(answering):
    created = send(answering("refund-create-200"), refund()).fact
    fetched = answering("refund-fetch-200").read_refund("1")
    [listed] = answering("recorded-refund-list-200").read_refunds("6704973978", "")
    assert [(r.id, r.payment_id, r.status, r.amount) for r in (created, fetched, listed)] == [
        ("3018284", "1004723697", "pending", 10000),
        ("1", "1641", "succeeded", 500000),
        ("18884372", "6704973978", "pending", 10000),
    ]
    assert answering("refund-fetch-200", status="needs-attention").read_refund("1").attention


def test_an_unreadable_row_fails_the_list_after_the_others_are_out(server, sample):
    page = sample("paystack/recorded-refund-list-200")
    page["data"].insert(0, page["data"][0] | {"id": 5, "amount": None})
    refunds = server.reply(page).adapter("paystack").list_refunds(*PERIOD)
    assert next(refunds).id == "18884372"
    with pytest.raises(Unavailable, match=r"amount.*row 5"):
        next(refunds)


def test_a_list_that_repeats_its_page_is_not_taken_for_whole(server, sample):
    page = sample("paystack/recorded-refund-list-200")
    page["meta"]["pageCount"] = 2
    with pytest.raises(Unavailable, match="does not advance"):
        list(server.reply(page).reply(page).adapter("paystack").list_refunds(*PERIOD))


def test_recipients_and_transfers_are_read(answering):
    request = CreateRecipient(key=KEY, name="Shop", destination={}, currency="NGN")
    recipient = send(answering("recipient-create-200", 201), request).fact
    sent = send(answering("transfer-create-200"), payout()).fact
    waiting = send(answering("transfer-create-200-otp"), payout()).fact
    [found] = answering("transfer-verify-200").read_payouts(KEY)
    assert recipient == RecipientFact(id="RCP_m7ljkv8leesep7p")
    assert (sent.status, sent.amount, sent.destination) == ("succeeded", 100000, {})
    assert (waiting.status, bool(waiting.attention)) == ("pending", True)
    assert found.fee == Fee(1000, "NGN")
    assert found.destination == {
        "recipient": "RCP_gd9vgag7n5lr5ix",
        "bank_code": "044",
        "account_number": "9876543210",
    }


def test_errors_are_refusals_but_a_duplicate_is_not(answering, server):
    assert send(answering("error-validation", 400), start()) == Refused(
        "invalid_email_address", "Email Address is required"
    )
    assert send(answering("transfer-create-400", 400), payout()).code == (
        "invalid_transfer_recipient"
    )
    assert isinstance(send(answering("reported-transfer-400-duplicate", 400), payout()), Unknown)
    server.reply({"status": False, "message": "Duplicate Transaction Reference"}, 400)
    assert isinstance(send(server.adapter("paystack"), start()), Unknown)


@pytest.mark.parametrize(
    ("name", "subject", "announced", "target"),
    [
        ("charge.success", "payment", "succeeded", "qTPrJoy9Bx"),
        ("charge.success-mobile-money", "payment", "succeeded", "gf4n3ykzj6a7u89"),
        ("refund.pending", "refund", "pending", "tvunjbbd_412829_4b18075d_c7had"),
        ("refund.processing", "refund", "pending", "tvunjbbd_412829_4b18075d_c7had"),
        ("refund.needs-attention", "refund", "pending", "88bfa94509eb96aa9785641c26cc57cc"),
        ("refund.processed", "refund", "succeeded", "T2154954_412829_3be32076_6lcg3"),
        ("refund.failed", "refund", "failed", "T9171231_412325_3be2736c_n6tml"),
        ("transfer.success", "payout", "succeeded", "TRF_v5tip3zx8nna9o78"),
        ("transfer.failed", "payout", "failed", "TRF_chs98y5rykjb47w"),
        ("transfer.reversed", "payout", "failed", "TRF_js075pj9u07f34l"),
    ],
)
def test_events_point_at_their_subject(sample, name, subject, announced, target):
    event = sample(f"paystack/webhook-{name}")
    notification = notification_for("paystack", event)
    assert (notification.subject, notification.announced, notification.marker) == (
        subject,
        announced,
        "",
    )
    assert (notification.payment_id or notification.object_id) == target
    assert notification.live == (event["data"]["domain"] == "live")
    assert (notification.event_id == "") == (subject == "refund")


def test_a_dispute_event_names_its_payment():
    event = {"event": "charge.dispute.create", "data": {"id": 3, "transaction": {"id": 59214}}}
    notification = notification_for("paystack", event)
    assert (notification.subject, notification.payment_id, notification.object_id) == (
        "dispute",
        "59214",
        "3",
    )


@pytest.mark.parametrize(
    ("status", "reset", "seconds"),
    [(429, "17", 17), (429, "4102444800", 900), (429, "soon", 1), (503, "17", 0)],
)
def test_its_own_header_gives_the_wait_only_of_a_rate_limit(server, status, reset, seconds):
    server.reply({}, status, {"x-ratelimit-reset": reset})
    with pytest.raises(Unavailable) as failure:
        server.adapter("paystack").check_credentials()
    assert failure.value.retry_after_seconds == seconds
